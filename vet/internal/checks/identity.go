package checks

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

func findIdentityChanges(p *pass, call *sites.Call) {
	for _, use := range call.Changes(p.Package) {
		if use.SetsIdentity() && !mayRestate(p, call, use) && !mayRestore(p, call, use) {
			p.report(use.Node,
				"this overwrites the object's name, namespace, UID or resourceVersion, so the call fails with ErrIdentityChanged; set only the fields that you own")
		}
	}
}

// mayRestore reports whether mutate takes from the subject what use overwrites,
// presumably so as to put it back. For the whole object, the version decides.
func mayRestore(p *pass, call *sites.Call, use code.Use) bool {
	if use.SetsVersion() {
		use.Fields = []string{"ObjectMeta", "ResourceVersion"}
	}
	return slices.ContainsFunc(p.AllUses(call.Mutate.Body, call.Subject), func(other code.Use) bool {
		inner, _ := other.Node.(ast.Expr)
		// What yields only a verdict, or a value of its own, has nothing to put back.
		verdict := other.Effect == code.Reads && (code.IsError(p.TypeOf(inner)) || p.TypeOf(inner) == types.Typ[types.Bool])
		return other.Effect != code.Edits && other.Overlaps(use) && !verdict && !code.Is[*ast.BinaryExpr](inner) && !code.IsHarmless(p.Callee(inner))
	})
}

// mayRestate reports whether use may set the name or namespace that the object has
// anyway. The namespace is often out of sight, in the client.
func mayRestate(p *pass, call *sites.Call, use code.Use) bool {
	if !use.Sets("ObjectMeta", "Name") {
		return use.Sets("ObjectMeta", "Namespace")
	}
	source := p.RootVar(use.Value)
	return call.Is("CreateOrUpdate") || code.Any(call.CallExpr, func(expr ast.Expr) bool {
		return !code.Within(expr, call.Mutate.Node) && (p.Same(expr, use.Value) || source != nil && p.Var(expr) == source)
	})
}
