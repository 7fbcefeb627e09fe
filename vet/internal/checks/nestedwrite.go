package checks

import (
	"go/ast"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

func findNestedWrites(p *pass, call *sites.Call) {
	// Tests cause a conflict in this way.
	if call.Mutate == nil || p.InTest(call) {
		return
	}
	for _, inner := range code.Own[*ast.CallExpr](call.Mutate.Body) {
		if p.Writes(inner) {
			p.report(inner,
				"%s writes to the server on every run of mutate, even one that is never stored; let %s write the object, and make other writes after it returns",
				p.CalleeName(inner), call.Name)
		}
	}
}
