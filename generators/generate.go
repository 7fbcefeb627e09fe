// Package generators works out retry-gen's output: it reads clientsets into a
// gengo Universe, and runs gengo targets over it into files in memory.
package generators

import (
	"errors"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/internal/source"
)

// A run is one call of Generate.
type run struct {
	Options
	targets  []*target
	changes  []*source.File
	messages []string
	// obstacles stop the run, unless all are nil.
	obstacles []error
}

// Generate works out the files that must change, and the messages for the user, but writes
// nothing. It reads the clientsets, selects kinds, plans a target for each package and
// executes it. The error lists every problem that one of those steps found, one to a line.
func Generate(opts Options) (changes []*source.File, messages []string, _ error) {
	if err := opts.complete(); err != nil {
		return nil, nil, err
	}
	r := &run{Options: opts}
	if r.OutputDir != "" {
		r.refuse(r.planWrapper())
	} else {
		r.refuse(r.planInPlace())
	}
	for _, t := range r.targets {
		r.refuse(t.execute())
	}
	if err := errors.Join(r.obstacles...); err != nil {
		return nil, nil, err
	}
	slices.SortFunc(r.changes, func(a, b *source.File) int { return strings.Compare(a.Path, b.Path) })
	return r.changes, r.messages, nil
}

func (r *run) refuse(obstacle error) {
	r.obstacles = append(r.obstacles, obstacle)
}

func (r *run) warn(warning error) {
	r.messages = append(r.messages, "warning: "+warning.Error())
}

// note says, if -v asks for it, what was passed over.
func (r *run) note(notes ...string) {
	if r.Verbose {
		r.messages = append(r.messages, notes...)
	}
}
