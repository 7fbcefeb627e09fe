package checks

import (
	"go/ast"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/flow"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

func findLostFailures(p *pass, loop *sites.Loop) {
	for _, write := range code.Own[*ast.CallExpr](loop.Body) {
		if !p.Writes(write) || !code.EndsInError(p.TypeOf(write)) || discarded(p, write) {
			continue
		}
		for _, exit := range exits(p, loop, write) {
			// Returning nil straight after IsConflict is a decision to let the rival win.
			if exit.Repeated() || exit.Deliberate || exit.Conflict && !exit.Retrying || loop.Form == sites.Poll && !endsPoll(p, exit) {
				continue
			}
			name, line := p.CalleeName(write), p.Fset.Position(write.Pos()).Line
			switch exit.Error {
			case flow.Nil:
				p.report(exit.Return,
					"this returns nil although the %s on line %d failed, so a lost write counts as success; return that call's error", name, line)
			case flow.Reread:
				p.report(exit.Return,
					"this returns only the read's error after the %s on line %d failed, so a lost write counts as success; return the write's error", name, line)
			}
		}
	}
}

// exits returns the ways in which loop's function ends after write has failed.
func exits(p *pass, loop *sites.Loop, write *ast.CallExpr) []flow.Exit {
	// A for statement that writes again after a success goes through many objects.
	if loop.Form == sites.For && slices.ContainsFunc(flow.ExitsOnSuccess(p.Package, loop, write), flow.Exit.Repeated) {
		return nil
	}
	return flow.Exits(p.Package, loop.Func, write, p.ErrorTarget(loop.Node))
}

// endsPoll reports whether a poll's condition says that it is done.
func endsPoll(p *pass, exit flow.Exit) bool {
	return len(exit.Return.Results) == 2 && p.IsTrue(exit.Return.Results[0])
}

// discarded reports whether call's error is assigned to the blank identifier.
func discarded(p *pass, call *ast.CallExpr) bool {
	return code.Is[*ast.AssignStmt](p.Parent(call)) && p.ErrorTarget(call) == nil
}
