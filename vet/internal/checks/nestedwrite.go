package checks

import (
	"go/ast"

	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

var nestedWrite = &Check{
	Name: "nestedwrite",
	Doc:  "report a mutate that writes to the API server",
	call: findNestedWrites,
}

func findNestedWrites(p *sites.Package, call *sites.Call) []analysis.Diagnostic {
	// Tests cause a conflict in this way.
	if call.Mutate == nil || p.InTest(call) {
		return nil
	}
	var found []analysis.Diagnostic
	for _, inner := range code.Own[*ast.CallExpr](call.Mutate.Body) {
		if p.Writes(inner) {
			found = append(found, finding(inner,
				"%s writes to the server on every run of mutate, even one that is never stored; let %s write the object, and make other writes after it returns",
				p.CalleeName(inner), call.Name))
		}
	}
	return found
}
