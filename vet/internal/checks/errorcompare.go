package checks

import (
	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

var errorCompare = &Check{
	Name: "errorcompare",
	Doc:  "report a call's error being compared with == or type-asserted",
	call: findErrorComparisons,
}

func findErrorComparisons(p *sites.Package, call *sites.Call) []analysis.Diagnostic {
	err := p.ErrorTarget(call.CallExpr)
	// Outside this block, or once it is assigned again, err may hold some other error.
	block := p.Block(call.CallExpr)
	end := block.End()
	for _, assignment := range p.AssignmentsTo(block, err) {
		if assignment.Node.Pos() > call.End() {
			end = min(end, assignment.Node.End())
		}
	}
	var found []analysis.Diagnostic
	for _, comparison := range p.Comparisons(block, err) {
		if call.End() < comparison.Pos() && comparison.Pos() < end {
			found = append(found, finding(comparison,
				"%s wraps every error, even mutate's own, so this never matches; use errors.Is or errors.As", call.Name))
		}
	}
	return found
}
