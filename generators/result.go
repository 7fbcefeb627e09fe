package generators

import (
	"io"

	"github.com/retry-gen/retry-gen/internal/tree"
)

// A Result is what a run would do. The tree is untouched until [Result.Apply].
type Result struct {
	// Write and Remove are the absolute paths of the files that must change.
	Write, Remove []string
	// Edit lists those of Write that are hand-written. See [Options.EditExpansions].
	Edit []string
	// Warnings need the user's attention. Notes say what was passed over.
	Warnings, Notes []string
	// FirstInPlace reports whether a clientset's interfaces get methods for the first time.
	FirstInPlace bool

	changes []tree.Change
}

// Apply changes the files. If it fails, each is either as it was or complete.
func (r *Result) Apply() error {
	return tree.Apply(r.changes)
}

// Diff writes what Apply would change, as a unified diff.
func (r *Result) Diff(w io.Writer) error {
	for _, change := range r.changes {
		if _, err := w.Write(change.Diff()); err != nil {
			return err
		}
	}
	return nil
}
