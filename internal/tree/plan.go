package tree

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/retry-gen/retry-gen/internal/problem"
)

// A Change creates, replaces or removes one file.
type Change struct {
	Path string
	// Old is nil if the file is to be created, and New if it is to be removed.
	Old, New []byte
}

// Diff shows the change as a unified diff.
func (c Change) Diff() []byte {
	name := filepath.ToSlash(problem.Path(c.Path))
	from, to := name, name
	if c.Old == nil {
		from = "/dev/null"
	}
	if c.New == nil {
		to = "/dev/null"
	}
	text := diff.Diff(from, unixLines(c.Old), to, unixLines(c.New))
	if text == nil { // The removal of an empty file.
		return []byte("--- " + from + "\n+++ " + to + "\n")
	}
	_, text, _ = bytes.Cut(text, []byte("\n")) // A "diff a b" line repeats the next two.
	return text
}

// A Plan collects what a run wants of the tree, and touches nothing. The zero
// value is ready, and safe for concurrent use.
type Plan struct {
	mu      sync.Mutex
	wanted  map[string]bool
	changes map[string]Change
	pruned  []string
}

// Generate asks for a file of retry-gen's. It fails if another's file is there.
func (p *Plan) Generate(path string, content []byte) error {
	if len(content) > MaxSourceSize {
		return problem.In(path, "would be larger than the limit of 16 MiB for a source file; select fewer kinds with --include")
	}
	old, err := ReadSource(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err == nil && !IsOurs(path, old) && !bytes.HasPrefix(content, unixLines(old)) {
		return problem.In(path, "is in the way, and lacks retry-gen's header; rename it, or delete it if it is damaged output")
	}
	return p.Edit(path, old, content)
}

// Edit asks for a file to be changed, whoever owns it. A file that differs only
// as a Windows checkout would, in line endings or a BOM, is left as it is.
func (p *Plan) Edit(path string, old, content []byte) error {
	changed := old == nil || !bytes.Equal(unixLines(old), unixLines(content))
	if changed {
		if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return problem.In(path, "is a symbolic link, which writing would replace; put a plain file there, or remove it")
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.wanted == nil {
		p.wanted, p.changes = map[string]bool{}, map[string]Change{}
	}
	p.wanted[path] = true
	if changed {
		p.changes[path] = Change{Path: path, Old: old, New: content}
	}
	return nil
}

// Prune asks for files of retry-gen's to be removed, unless they are wanted.
func (p *Plan) Prune(paths ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pruned = append(p.pruned, paths...)
}

// Wants reports whether the file was asked for.
func (p *Plan) Wants(path string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.wanted[path]
}

// Changes returns what must change, sorted by path.
func (p *Plan) Changes() ([]Change, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := map[string]Change{}
	maps.Copy(all, p.changes)
	for _, path := range p.pruned {
		if p.wanted[path] {
			continue
		}
		old, err := ReadSource(path)
		if err != nil {
			return nil, err
		}
		if IsOurs(path, old) || IsStaged(filepath.Base(path)) {
			all[path] = Change{Path: path, Old: old}
		}
	}
	changes := make([]Change, 0, len(all))
	var errs []error
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if isExtendedStub(path, all[path].Old) {
			errs = append(errs, problem.In(path, "has hand-written methods below retry-gen's header, which this run would lose; "+
				"delete its \"Code generated\" line to make the file yours, or delete the file"))
		}
		changes = append(changes, all[path])
	}
	return changes, errors.Join(errs...)
}

func unixLines(content []byte) []byte {
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	if bytes.IndexByte(content, '\r') < 0 {
		return content
	}
	return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
}
