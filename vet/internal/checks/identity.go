package checks

import (
	"go/ast"
	"go/types"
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
		case keepsIdentity(p, call, use.Value):
			return nil
		case !use.SetsVersion() && mayRestate(p, call, use):
		default:
			found = append(found, finding(use.Node,
				"this overwrites the object's name, namespace, UID or resourceVersion, so the call fails with ErrIdentityChanged; set only the fields that you own"))
		}
	}
	return found
}

// keepsIdentity reports whether value may hold the subject's own identity: it was
// saved from the subject, or has been given a part of the subject's metadata.
func keepsIdentity(p *sites.Package, call *sites.Call, value ast.Expr) bool {
	return p.Mentions(value, call.Subject) || slices.ContainsFunc(p.Lineage(call.Mutate.Body, value), func(source *types.Var) bool {
		return source == call.Subject || slices.ContainsFunc(p.Changes(call.Mutate.Body, source), func(use code.Use) bool {
			if use.Effect == code.MayEdit {
				return p.Mentions(use.Node, call.Subject)
			}
			return use.SetsVersion() && slices.Contains(p.Lineage(call.Mutate.Body, use.Value), call.Subject)
		})
	})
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
