package generators

import (
	"errors"
	"fmt"
	"slices"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/locate"
)

// An input is a clientset, and the header for the files that are generated from it.
type input struct {
	*clientset.Clientset
	header header.Header
}

// readClientsets reads all that the arguments name, and selects their kinds.
func (r *run) readClientsets() (inputs []input, err error) {
	var given header.Header
	if r.HeaderFile != "" {
		given, err = header.ReadFile(r.HeaderFile)
	}
	errs := []error{err}
	for _, arg := range r.Clientsets {
		found, err := r.readArgument(arg)
		errs = append(errs, err)
		for _, cs := range found {
			in := input{cs, given}
			if r.HeaderFile == "" {
				in.header, err = header.Licence(cs.File.Path, cs.File.Old)
				errs = append(errs, err)
			}
			if !slices.ContainsFunc(inputs, func(other input) bool { return other.Dir == cs.Dir }) {
				inputs = append(inputs, in)
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return inputs, r.selectKinds(inputs)
}

// readArgument reads the clientset that arg names, or all that it covers as a pattern.
func (r *run) readArgument(arg string) (found []*clientset.Clientset, _ error) {
	locations, err := locate.Argument(arg, clientset.HasLayout)
	if err != nil {
		return nil, err
	}
	for _, location := range locations {
		if err := checkChangeable(location.ImportPath, location.Dir); err != nil && r.OutputDir == "" {
			return nil, err
		}
		cs, err := clientset.Read(location)
		if err != nil {
			return nil, err
		}
		if len(cs.Groups) > 0 {
			found = append(found, cs)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s: names no clientset, which has a type Interface with a getter for each API group; "+
			"name the package in which client-gen wrote clientset.go, or run client-gen first", arg)
	}
	if !r.Clean && !slices.ContainsFunc(found, func(cs *clientset.Clientset) bool { return anyMethods(cs.Kinds) }) {
		return nil, fmt.Errorf("%s: has nothing to generate: no kind has both Get and Update, each with a context; "+
			"check the +genclient tags and the version of client-gen, or remove earlier output with --clean", arg)
	}
	return found, nil
}

// checkChangeable refuses to write in place where the go command would undo it.
func checkChangeable(importPath, dir string) error {
	if place := locate.ManagedPlace(dir); place != "" {
		return fmt.Errorf("%s: is in %s, so it cannot be changed in place; write a wrapper with --output-dir DIR", importPath, place)
	}
	return nil
}
