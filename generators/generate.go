// Package generators works out retry-gen's output: it reads clientsets into a
// gengo Universe, and runs gengo targets over it into files in memory.
package generators

import (
	"errors"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/internal/source"
)

// A Result is what a run would do. Nothing has been written yet.
type Result struct {
	// Changes are the files that must be written or removed, in the order of their paths.
	Changes []*source.File
	// Warnings need the user's attention. Notes say what was passed over.
	Warnings, Notes []string
	// FirstInPlace reports whether a clientset's interfaces get methods for the first time.
	FirstInPlace bool
}

// A run is one call of Generate.
type run struct {
	Options
	Result
	targets []*target
	// obstacles stop the run, unless all are nil.
	obstacles []error
}

// Generate works out the files that opts call for: it reads the clientsets, selects
// kinds, plans a target for each package and executes it. The error lists every
// problem that one of those steps found, one to a line.
func Generate(opts Options) (*Result, error) {
	if err := opts.complete(); err != nil {
		return nil, err
	}
	r := &run{Options: opts}
	r.refuse(r.plan())
	for _, t := range r.targets {
		r.refuse(t.execute())
	}
	if err := errors.Join(r.obstacles...); err != nil {
		return nil, err
	}
	slices.SortFunc(r.Changes, func(a, b *source.File) int { return strings.Compare(a.Path, b.Path) })
	return &r.Result, nil
}

func (r *run) plan() error {
	if r.Clean && r.OutputDir != "" {
		return r.removeWrapper()
	}
	clientsets, err := r.readClientsets()
	if err != nil {
		return err
	}
	if err := r.selectKinds(clientsets); err != nil {
		return err
	}
	if r.OutputDir != "" {
		return r.planWrapper(clientsets)
	}
	r.planInPlace(clientsets)
	return nil
}

func (r *run) refuse(obstacle error) {
	r.obstacles = append(r.obstacles, obstacle)
}

func (r *run) warn(warning error) {
	r.Warnings = append(r.Warnings, warning.Error())
}
