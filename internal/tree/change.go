// Package tree shows and makes changes to files. It is the only package that writes.
package tree

import (
	"bytes"
	"path/filepath"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
)

// A Change creates, replaces or removes one file.
type Change struct {
	Path string
	// Old is nil if the file is to be created, and New if it is to be removed.
	Old, New []byte
}

// IsRemoval reports whether the change removes the file.
func (c Change) IsRemoval() bool {
	return c.New == nil
}

// Compare returns the changes that give dir the wanted files, which are keyed by
// name, and rid it of retry-gen's other output. A file that differs only as a
// Windows checkout would is left as it is.
func Compare(dir *source.Dir, wanted map[string][]byte) ([]Change, error) {
	var changes []Change
	kept := map[*source.File]bool{}
	for name, content := range wanted {
		old := dir.File(name)
		kept[old] = true
		switch {
		case old == nil:
			changes = append(changes, Change{Path: filepath.Join(dir.Path, name), New: content})
		case bytes.Equal(source.UnixLines(old.Content), source.UnixLines(content)):
		case old.IsLink:
			return nil, problem.In(old.Path, "is a symbolic link, which writing would replace; put a plain file there")
		default:
			changes = append(changes, Change{Path: old.Path, Old: old.Content, New: content})
		}
	}
	for _, file := range dir.Files {
		if file.IsOutput && !kept[file] {
			changes = append(changes, Change{Path: file.Path, Old: file.Content})
		}
	}
	return changes, nil
}

// Diff shows the change as a unified diff.
func (c Change) Diff() []byte {
	name := filepath.ToSlash(problem.Path(c.Path))
	from, to := name, name
	if c.Old == nil {
		from = "/dev/null"
	}
	if c.IsRemoval() {
		to = "/dev/null"
	}
	text := diff.Diff(from, source.UnixLines(c.Old), to, source.UnixLines(c.New))
	if text == nil { // The removal of an empty file.
		return []byte("--- " + from + "\n+++ " + to + "\n")
	}
	_, text, _ = bytes.Cut(text, []byte("\n")) // A "diff a b" line repeats the next two.
	return text
}
