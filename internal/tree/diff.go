package tree

import (
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
)

// Diff shows what [Apply] would change, as a unified diff.
func Diff(changes []*source.File) string {
	var text strings.Builder
	for _, file := range changes {
		name := func(content []byte) string {
			if content == nil {
				return "/dev/null"
			}
			return filepath.ToSlash(problem.Path(file.Path))
		}
		// diff.Diff names no file if an empty one is removed, and otherwise names it in a line too many.
		_, hunks, _ := strings.Cut(string(diff.Diff("", source.UnixLines(file.Old), "", source.UnixLines(file.New))), "+++ \n")
		text.WriteString("--- " + name(file.Old) + "\n+++ " + name(file.New) + "\n" + hunks)
	}
	return text.String()
}
