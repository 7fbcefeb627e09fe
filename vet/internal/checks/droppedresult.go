package checks

import (
	"go/ast"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

var droppedResult = &Check{
	Name: "droppedresult",
	Doc:  "report a retry loop whose error is dropped",
	loop: findDroppedResult,
}

func findDroppedResult(p *sites.Package, loop *sites.Loop) []analysis.Diagnostic {
	if !code.Is[*ast.ExprStmt](p.Parent(loop.Node)) || storesErrorOutside(p, loop) {
		return nil
	}
	return []analysis.Diagnostic{finding(loop.Node.(*ast.CallExpr).Fun,
		"the loop's error is dropped, so nobody learns that it gave up; handle the error, or assign it to _")}
}

func storesErrorOutside(p *sites.Package, loop *sites.Loop) bool {
	return loop.Func != nil && slices.ContainsFunc(code.Assignments(loop.Body()), func(assignment code.Assignment) bool {
		target := p.RootVar(assignment.Target)
		return target != nil && code.IsError(p.TypeOf(assignment.Target)) && !code.Within(target, loop.Attempt)
	})
}
