package checks

import (
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

func findStatusInUpdate(p *pass, loop *sites.Loop) {
	updates := p.Updates(loop.Body)
	// A test's fake client may well store the status of a plain update.
	if len(updates) != 1 || updates[0].Subresource != "" || p.InTest(loop.Node) || !p.HasStatusSubresource(p.TypeOf(updates[0].Object)) {
		return
	}
	update := updates[0]
	read, changesStatus := false, false
	for _, v := range p.Lineage(loop.Body, update.Object) {
		read = p.Reads(p.Definition(loop.Body, v).Value)
		if p.ReachesUnnamed(loop.Body, v) {
			return
		}
		for _, use := range p.Changes(loop.Body, v) {
			switch {
			case use.Node.Pos() > update.Pos(), use.Node == update.CallExpr, use.Value == update.CallExpr:
			case p.Request(use.Node).Is("Get"), p.Request(use.Value).Is("Get"):
				read = true
			case use.Section() != "Status":
				return
			case use.Effect == code.Edits:
				changesStatus = true
			}
		}
	}
	// An object that was not just read may bring other changes with it.
	if !read || !changesStatus || slices.ContainsFunc(p.Requests(loop.Body), func(r *sites.Request) bool { return r.Subresource == sites.Status }) {
		return
	}
	remedy := "Status().Update"
	if update.Typed {
		remedy = "UpdateStatus"
	}
	p.report(update, "only the status changes, and the server ignores status in a plain update; call %s", remedy)
}
