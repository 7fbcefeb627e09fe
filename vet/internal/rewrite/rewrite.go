// Package rewrite turns a loop that is one Get and one update into a call of
// retry-gen's runtime. It edits only the head and the tail of the loop, and
// refuses whatever it cannot show to mean the same.
package rewrite

import (
	"go/ast"

	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

// name is also what a //nolint comment calls the rewriter.
const name = "retryfix"

// New returns the analyzer. It offers one fix for each file, so that its loops
// share their imports. If *explain is true, it also says why it leaves a loop alone.
func New(explain *bool) *analysis.Analyzer {
	return sites.NewAnalyzer(name, "rewrite sound retry.RetryOnConflict loops to retry-gen's methods", func(pass *analysis.Pass, p *sites.Package) error {
		for _, syntax := range pass.Files {
			if err := rewriteFile(pass, p, syntax, *explain); err != nil {
				return err
			}
		}
		return nil
	})
}

func rewriteFile(pass *analysis.Pass, p *sites.Package, syntax *ast.File, explain bool) error {
	var rewritten []*plan
	for _, site := range p.Sites {
		loop, ok := site.(*sites.Loop)
		if !ok || !code.Within(loop.Node, syntax) || p.Silenced(loop.Node.Pos(), name) {
			continue
		}
		if next, refusal := newPlan(p, loop, rewritten); refusal == nil {
			rewritten = append(rewritten, next)
		} else if explain {
			pass.Reportf(loop.Node.Pos(), "left alone: %v", refusal)
		}
	}
	if len(rewritten) == 0 {
		return nil
	}
	source, err := pass.ReadFile(p.Fset.File(syntax.Pos()).Name())
	if err != nil {
		return err
	}
	f := &file{File: p.Edit(rewritten[0].call), source: source}
	for i, loop := range rewritten {
		loop.emit(f)
		report := analysis.Diagnostic{Pos: loop.call.Pos(), Message: "can be rewritten to " + loop.target()}
		if i == len(rewritten)-1 {
			report.SuggestedFixes = f.Fix("Rewrite this file's retry loops")
		}
		pass.Report(report)
	}
	return nil
}
