// Package generators is retry-gen as a library: it reads clientsets into a
// gengo Universe, and runs gengo targets over it into files in memory.
//
// Data runs one way, and no step changes what an earlier one made: read and
// parse the files, select kinds, plan each package, check the plans, render them,
// and apply the result.
package generators

import (
	"context"
	"slices"

	"github.com/retry-gen/retry-gen/internal/parallel"
)

// Generate works out the files that opts call for. The error lists every
// problem found, one to a line.
func Generate(ctx context.Context, opts Options) (*Result, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	in, err := read(ctx, &opts)
	if err != nil {
		return nil, err
	}
	selected, err := selectKinds(ctx, &opts, in.clientsets)
	if err != nil {
		return nil, err
	}
	p := newPlan(&opts, in, selected)
	if err := p.check(); err != nil {
		return nil, err
	}
	changes, err := parallel.Map(p.packages, (*packagePlan).render)
	if err != nil {
		return nil, err
	}
	return p.result.withChanges(slices.Concat(changes...)), nil
}
