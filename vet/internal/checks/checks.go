// Package checks holds retry-vet's checks, one to a file. Each stays silent
// where it is unsure.
package checks

import (
	"fmt"
	"go/ast"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

// Linter is the name that a //nolint comment and golangci-lint know the checks by.
const Linter = "retryvet"

// A Check looks for one kind of bug.
type Check struct {
	Name, Doc string
	run       func(*pass, sites.Site)
}

// All lists the checks in the order of the manual.
var All = []Check{
	{"unlockedpatch", "report a merge patch that replaces finalizers, owner references or taints, and carries no resourceVersion", on(findUnlockedPatch)},
	{"lostfailure", "report a retry loop that returns success after its write has failed", on(findLostFailures)},
	{"noreread", "report a retry loop that sends the same stale object on every attempt", on(findMissingRereads)},
	{"droppedresult", "report a retry loop whose error is dropped", on(findDroppedResult)},
	{"statusinupdate", "report a retry loop that changes only the status, and sends it in a plain update", on(findStatusInUpdate)},
	{"flatconflict", "report a conflict that reaches a retry loop only as text", on(findFlatConflicts)},
	{"stalemetadata", "report a retry loop that overwrites the fresh object's metadata with an older object's", on(findStaleMetadata)},
	{"lostedit", "report a mutate that edits something other than the object that is written", on(findLostEdit)},
	{"earlyedit", "report an edit that is made before retryutil's call, which reads the object again", on(findEarlyEdit)},
	{"stalevalue", "report a mutate that stores a value from the object given to From, where it should use its argument", on(findStaleValues)},
	{"identity", "report a mutate that assigns the whole object, its metadata or its identity", on(findIdentityChanges)},
	{"wrongsection", "report a mutate that edits a part of the object which its endpoint ignores", on(findWrongSection)},
	{"accumulate", "report a mutate that appends to an outer slice without resetting it", on(findAccumulation)},
	{"nestedwrite", "report a mutate that writes to the API server", on(findNestedWrites)},
	{"errorcompare", "report a call's error being compared with == or type-asserted", on(findErrorComparisons)},
}

// A pass is one run of a check on a package.
type pass struct {
	*sites.Package
	found []*analysis.Diagnostic
}

// report returns the finding, so that a fix can be added.
func (p *pass) report(at ast.Node, format string, args ...any) *analysis.Diagnostic {
	finding := &analysis.Diagnostic{Pos: at.Pos(), End: at.End(), Message: fmt.Sprintf(format, args...)}
	// Several sites can share a function, and several paths a statement.
	if !slices.ContainsFunc(p.found, func(other *analysis.Diagnostic) bool { return other.Pos == finding.Pos }) {
		p.found = append(p.found, finding)
	}
	return finding
}

// on runs check on the sites of the type that it takes.
func on[S sites.Site](check func(*pass, S)) func(*pass, sites.Site) {
	return func(p *pass, site sites.Site) {
		if site, ok := site.(S); ok {
			check(p, site)
		}
	}
}

// FirstFinding returns the name of a check that fires on loop, or "".
func FirstFinding(p *sites.Package, loop *sites.Loop) string {
	run := &pass{Package: p}
	for _, check := range All {
		if check.run(run, loop); len(run.found) > 0 {
			return check.Name
		}
	}
	return ""
}

// Analyzer returns an analyzer that runs the check. If obeyNolint is true, it leaves
// out the findings that a comment silences.
func (c Check) Analyzer(obeyNolint bool) *analysis.Analyzer {
	return sites.NewAnalyzer(c.Name, c.Doc, func(driver *analysis.Pass, p *sites.Package) error {
		run := &pass{Package: p}
		for _, site := range p.Sites {
			c.run(run, site)
		}
		for _, finding := range run.found {
			if !obeyNolint || !p.Silenced(finding.Pos, Linter) {
				driver.Report(*finding)
			}
		}
		return nil
	})
}
