package checks

import (
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

var staleMetadata = &Check{
	Name: "stalemetadata",
	Doc:  "report a retry loop that overwrites the fresh object's metadata with an older object's",
	loop: visible(findStaleMetadata),
}

func findStaleMetadata(p *sites.Package, loop *sites.Loop) []analysis.Diagnostic {
	var found []analysis.Diagnostic
	for _, update := range p.Updates(loop.Body()) {
		// The last assignment decides which version is sent.
		versions := slices.DeleteFunc(p.Changes(loop.Body(), p.RootVar(update.Object)), func(use code.Use) bool {
			return !use.SetsVersion() || use.Node.Pos() > update.Pos()
		})
		if len(versions) == 0 {
			continue
		}
		last := versions[len(versions)-1]
		if last.Sets("ObjectMeta", "ResourceVersion") {
			continue // A copied version is a precondition that the author chose.
		}
		if outer := staleOrigin(p, loop.Body(), last.Node, last.Value); outer != nil {
			found = append(found, finding(last.Node,
				"this replaces the fresh resourceVersion with that of %s, so the update conflicts every time or overwrites others' changes; copy only the fields that you own",
				outer.Name()))
		}
	}
	return found
}
