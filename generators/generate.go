// Package generators is retry-gen as a library: it reads clientsets into a
// gengo Universe, and runs gengo targets over it into files in memory.
package generators

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/locate"
)

// Generate works out the files that opts call for: it reads the clientsets, selects
// kinds, plans each package and renders it. The error lists every problem that one
// of those steps found, one to a line.
func Generate(ctx context.Context, opts Options) (*Result, error) {
	p := &plan{opts: &opts}
	if err := opts.validate(); err != nil {
		return nil, err
	}
	if opts.Clean && opts.OutputDir != "" {
		p.refuse(p.planWrapperRemoval(ctx))
		return p.render()
	}
	clientsets, err := readClientsets(ctx, &opts)
	if err == nil && !opts.Clean {
		err = p.selectKinds(clientsets)
	}
	switch {
	case err != nil:
		return nil, err
	case opts.OutputDir == "":
		p.planInPlace(ctx, clientsets)
	case len(clientsets) > 1:
		return nil, fmt.Errorf("--output-dir holds the wrapper of one clientset, not of %d; run retry-gen once for each", len(clientsets))
	default:
		p.refuse(p.planWrapper(ctx, clientsets[0]))
	}
	return p.render()
}

// An input is a clientset, and the header for the files that are generated from it.
type input struct {
	*clientset.Clientset
	header header.Header
	// source is the content of its clientset.go.
	source []byte
}

func readClientsets(ctx context.Context, opts *Options) (inputs []*input, err error) {
	var given header.Header
	if opts.HeaderFile != "" {
		given, err = header.ReadFile(opts.HeaderFile)
	}
	errs := []error{err}
	for _, arg := range opts.Clientsets {
		found, err := readArgument(ctx, opts, arg)
		errs = append(errs, err)
		for _, cs := range found {
			if slices.ContainsFunc(inputs, func(other *input) bool { return other.Location.Dir == cs.Location.Dir }) {
				continue
			}
			in := &input{Clientset: cs, header: given, source: cs.Package.Source.File(filepath.Base(cs.Pos.Filename)).Content}
			if opts.HeaderFile == "" {
				in.header, err = header.Licence(cs.Pos.Filename, in.source)
				errs = append(errs, err)
			}
			inputs = append(inputs, in)
		}
	}
	return inputs, errors.Join(errs...)
}

// readArgument reads the clientset that arg names, or all that it covers as a pattern.
func readArgument(ctx context.Context, opts *Options, arg string) (found []*clientset.Clientset, _ error) {
	locations, err := locate.Argument(ctx, arg, clientset.HasLayout)
	if err != nil {
		return nil, err
	}
	for _, location := range locations {
		if err := checkChangeable(ctx, location.ImportPath, location.Dir); err != nil && opts.OutputDir == "" {
			return nil, err
		}
		switch cs, err := clientset.Read(location); {
		case err == nil:
			found = append(found, cs)
		case !errors.Is(err, clientset.ErrNotAClientset) || !strings.HasSuffix(arg, "..."):
			return nil, err
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s: covers no clientset; correct the pattern, or run client-gen first", arg)
	}
	if !opts.Clean && !slices.ContainsFunc(found, func(cs *clientset.Clientset) bool { return slices.ContainsFunc(cs.Kinds(), hasMethods) }) {
		return nil, fmt.Errorf("%s: has nothing to generate: no kind has both Get and Update, each with a context; "+
			"check the +genclient tags and the version of client-gen, or remove earlier output with --clean", arg)
	}
	return found, nil
}

// checkChangeable refuses to write in place where the go command would undo it.
func checkChangeable(ctx context.Context, importPath, dir string) error {
	if place := locate.ManagedPlace(ctx, dir); place != "" {
		return fmt.Errorf("%s: is in %s, so it cannot be changed in place; write a wrapper with --output-dir DIR", importPath, place)
	}
	return nil
}
