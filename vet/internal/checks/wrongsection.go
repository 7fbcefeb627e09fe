package checks

import (
	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

func findWrongSection(p *pass, call *sites.Call) {
	if code.Member(call.Kind, "Status") == nil {
		return
	}
	for _, use := range call.Changes(p.Package) {
		switch section := use.Section(); {
		case use.Effect != code.Edits, use.SetsIdentity(), section == "", section == "TypeMeta":
		case section == "Status":
			if call.Is("Update", "CreateOrUpdate") && p.HasStatusSubresource(call.Kind) {
				p.report(use.Node,
					"%s does not store the status, so the call fails with ErrPartialWrite; make this change in a status update", call.Name)
				return
			}
		case section == "ObjectMeta" && sites.IsBuiltIn(call.Kind):
			// Some built-in kinds store metadata with their status.
		case call.Is("UpdateStatus"):
			p.report(use.Node,
				"%s stores only the status, so the call fails with ErrPartialWrite; change %s in a plain update", call.Name, section)
			return
		}
	}
}
