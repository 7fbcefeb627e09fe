package syntax

import (
	"go/ast"
	gotypes "go/types"
	"strconv"
)

// A Body is what retry-gen needs to know of a function's statements.
type Body struct {
	// Returns is T if the function returns &T{...}, and f if it returns f(...).
	Returns string
	// Subresource is the literal in a call of a method named SubResource.
	Subresource string
}

func summarize(fn *ast.FuncDecl) (body Body) {
	assigned := map[string]string{}
	origin := func(expr ast.Expr) string {
		switch expr := expr.(type) {
		case *ast.Ident:
			return assigned[expr.Name]
		case *ast.CallExpr:
			return gotypes.ExprString(expr.Fun)
		case *ast.UnaryExpr:
			if literal, ok := expr.X.(*ast.CompositeLit); ok {
				return gotypes.ExprString(literal.Type)
			}
		}
		return ""
	}
	ast.Inspect(fn, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncLit:
			return false
		case *ast.AssignStmt:
			assigned[gotypes.ExprString(node.Lhs[0])] = origin(node.Rhs[0])
		case *ast.ReturnStmt:
			if len(node.Results) == 1 && origin(node.Results[0]) != "" {
				body.Returns = origin(node.Results[0])
			}
		case *ast.CallExpr:
			if method, ok := node.Fun.(*ast.SelectorExpr); ok && method.Sel.Name == "SubResource" && len(node.Args) == 1 {
				body.Subresource, _ = strconv.Unquote(gotypes.ExprString(node.Args[0])) // Anything but a literal gives "".
			}
		}
		return true
	})
	return body
}
