package checks

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/flow"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

var lostFailure = &Check{
	Name: "lostfailure",
	Doc:  "report a retry loop that returns success after its write has failed",
	loop: visible(findLostFailures),
}

func findLostFailures(p *sites.Package, loop *sites.Loop) []analysis.Diagnostic {
	var found []analysis.Diagnostic
	for _, write := range code.Own[*ast.CallExpr](loop.Body()) {
		if !p.Writes(write) || !code.EndsInError(p.TypeOf(write)) || discarded(p, write) {
			continue
		}
		for _, exit := range exits(p, loop, write) {
			// Returning nil straight after IsConflict is a decision to let the rival win.
			if exit.Repeated || exit.Deliberate || exit.Conflict && !exit.Retrying || loop.Form == sites.Poll && !endsPoll(p, exit) {
				continue
			}
			name, line := p.CalleeName(write), p.Fset.Position(write.Pos()).Line
			switch exit.Error {
			case flow.Nil:
				found = append(found, finding(exit.Return,
					"this returns nil although the %s on line %d failed, so a lost write counts as success; return that call's error", name, line))
			case flow.Reread:
				found = append(found, finding(exit.Return,
					"this returns only the read's error after the %s on line %d failed, so a lost write counts as success; return the write's error", name, line))
			}
		}
	}
	return found
}

// exits returns the ways in which loop's function ends after write has failed.
func exits(p *sites.Package, loop *sites.Loop, write *ast.CallExpr) []flow.Exit {
	if loop.Form == sites.For && flow.RepeatsAfterSuccess(p, loop, write) {
		return nil
	}
	var resultTarget *types.Var
	if call, ok := loop.Node.(*ast.CallExpr); ok {
		resultTarget = p.ErrorTarget(call)
	}
	return flow.Exits(p, loop.Func, write, resultTarget)
}

// endsPoll reports whether a poll's condition says that it is done.
func endsPoll(p *sites.Package, exit flow.Exit) bool {
	return len(exit.Return.Results) == 2 && p.IsTrue(exit.Return.Results[0])
}

// discarded reports whether call's error is assigned to the blank identifier.
func discarded(p *sites.Package, call *ast.CallExpr) bool {
	return code.Is[*ast.AssignStmt](p.Parent(call)) && p.ErrorTarget(call) == nil
}
