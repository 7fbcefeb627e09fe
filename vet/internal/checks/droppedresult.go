package checks

import (
	"go/ast"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

func findDroppedResult(p *pass, loop *sites.Loop) {
	if code.Is[*ast.ExprStmt](p.Parent(loop.Node)) && !storesErrorOutside(p, loop) {
		p.report(loop.Node.(*ast.CallExpr).Fun, "the loop's error is dropped, so nobody learns that it gave up; handle the error, or assign it to _")
	}
}

func storesErrorOutside(p *pass, loop *sites.Loop) bool {
	return slices.ContainsFunc(code.Assignments(loop.Body), func(assignment code.Assignment) bool {
		target := p.RootVar(assignment.Target)
		return target != nil && code.IsError(p.TypeOf(assignment.Target)) && !code.Within(target, p.Parent(loop.Body))
	})
}
