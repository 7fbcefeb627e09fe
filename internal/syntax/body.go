package syntax

import (
	"go/ast"
	"go/token"
	"strconv"
)

// A Body is what retry-gen needs to know of a function's statements.
type Body struct {
	// Builds is T if the function returns &T{...}.
	Builds string
	// Calls is f if the function returns f(...).
	Calls string
	// Subresource is the literal in a call of a method named SubResource.
	Subresource string
}

func summarize(fn *ast.FuncDecl) *Body {
	body := &Body{}
	if fn.Body == nil {
		return body
	}
	assigned := map[string]ast.Expr{}
	ast.Inspect(fn.Body, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncLit:
			return false
		case *ast.AssignStmt:
			if name, ok := node.Lhs[0].(*ast.Ident); ok {
				assigned[name.Name] = node.Rhs[0]
			}
		case *ast.ReturnStmt:
			if len(node.Results) == 1 {
				body.returns(node.Results[0], assigned)
			}
		case *ast.CallExpr:
			if segment := subresourceLiteral(node); segment != "" {
				body.Subresource = segment
			}
		}
		return true
	})
	return body
}

func (b *Body) returns(result ast.Expr, assigned map[string]ast.Expr) {
	if name, ok := result.(*ast.Ident); ok {
		result = assigned[name.Name]
	}
	switch result := result.(type) {
	case *ast.CallExpr:
		if name, ok := result.Fun.(*ast.Ident); ok {
			b.Calls = name.Name
		}
	case *ast.UnaryExpr:
		if literal, ok := result.X.(*ast.CompositeLit); ok && result.Op == token.AND {
			if name, ok := literal.Type.(*ast.Ident); ok {
				b.Builds = name.Name
			}
		}
	}
}

func subresourceLiteral(call *ast.CallExpr) string {
	method, ok := call.Fun.(*ast.SelectorExpr)
	if !ok || method.Sel.Name != "SubResource" || len(call.Args) != 1 {
		return ""
	}
	literal, ok := call.Args[0].(*ast.BasicLit)
	if !ok || literal.Kind != token.STRING {
		return ""
	}
	segment, _ := strconv.Unquote(literal.Value) // The parser has checked it.
	return segment
}
