package checks

import (
	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

var wrongSection = &Check{
	Name: "wrongsection",
	Doc:  "report a mutate that edits a part of the object which its endpoint ignores",
	call: findWrongSection,
}

func findWrongSection(p *sites.Package, call *sites.Call) []analysis.Diagnostic {
	if code.Member(call.Kind, "Status") == nil {
		return nil
	}
	for _, use := range call.Changes(p) {
		switch section := use.Section(); {
		case use.Effect != code.Edits, use.SetsIdentity(), section == "", section == "TypeMeta":
		case section == "Status":
			if call.Endpoint == sites.Main && p.HasStatusSubresource(call.Kind) {
				return []analysis.Diagnostic{finding(use.Node,
					"%s does not store the status, so the call fails with ErrPartialWrite; make this change in a status update", call.Name)}
			}
		case section == "ObjectMeta" && sites.IsBuiltIn(call.Kind):
			// Some built-in kinds store metadata with their status.
		case call.Endpoint == sites.Status:
			return []analysis.Diagnostic{finding(use.Node,
				"%s stores only the status, so the call fails with ErrPartialWrite; change %s in a plain update", call.Name, section)}
		}
	}
	return nil
}
