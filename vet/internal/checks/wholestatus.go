package checks

import (
	"go/ast"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

var wholeStatus = &Check{
	Name:     "wholestatus",
	Doc:      "report a mutate that assigns a whole status which was worked out beforehand",
	Optional: true,
	call:     findWholeStatus,
}

func findWholeStatus(p *sites.Package, call *sites.Call) []analysis.Diagnostic {
	if mayBeGuarded(p, call) {
		return nil
	}
	var found []analysis.Diagnostic
	for _, use := range call.Changes(p) {
		if use.Sets("Status") && slices.ContainsFunc(p.Lineage(call.Mutate.Body, use.Value), call.Captured) {
			found = append(found, finding(use.Node,
				"this status was worked out before the call, so after a conflict it erases what the other writer stored; set single fields, or pass kretry.IfUnchanged"))
		}
	}
	return found
}

// mayBeGuarded reports whether the call has IfUnchanged, or an option that could be it.
func mayBeGuarded(p *sites.Package, call *sites.Call) bool {
	return call.Ellipsis.IsValid() || slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		return code.From(code.TypeName(p.TypeOf(arg)), code.Kretry, "CallOption") &&
			(p.CallTo(arg, code.Kretry) == nil || p.CalleeName(arg) == "IfUnchanged")
	})
}
