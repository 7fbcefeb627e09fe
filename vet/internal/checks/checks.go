// Package checks holds retry-vet's checks, one to a file. Each stays silent
// where it is unsure.
package checks

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

// Linter is the name that a //nolint comment and golangci-lint know the checks by.
const Linter = "retryvet"

// A Check looks for one kind of bug.
type Check struct {
	Name string
	Doc  string

	// Exactly one of these is set.
	loop func(*sites.Package, *sites.Loop) []analysis.Diagnostic
	call func(*sites.Package, *sites.Call) []analysis.Diagnostic
}

// All lists the checks in the order of the manual.
var All = []*Check{
	lostFailure, noReread, droppedResult, statusInUpdate, flatConflict, staleMetadata,
	lostEdit, identity, wrongSection, accumulate, nestedWrite, errorCompare,
}

// FirstFinding returns the name of a check that fires on loop, or "".
func FirstFinding(p *sites.Package, loop *sites.Loop) string {
	for _, check := range All {
		if check.loop != nil && len(check.loop(p, loop)) > 0 {
			return check.Name
		}
	}
	return ""
}

// Analyzer returns an analyzer that runs the check. If silenced is not nil, it
// says which findings to leave out.
func (c *Check) Analyzer(silenced func(pass *analysis.Pass, pos token.Pos, linter string) bool) *analysis.Analyzer {
	return &analysis.Analyzer{
		Name:     c.Name,
		Doc:      c.Doc,
		URL:      "https://github.com/retry-gen/retry-gen/blob/main/docs/vet.md#" + c.Name,
		Requires: []*analysis.Analyzer{sites.Analyzer},
		// A package that does not compile has no sites.
		RunDespiteErrors: true,
		Run: func(pass *analysis.Pass) (any, error) {
			for _, finding := range c.findings(sites.Of(pass)) {
				if silenced == nil || !silenced(pass, finding.Pos, Linter) {
					pass.Report(finding)
				}
			}
			return nil, nil
		},
	}
}

func (c *Check) findings(p *sites.Package) []analysis.Diagnostic {
	var all []analysis.Diagnostic
	if c.loop != nil {
		for _, loop := range p.Loops {
			all = append(all, c.loop(p, loop)...)
		}
	} else {
		for _, call := range p.Calls {
			all = append(all, c.call(p, call)...)
		}
	}
	// Several sites can share a function, and several paths a statement.
	slices.SortStableFunc(all, func(a, b analysis.Diagnostic) int { return int(a.Pos - b.Pos) })
	return slices.CompactFunc(all, func(a, b analysis.Diagnostic) bool { return a.Pos == b.Pos })
}

func finding(at ast.Node, format string, args ...any) analysis.Diagnostic {
	return analysis.Diagnostic{Pos: at.Pos(), End: at.End(), Message: fmt.Sprintf(format, args...)}
}

// visible skips the loops whose code is out of sight.
func visible(check func(*sites.Package, *sites.Loop) []analysis.Diagnostic) func(*sites.Package, *sites.Loop) []analysis.Diagnostic {
	return func(p *sites.Package, loop *sites.Loop) []analysis.Diagnostic {
		if loop.Func == nil {
			return nil
		}
		return check(p, loop)
	}
}
