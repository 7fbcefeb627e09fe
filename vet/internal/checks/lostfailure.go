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
		for _, path := range slices.Concat(paths(p, loop, write, flow.Conflict), paths(p, loop, write, flow.Failure)) {
			// Returning nil straight after IsConflict is a decision to let the rival win.
			if path.Repeats() || path.Deliberate || path.Recognized && !path.Retrying || loop.Form == sites.Poll && !endsPoll(p, path) {
				continue
			}
			name, line := p.CalleeName(write), p.Fset.Position(write.Pos()).Line
			switch path.Error {
			case flow.Nil:
				p.report(path.Return,
					"this returns nil although the %s on line %d failed, so a lost write counts as success; return that call's error", name, line)
			case flow.Reread:
				p.report(path.Return,
					"this returns only the read's error after the %s on line %d failed, so a lost write counts as success; return the write's error", name, line)
			}
		}
	}
}

// paths returns the ways in which loop's function goes on after write has failed.
func paths(p *pass, loop *sites.Loop, write *ast.CallExpr, failure flow.Value) []flow.Path {
	// A for statement that writes again after a success goes through many objects.
	if loop.Form == sites.For && slices.ContainsFunc(flow.Paths(p.Package, loop.Node, write, flow.Nil), flow.Path.Repeats) {
		return nil
	}
	return flow.Paths(p.Package, loop.Node, write, failure)
}

// endsPoll reports whether a poll's condition says that it is done.
func endsPoll(p *pass, path flow.Path) bool {
	return len(path.Return.Results) == 2 && p.IsTrue(path.Return.Results[0])
}

// discarded reports whether call's error is assigned to the blank identifier.
func discarded(p *pass, call *ast.CallExpr) bool {
	return code.Is[*ast.AssignStmt](p.Parent(call)) && p.ErrorTarget(call) == nil
}
