package checks

import (
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

func findEarlyEdit(p *pass, call *sites.Call) {
	// CreateOrUpdate starts from the object if it has to create one.
	function := p.Enclosing(call.CallExpr)
	if call.Subject == nil || function == nil || !p.IsCallTo(call.CallExpr, code.RetryUtil, "Update", "UpdateStatus") || p.ReachesUnnamed(call.Mutate.Node, call.Subject) {
		return
	}
	uses := p.AllUses(function.Body, call.Subject)
	for _, edit := range uses {
		if edit.Effect != code.Edits || edit.SetsIdentity() || edit.Section() == "TypeMeta" || slices.Contains(edit.Fields, "Unstructured") ||
			p.Enclosing(edit.Node).Node != function.Node || !leadsTo(p, edit.Node, call) {
			continue
		}
		// The edit may be meant for code that sees it before the call, or mutate may repeat it.
		if !slices.ContainsFunc(uses, func(other code.Use) bool {
			between := edit.Node.End() <= other.Ident.Pos() && other.Ident.Pos() < call.Pos()
			return other.Overlaps(edit) && (other.IsAlias() || between || code.Within(other.Ident, call.Mutate.Node))
		}) {
			p.report(edit.Node,
				"%s reads %s again, so this edit of %s is never stored; make it in mutate, or use retryutil.Save", call.Name, call.Subject.Name(), strings.Join(edit.Fields, "."))
		}
	}
}
