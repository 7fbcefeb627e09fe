package generators

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"k8s.io/gengo/v2/generator"
	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/parallel"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

// A plan says what a run does to each package, and what stands in its way.
type plan struct {
	opts     *Options
	selected *selection
	packages []*packagePlan
	// obstacles are the errors that stop the run. check ignores nil entries.
	obstacles []error
	result    Result
}

// A packagePlan becomes one gengo target. Output in its directory that none of
// its generators writes is removed.
type packagePlan struct {
	dir *source.Dir
	// existing is the code that others have written there.
	existing   *syntax.Package
	name       string
	header     header.Header
	universe   types.Universe
	kinds      []*clientset.Kind
	generators []generator.Generator
	// names counts the declarations that the generators make of each top-level
	// name, and of each "Type.Method" that could collide.
	names map[string]int
	// edits has, by name, the new content of files that are not retry-gen's.
	edits map[string][]byte
}

func newPlan(opts *Options, in *input, selected *selection) *plan {
	p := &plan{opts: opts, selected: selected, result: Result{Notes: slices.Clone(selected.notes)}}
	for _, warning := range slices.Concat(selected.warnings, in.advice) {
		p.warn(warning)
	}
	switch {
	case in.wrapper == nil:
		p.planInPlace(in)
	case opts.Clean:
		p.planWrapperRemoval(in.wrapper)
	default:
		p.planWrapper(in.clientsets[0], in.wrapper)
	}
	return p
}

// addPackage plans a package that holds code for the given kinds of cs.
func (p *plan) addPackage(pkg *syntax.Package, cs *inputClientset, kinds []*clientset.Kind) *packagePlan {
	planned := &packagePlan{
		dir: pkg.Source, existing: pkg, name: pkg.Name, header: cs.header, universe: cs.Universe, kinds: kinds,
		names: map[string]int{}, edits: map[string][]byte{},
	}
	p.packages = append(p.packages, planned)
	return planned
}

func (p *plan) refuse(obstacles ...error) {
	p.obstacles = append(p.obstacles, obstacles...)
}

func (p *plan) warn(warning error) {
	if !slices.Contains(p.result.Warnings, warning.Error()) {
		p.result.Warnings = append(p.result.Warnings, warning.Error())
	}
}

func (p *plan) count(kinds []*clientset.Kind) {
	p.result.Kinds += len(kinds)
	for _, kind := range kinds {
		p.result.Methods += len(kind.Methods)
	}
}

// check returns all that stops the run.
func (p *plan) check() error {
	return errors.Join(errors.Join(p.obstacles...), parallel.Each(p.packages, (*packagePlan).checkNothingIsLost))
}

// checkNothingIsLost refuses to replace or remove what retry-gen did not write.
func (p *packagePlan) checkNothingIsLost() error {
	replaced := map[*source.File]bool{}
	for _, g := range p.generators {
		replaced[p.dir.File(g.Filename())] = true
	}
	var errs []error
	for _, file := range p.dir.Files {
		switch {
		case file.Class == source.Output:
			errs = append(errs, p.dir.CheckNothingHandWritten(file, p.header))
		case replaced[file] && bytes.HasPrefix(p.header.Above(header.Marker), source.UnixLines(file.Content)):
			// The file is only the start of the header, so replacing it loses nothing.
		case replaced[file]:
			errs = append(errs, problem.In(file.Path, `is in the way, and lacks retry-gen's "Code generated" line; rename it, or move it out of the package`))
		case file.Class == source.OnlyComments:
			errs = append(errs, problem.In(file.Path, "has only comments, so the package cannot build; complete it, or move it out of the package"))
		}
	}
	return errors.Join(errs...)
}

// declares reports whether a top-level name is taken in the package.
func (p *packagePlan) declares(name string) bool {
	return p.names[name] > 0 || p.existing.Decls[name] != nil
}

// checkNames reports each of p.names that is taken already, or wanted twice.
func (p *packagePlan) checkNames(by, remedy string) []error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(p.names)) {
		pos, taken := p.existing.ImportNames[name]
		if decl := p.existing.Decls[name]; decl != nil {
			pos, taken = decl.Pos, true
		}
		if taken {
			errs = append(errs, problem.At(pos, "%s is a name that %s would declare; %s", name, by, remedy))
		} else if p.names[name] > 1 {
			errs = append(errs, problem.In(p.dir.Path, "two groups or kinds would both need the name %s; leave one out with --exclude", name))
		}
	}
	return errs
}
