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
	run       func(*pass)
}

// All lists the checks in the order of the manual.
var All = []Check{
	{"unlockedpatch", "report a merge patch that replaces finalizers, owner references or taints, and carries no resourceVersion", findUnlockedPatches},
	{"lostfailure", "report a retry loop that returns success after its write has failed", eachLoop(findLostFailures)},
	{"noreread", "report a retry loop that sends the same stale object on every attempt", eachLoop(findMissingRereads)},
	{"droppedresult", "report a retry loop whose error is dropped", findDroppedResults},
	{"statusinupdate", "report a retry loop that changes only the status, and sends it in a plain update", eachLoop(findStatusInUpdate)},
	{"flatconflict", "report a conflict that reaches a retry loop only as text", eachLoop(findFlatConflicts)},
	{"stalemetadata", "report a retry loop that overwrites the fresh object's metadata with an older object's", eachLoop(findStaleMetadata)},
	{"lostedit", "report a mutate that edits something other than the object that is written", eachCall(findLostEdit)},
	{"earlyedit", "report an edit that is made before retryutil's call, which reads the object again", eachCall(findEarlyEdit)},
	{"stalevalue", "report a mutate that stores a value from the object given to From, where it should use its argument", eachCall(findStaleValues)},
	{"identity", "report a mutate that assigns the whole object, its metadata or its identity", eachCall(findIdentityChanges)},
	{"wrongsection", "report a mutate that edits a part of the object which its endpoint ignores", eachCall(findWrongSection)},
	{"accumulate", "report a mutate that appends to an outer slice without resetting it", eachCall(findAccumulation)},
	{"nestedwrite", "report a mutate that writes to the API server", eachCall(findNestedWrites)},
	{"errorcompare", "report a call's error being compared with == or type-asserted", eachCall(findErrorComparisons)},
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

// eachLoop skips the loops whose code is out of sight.
func eachLoop(check func(*pass, *sites.Loop)) func(*pass) {
	return func(p *pass) {
		for _, loop := range p.Loops {
			if loop.Func != nil {
				check(p, loop)
			}
		}
	}
}

func eachCall(check func(*pass, *sites.Call)) func(*pass) {
	return func(p *pass) {
		for _, call := range p.Calls {
			check(p, call)
		}
	}
}

// FirstFinding returns the name of a check that fires on loop, or "".
func FirstFinding(p *sites.Package, loop *sites.Loop) string {
	only := *p
	only.Loops, only.Calls, only.Patches = []*sites.Loop{loop}, nil, nil
	for _, check := range All {
		if len(check.findings(&only)) > 0 {
			return check.Name
		}
	}
	return ""
}

// Analyzer returns an analyzer that runs the check. If obeyNolint is true, it leaves
// out the findings that a comment silences.
func (c Check) Analyzer(obeyNolint bool) *analysis.Analyzer {
	return sites.NewAnalyzer(c.Name, c.Doc, func(driver *analysis.Pass, p *sites.Package) error {
		for _, finding := range c.findings(p) {
			if !obeyNolint || !p.Silenced(finding.Pos, Linter) {
				driver.Report(*finding)
			}
		}
		return nil
	})
}

func (c Check) findings(p *sites.Package) []*analysis.Diagnostic {
	run := &pass{Package: p}
	c.run(run)
	return run.found
}
