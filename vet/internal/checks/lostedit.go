package checks

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

func findLostEdit(p *pass, call *sites.Call) {
	if call.Subject == nil {
		return
	}
	name := call.Subject.Name()
	if name == "" || name == "_" {
		name = "mutate's parameter"
	}
	if changes := call.Changes(p.Package); len(changes) > 0 {
		first := changes[0]
		_, isPointer := call.Subject.Type().Underlying().(*types.Pointer)
		// "w = edit(w)" may return the same object.
		passedOn := len(changes) > 1 && code.Within(changes[1].Node, first.Node)
		if first.Effect != code.Rebinds || !isPointer || passedOn {
			return
		}
		p.report(first.Node,
			"assigning to %[1]s does not change the object that is written, so the call succeeds and stores nothing; set the fields of %[1]s", name)
		return
	}
	if mayEditUnseen(p, call) {
		return
	}
	for ident := range code.All[*ast.Ident](call.Mutate.Body) {
		other := p.Var(ident)
		if other == nil || other.IsField() || !holdsKind(call, other) || mayAlias(p, p.Declaration(call.CallExpr), call.Subject, other) {
			continue
		}
		changes := p.Changes(call.Mutate.Body, other)
		if i := slices.IndexFunc(changes, func(use code.Use) bool { return use.Effect == code.Edits }); i >= 0 {
			p.report(changes[i].Node,
				"this edits %s, but only %s is written, so the call succeeds and stores nothing; edit %[2]s", other.Name(), name)
			return
		}
	}
}

// mayEditUnseen reports whether mutate calls a closure that can reach retryutil's object.
func mayEditUnseen(p *pass, call *sites.Call) bool {
	return !code.Within(call.Subject, call.Mutate.Node) &&
		code.Any(call.Mutate.Body, func(inner *ast.CallExpr) bool { return mayReach(p, inner, call.Subject) })
}

func holdsKind(call *sites.Call, v *types.Var) bool {
	t := code.Pointee(v.Type())
	return types.Identical(t, code.Pointee(call.Subject.Type())) || types.Identical(t, code.Pointee(call.Kind))
}

// mayAlias reports whether root assigns a to b or b to a, so that they can be two
// names for one object.
func mayAlias(p *pass, root ast.Node, a, b *types.Var) bool {
	return b != nil && slices.ContainsFunc(code.Assignments(root), func(assignment code.Assignment) bool {
		target, value := p.Var(assignment.Target), p.Var(code.Bare(assignment.Value))
		return target == a && value == b || target == b && value == a
	})
}
