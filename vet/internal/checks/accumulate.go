package checks

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

var accumulate = &Check{
	Name: "accumulate",
	Doc:  "report a mutate that appends to an outer slice without resetting it",
	call: findAccumulation,
}

func findAccumulation(p *sites.Package, call *sites.Call) []analysis.Diagnostic {
	// Tests record the runs of a mutate in this way.
	if call.Mutate == nil || p.InTest(call) {
		return nil
	}
	grows := func(assignment code.Assignment) bool {
		appended := p.CallTo(assignment.Value, "", "append")
		return appended != nil && p.Same(appended.Args[0], assignment.Target)
	}
	var found []analysis.Diagnostic
	assignments := code.Assignments(call.Mutate.Body)
	for _, assignment := range assignments {
		// With no subject, the target may be a part of the object itself.
		if !grows(assignment) || !call.Captured(p.RootVar(assignment.Target)) || call.Subject == nil && p.Var(assignment.Target) == nil {
			continue
		}
		reset := slices.ContainsFunc(assignments, func(other code.Assignment) bool {
			return !grows(other) && (p.Same(other.Target, assignment.Target) || p.Var(code.Bare(other.Target)) == p.RootVar(assignment.Target))
		})
		if !reset {
			found = append(found, finding(assignment.Node,
				"mutate runs again after a conflict, so %s collects duplicates; reset it at the start of mutate", types.ExprString(assignment.Target)))
		}
	}
	return found
}
