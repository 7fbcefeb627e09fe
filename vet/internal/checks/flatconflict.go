package checks

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/flow"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

func findFlatConflicts(p *pass, loop *sites.Loop) {
	if !p.NeedsConflictError(loop) {
		return
	}
	for _, call := range code.Own[*ast.CallExpr](loop.Body) {
		if p.Request(call).Is("Update") || p.CreatesOrUpdates(call) {
			reportFlattened(p, paths(p, loop, call, flow.Conflict))
		} else if helper := p.Func(call.Fun); helper != nil && len(p.Updates(helper.Body)) > 0 {
			reportFlattened(p, paths(p, loop, call, flow.Conflict))
			for _, update := range p.Updates(helper.Body) {
				reportFlattened(p, flow.Paths(p.Package, loop.Node, update.CallExpr, flow.Conflict))
			}
		}
	}
}

// reportFlattened reports the calls that flatten a conflict, unless some path can
// return it intact, or tries again by itself.
func reportFlattened(p *pass, paths []flow.Path) {
	if slices.ContainsFunc(paths, func(path flow.Path) bool { return path.Error == flow.Conflict || path.Error == flow.Unknown }) {
		return
	}
	for _, path := range paths {
		if path.Error == flow.Flattened && !path.Recognized {
			finding := p.report(path.Flattener,
				"this keeps only the text of the write's error, so the retry loop never sees a conflict; wrap it with fmt.Errorf and %%w")
			finding.SuggestedFixes = wrapInstead(p, path.Flattener)
		}
	}
}

// wrapInstead offers %w, if call is fmt.Errorf with one error and a literal format that wraps nothing yet.
func wrapInstead(p *pass, call *ast.CallExpr) []analysis.SuggestedFix {
	format, ok := call.Args[0].(*ast.BasicLit)
	if !ok || !p.IsCallTo(call, "fmt") || strings.Contains(format.Value, "%w") {
		return nil
	}
	var edits []analysis.TextEdit
	for i, verb := range flow.Verbs(format.Value, call) {
		operand := call.Args[i+1]
		if p.CalleeName(operand) == "Error" && p.Receiver(operand) != nil {
			operand = p.Receiver(operand)
		}
		if code.IsError(p.TypeOf(operand)) {
			letter := format.Pos() + token.Pos(verb)
			edits = append(edits,
				analysis.TextEdit{Pos: letter, End: letter + 1, NewText: []byte("w")},
				analysis.TextEdit{Pos: operand.End(), End: call.Args[i+1].End()})
		}
	}
	if len(edits) != 2 {
		return nil
	}
	return []analysis.SuggestedFix{{Message: "Wrap the error with %w", TextEdits: edits}}
}
