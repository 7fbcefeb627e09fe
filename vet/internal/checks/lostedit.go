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
		if first.Effect == code.Rebinds && isPointer && !passedOn {
			p.report(first.Node,
				"assigning to %[1]s does not change the object that is written, so the call succeeds and stores nothing; set the fields of %[1]s", name)
		}
		return
	}
	if p.ReachesUnnamed(call.Mutate.Node, call.Subject) {
		return
	}
	for _, ident := range code.All[*ast.Ident](call.Mutate.Body) {
		other := p.Var(ident)
		if other == nil || other.IsField() || !holdsKind(call, other) {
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

func holdsKind(call *sites.Call, v *types.Var) bool {
	t := code.Pointee(v.Type())
	return types.Identical(t, code.Pointee(call.Subject.Type())) || types.Identical(t, code.Pointee(call.Kind))
}
