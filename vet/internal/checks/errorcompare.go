package checks

import (
	"go/types"

	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

func findErrorComparisons(p *pass, call *sites.Call) {
	err := p.ErrorTarget(call.CallExpr)
	if err == nil || err.Kind() == types.PackageVar {
		return
	}
	// Outside this block, or once it is assigned again, err may hold some other error.
	block := p.Parent(p.Statement(call.CallExpr))
	end := block.End()
	for _, assignment := range p.AssignmentsTo(block, err) {
		if assignment.Node.Pos() > call.End() {
			end = min(end, assignment.Node.End())
		}
	}
	for _, comparison := range p.Comparisons(block, err) {
		if call.End() < comparison.Pos() && comparison.Pos() < end {
			p.report(comparison,
				"%s wraps every error, even mutate's own, so this never matches; use errors.Is or errors.As", call.Name)
		}
	}
}
