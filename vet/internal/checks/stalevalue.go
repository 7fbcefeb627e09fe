package checks

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

func findStaleValues(p *pass, call *sites.Call) {
	held := startsFrom(p, call)
	// A value that the function has put in the object itself is not stale.
	if held == nil || held == call.Subject || slices.ContainsFunc(p.Changes(p.Declaration(call.CallExpr), held), func(use code.Use) bool {
		return use.Effect == code.Edits && use.Node.Pos() < call.Pos()
	}) {
		return
	}
	for _, edit := range call.Changes(p.Package) {
		for _, source := range p.Sources(call.Mutate.Body, edit.Node) {
			for _, read := range p.AllUses(source, held) {
				// A status rightly describes the spec and the generation that were observed.
				if edit.Effect == code.Edits && len(read.Fields) > 1 && read.Section() == edit.Section() && mayChange(read) {
					p.report(read.Ident,
						"after a conflict %s is out of date, so this stores a stale value; take it from %s", held.Name(), call.Subject.Name())
				}
			}
		}
	}
}

// startsFrom returns the variable that the call passes to From. It returns nil if the
// call may also have IfUnchanged, under which that object is never out of date.
func startsFrom(p *pass, call *sites.Call) *types.Var {
	var held *types.Var
	for _, arg := range call.Args {
		switch option, _ := arg.(*ast.CallExpr); {
		case !code.From(code.TypeName(p.TypeOf(arg)), code.Kretry, "CallOption") && !call.Ellipsis.IsValid():
		case !p.IsCallTo(arg, code.Kretry), option == nil, p.CalleeName(option) == "IfUnchanged":
			return nil
		case p.CalleeName(option) == "From":
			held = p.Var(code.Bare(option.Args[0]))
		}
	}
	return held
}

func mayChange(read code.Use) bool {
	return read.Section() != "ObjectMeta" || slices.Contains([]string{"Labels", "Annotations", "Finalizers", "OwnerReferences"}, read.Fields[1])
}
