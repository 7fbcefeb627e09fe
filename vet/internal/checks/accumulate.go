package checks

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

func findAccumulation(p *pass, call *sites.Call) {
	// Tests record the runs of a mutate in this way.
	if call.Mutate == nil || p.InTest(call) {
		return
	}
	grows := func(assignment code.Assignment) bool {
		appended, ok := assignment.Value.(*ast.CallExpr)
		return ok && p.IsCallTo(appended, "", "append") && p.Same(appended.Args[0], assignment.Target)
	}
	assignments := code.Assignments(call.Mutate.Body)
	for _, assignment := range assignments {
		holder := p.RootVar(assignment.Target)
		if !grows(assignment) || holder == nil || holder == call.Subject || code.Within(holder, call.Mutate.Body) || mayBeInObject(p, call, assignment.Target) {
			continue
		}
		reset := slices.ContainsFunc(assignments, func(other code.Assignment) bool {
			return !grows(other) && (p.Same(other.Target, assignment.Target) || p.Var(code.Bare(other.Target)) == holder)
		})
		if !reset && !clearsOrSearches(p, call.Mutate.Body, assignment.Target) {
			p.report(assignment.Node,
				"mutate runs again after a conflict, so %s collects duplicates; reset it at the start of mutate", types.ExprString(assignment.Target))
		}
	}
}

// mayBeInObject reports whether slice may be a part of retryutil's object, which
// is filled afresh before each run.
func mayBeInObject(p *pass, call *sites.Call, slice ast.Expr) bool {
	return p.Var(slice) == nil && (call.Subject == nil || slices.Contains(p.Lineage(p.Declaration(call.CallExpr), slice), call.Subject))
}

// clearsOrSearches reports whether body empties what holds slice, or looks for an
// element in it, presumably so as not to add it twice.
func clearsOrSearches(p *pass, body ast.Node, slice ast.Expr) bool {
	return code.Any(body, func(call *ast.CallExpr) bool {
		return code.StartsWith(p.CalleeName(call), "Clear", "Delete", "Contains", "Index", "Has") && p.Mentions(call, p.RootVar(slice))
	})
}
