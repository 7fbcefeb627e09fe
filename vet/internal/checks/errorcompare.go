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
	var found []analysis.Diagnostic
	for _, comparison := range p.ErrorComparisons(call.CallExpr) {
		found = append(found, finding(comparison,
			"%s wraps every error, even mutate's own, so this never matches; use errors.Is or errors.As", call.Name))
	}
	return found
}
