package checks

import (
	"go/ast"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

var identity = &Check{
	Name: "identity",
	Doc:  "report a mutate that assigns the whole object, its metadata or its identity",
	call: findIdentityChanges,
}

func findIdentityChanges(p *sites.Package, call *sites.Call) []analysis.Diagnostic {
	var found []analysis.Diagnostic
	for _, use := range call.Changes(p) {
		switch {
		case !use.SetsIdentity():
		case slices.Contains(p.Lineage(call.Mutate.Body, use.Value), call.Subject):
			return nil // It saves the identity and puts it back.
		case !use.SetsVersion() && mayRestate(p, call, use):
		default:
			found = append(found, finding(use.Node,
				"this overwrites the object's name, namespace, UID or resourceVersion, so the call fails with ErrIdentityChanged; set only the fields that you own"))
		}
	}
	return found
}

// mayRestate reports whether use may set the name or namespace that the object has
// anyway. The namespace is often out of sight, in the client.
func mayRestate(p *sites.Package, call *sites.Call, use code.Use) bool {
	if !use.Sets("ObjectMeta", "Name") {
		return use.Sets("ObjectMeta", "Namespace")
	}
	source := p.RootVar(use.Value)
	return strings.HasPrefix(call.Name, "CreateOrUpdate") || code.Any(call.CallExpr, func(expr ast.Expr) bool {
		return !code.Within(expr, call.Mutate.Node) && (p.Same(expr, use.Value) || source != nil && p.Var(expr) == source)
	})
}
