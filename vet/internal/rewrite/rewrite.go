// Package rewrite turns a loop that is one Get and one update into a call of
// retry-gen's runtime. It edits only the head and the tail of the loop, and
// refuses whatever it cannot show to mean the same.
package rewrite

import (
	"go/ast"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

// name is also what a //nolint comment calls the rewriter.
const name = "retryfix"

// New returns the analyzer. It offers one fix for each file, so that its loops
// share their imports. If *explain is true, it also says why it leaves a loop alone.
func New(explain *bool) *analysis.Analyzer {
	return &analysis.Analyzer{
		Name:     name,
		Doc:      "rewrite sound retry.RetryOnConflict loops to retry-gen's methods",
		URL:      "https://github.com/retry-gen/retry-gen/blob/main/docs/vet.md#retry-fix",
		Requires: []*analysis.Analyzer{sites.Analyzer},
		// A package that does not compile has no sites.
		RunDespiteErrors: true,
		Run: func(pass *analysis.Pass) (any, error) {
			for _, syntax := range pass.Files {
				if err := rewriteFile(pass, syntax, *explain); err != nil {
					return nil, err
				}
			}
			return nil, nil
		},
	}
}

func rewriteFile(pass *analysis.Pass, syntax *ast.File, explain bool) error {
	p := sites.Of(pass)
	f := &file{Package: p, syntax: syntax, added: map[string]string{}}
	loops := slices.DeleteFunc(slices.Clone(p.Loops), func(loop *sites.Loop) bool {
		return !code.Within(loop.Node, syntax) || code.Silenced(pass, loop.Node.Pos(), name)
	})
	rewritten, refusals := planAll(p, loops)
	for _, loop := range loops {
		if explain && refusals[loop] != nil {
			pass.Reportf(loop.Node.Pos(), "left alone: %v", refusals[loop])
		}
	}
	if len(rewritten) == 0 {
		return nil
	}
	var err error
	if f.source, err = pass.ReadFile(p.Fset.File(syntax.Pos()).Name()); err != nil {
		return err
	}
	for _, loop := range rewritten {
		loop.emit(f)
	}
	fixes := []analysis.SuggestedFix{{Message: "Rewrite this file's retry loops", TextEdits: append(f.edits, f.importEdits()...)}}
	for _, loop := range rewritten {
		pass.Report(analysis.Diagnostic{Pos: loop.call.Pos(), Message: "can be rewritten to " + loop.target(), SuggestedFixes: fixes})
		fixes = nil
	}
	return nil
}

// planAll goes over the loops until no more can be rewritten. One rewrite can
// remove what stood in the way of another, which a second run would then make.
func planAll(p *sites.Package, loops []*sites.Loop) (plans []*plan, refusals map[*sites.Loop]error) {
	refusals = map[*sites.Loop]error{}
	for pending := slices.Clone(loops); ; {
		planned := len(plans)
		pending = slices.DeleteFunc(pending, func(loop *sites.Loop) bool {
			next, refusal := newPlan(p, loop, plans)
			if refusals[loop] = refusal; refusal == nil {
				plans = append(plans, next)
			}
			return refusal == nil
		})
		if len(plans) == planned {
			return plans, refusals
		}
	}
}
