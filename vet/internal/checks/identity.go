package checks

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

func findIdentityChanges(p *pass, call *sites.Call) {
	uses := slices.DeleteFunc(call.Changes(p.Package), func(use code.Use) bool { return !use.SetsIdentity() })
	if slices.ContainsFunc(uses, func(use code.Use) bool { return use.SetsVersion() && keepsIdentity(p, call, use.Value) }) {
		return
	}
	for _, use := range uses {
		if use.SetsVersion() || !mayRestate(p, call, use) && !keepsIdentity(p, call, use.Value) {
			p.report(use.Node,
				"this overwrites the object's name, namespace, UID or resourceVersion, so the call fails with ErrIdentityChanged; set only the fields that you own")
		}
	}
}

// keepsIdentity reports whether value may hold the subject's own identity: it was
// saved from the subject, or has been given a part of the subject's metadata.
func keepsIdentity(p *pass, call *sites.Call, value ast.Expr) bool {
	return p.Callee(code.Bare(value)) != nil && p.Mentions(value, call.Subject) || slices.ContainsFunc(p.Lineage(call.Mutate.Body, value), func(source *types.Var) bool {
		return source == call.Subject || slices.ContainsFunc(p.Changes(call.Mutate.Body, source), func(use code.Use) bool {
			if use.Effect == code.MayEdit {
				return code.Is[*ast.CallExpr](use.Node) && p.Mentions(use.Node, call.Subject)
			}
			return use.SetsVersion() && slices.Contains(p.Lineage(call.Mutate.Body, use.Value), call.Subject)
		})
	})
}

// mayRestate reports whether use may set the name or namespace that the object has
// anyway. The namespace is often out of sight, in the client.
func mayRestate(p *pass, call *sites.Call, use code.Use) bool {
	if !use.Sets("ObjectMeta", "Name") {
		return use.Sets("ObjectMeta", "Namespace")
	}
	source := p.RootVar(use.Value)
	return strings.HasPrefix(call.Name, "CreateOrUpdate") || code.Any(call.CallExpr, func(expr ast.Expr) bool {
		return !code.Within(expr, call.Mutate.Node) && (p.Same(expr, use.Value) || source != nil && p.Var(expr) == source)
	})
}
