package syntax

import (
	"go/ast"
	gotypes "go/types"
	"strconv"
)

// readBody records what retry-gen needs to know of a function's statements.
func (d *Decl) readBody(fn *ast.FuncDecl) {
	ast.Inspect(fn, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncLit:
			return false
		case *ast.ReturnStmt:
			if len(node.Results) == 1 {
				d.readResult(node.Results[0])
			}
		case *ast.CallExpr:
			if method, ok := node.Fun.(*ast.SelectorExpr); ok && method.Sel.Name == "SubResource" && len(node.Args) == 1 {
				d.Subresource, _ = strconv.Unquote(gotypes.ExprString(node.Args[0])) // Anything but a literal gives "".
			}
		}
		return true
	})
}

func (d *Decl) readResult(result ast.Expr) {
	switch result := result.(type) {
	case *ast.CallExpr:
		d.Returns = gotypes.ExprString(result.Fun)
	case *ast.UnaryExpr:
		if literal, ok := result.X.(*ast.CompositeLit); ok {
			d.Returns = gotypes.ExprString(literal.Type)
		}
	}
}
