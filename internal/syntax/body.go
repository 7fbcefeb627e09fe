package syntax

import (
	"go/ast"
	gotypes "go/types"
	"strconv"
)

// readBody records what retry-gen needs to know of a function's statements.
func (d *Decl) readBody(fn *ast.FuncDecl) {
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
				d.Returns = origin(node.Results[0])
			}
		case *ast.CallExpr:
			if method, ok := node.Fun.(*ast.SelectorExpr); ok && method.Sel.Name == "SubResource" && len(node.Args) == 1 {
				d.Subresource, _ = strconv.Unquote(gotypes.ExprString(node.Args[0])) // Anything but a literal gives "".
			}
		}
		return true
	})
}
