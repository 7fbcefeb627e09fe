package code

import (
	"go/token"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

var nolint = regexp.MustCompile(`//\s*nolint(?::\s*([\w-]+(?:\s*,\s*[\w-]+)*)|\s|$)`)

// Silenced reports whether the line of pos has a //nolint comment that covers
// linter. go vet knows no such comment, so the analyzers look for it themselves.
func Silenced(pass *analysis.Pass, pos token.Pos, linter string) bool {
	source := pass.Fset.File(pos)
	for _, file := range pass.Files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				if pass.Fset.File(comment.Pos()) == source && source.Line(comment.Pos()) == source.Line(pos) && covers(comment.Text, linter) {
					return true
				}
			}
		}
	}
	return false
}

func covers(comment, linter string) bool {
	match := nolint.FindStringSubmatch(strings.ToLower(comment))
	if match == nil {
		return false
	}
	linters := strings.Fields(strings.ReplaceAll(match[1], ",", " "))
	return len(linters) == 0 || slices.Contains(linters, linter) || slices.Contains(linters, "all")
}
