// Package generators is retry-gen as a library: it reads clientsets into a
// gengo Universe, and runs gengo targets over it into files in memory.
package generators

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/locate"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/selector"
	"github.com/retry-gen/retry-gen/internal/tree"
)

// A Result is what a run would do. The tree is untouched until [Result.Apply].
type Result struct {
	// Kinds is the number of kinds that get methods, and Methods their number.
	Kinds, Methods int
	// Write and Remove are the absolute paths of the files that must change.
	Write, Remove []string
	// Warnings need the user's attention. Notes say what was passed over.
	Warnings, Notes []string

	changes []tree.Change
	// roots are the directories below which emptied ones are removed.
	roots []string
}

// Apply changes the files. If it fails, each is either as it was or complete.
func (r *Result) Apply() error {
	if err := tree.Apply(r.changes); err != nil {
		return err
	}
	for _, change := range r.changes {
		if change.New == nil {
			for _, root := range r.roots {
				tree.RemoveEmpty(root, filepath.Dir(change.Path))
			}
		}
	}
	return nil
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

// Generate works out the files that opts call for. The error lists every
// problem found, one to a line.
func Generate(ctx context.Context, opts Options) (*Result, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	r := &run{opts: opts}
	if err := r.generate(ctx); err != nil {
		return nil, err
	}
	var err error
	if r.result.changes, err = r.plan.Changes(); err != nil {
		return nil, err
	}
	for _, change := range r.result.changes {
		if change.New == nil {
			r.result.Remove = append(r.result.Remove, change.Path)
		} else {
			r.result.Write = append(r.result.Write, change.Path)
		}
	}
	return &r.result, nil
}

// A run is the state of one call of Generate.
type run struct {
	opts Options
	// header is that of opts.HeaderFile.
	header header.Header
	// selected has the IDs of the kinds to generate for.
	selected map[string]bool
	// outputs are rendered together, once all checks have passed.
	outputs []output
	// fragments may be files of ours that were cut off above the marker.
	fragments []string
	plan      tree.Plan
	result    Result
}

func (r *run) generate(ctx context.Context) error {
	if r.opts.Clean && r.opts.OutputDir != "" {
		return r.cleanWrapper(ctx)
	}
	var headerErr error
	if r.opts.HeaderFile != "" {
		r.header, headerErr = header.ReadFile(r.opts.HeaderFile)
	}
	clientsets, err := r.read(ctx)
	if err := errors.Join(headerErr, err); err != nil {
		return err
	}
	if !r.opts.Clean {
		if err := r.selectKinds(clientsets); err != nil {
			return err
		}
	}
	if r.opts.OutputDir != "" {
		err = r.planWrapper(ctx, clientsets[0])
	} else {
		err = r.planInPlace(ctx, clientsets)
	}
	if err != nil {
		return err
	}
	if err := render(r.outputs, &r.plan); err != nil {
		return err
	}
	return r.checkFragments()
}

func (r *run) read(ctx context.Context) ([]*clientset.Clientset, error) {
	var clientsets []*clientset.Clientset
	var errs []error
	seen := map[string]bool{}
	for _, arg := range r.opts.Clientsets {
		location, err := locate.Argument(ctx, arg)
		if err == nil && r.opts.OutputDir == "" {
			err = checkOwned(ctx, location.ImportPath, location.Dir)
		}
		if err == nil && !seen[location.Dir] {
			seen[location.Dir] = true
			var cs *clientset.Clientset
			if cs, err = clientset.Read(ctx, location); err == nil {
				clientsets = append(clientsets, cs)
			}
		}
		errs = append(errs, err)
	}
	return clientsets, errors.Join(errs...)
}

func (r *run) selectKinds(clientsets []*clientset.Clientset) error {
	var all []*clientset.Kind
	var ids []string
	var errs []error
	for _, cs := range clientsets {
		kinds := cs.Kinds()
		all = append(all, kinds...)
		for _, kind := range kinds {
			ids = append(ids, kind.ID)
		}
		if !slices.ContainsFunc(kinds, func(kind *clientset.Kind) bool { return len(kind.Methods) > 0 }) {
			errs = append(errs, problem.At(cs.Pos, "the clientset has nothing to generate: no kind has both Get and Update; "+
				"check the +genclient tags, or remove earlier output with --clean"))
		}
	}
	err := errors.Join(errs...)
	if err != nil {
		return err
	}
	if r.selected, err = selector.Select(ids, r.opts.Include, r.opts.Exclude); err != nil {
		return err
	}
	for _, kind := range all {
		if r.selected[kind.ID] {
			r.result.Notes = append(r.result.Notes, kind.Notes...)
		}
	}
	if slices.ContainsFunc(all, r.wants) {
		return nil
	}
	return errors.New("there is nothing to generate: --include and --exclude leave no kind that has both Get and Update; " +
		"widen them, or remove earlier output with --clean")
}

// wants reports whether the kind is to get methods.
func (r *run) wants(kind *clientset.Kind) bool {
	return r.selected[kind.ID] && len(kind.Methods) > 0
}

// wanted returns those of the group's kinds that are to get methods.
func (r *run) wanted(group *clientset.Group) []*clientset.Kind {
	return slices.DeleteFunc(slices.Clone(group.Kinds), func(kind *clientset.Kind) bool { return !r.wants(kind) })
}

func (r *run) count(kinds []*clientset.Kind) {
	r.result.Kinds += len(kinds)
	for _, kind := range kinds {
		r.result.Methods += len(kind.Methods)
	}
}

// headerFor returns the header of the files generated for cs. earlier is the
// path of a file that an earlier run may have written.
func (r *run) headerFor(cs *clientset.Clientset, earlier string) (header.Header, error) {
	src, err := tree.ReadSource(cs.Pos.Filename)
	if err != nil {
		return "", err
	}
	if r.opts.HeaderFile == "" {
		return header.Licence(cs.Pos.Filename, src)
	}
	previous, _ := tree.ReadSource(earlier) // Without it, there is one precedent less.
	return r.header.WithYear(time.Now().UTC().Year(), string(src), string(previous)), nil
}

// warn records a problem that does not stop the run. It may be nil.
func (r *run) warn(warning error) {
	if warning != nil && !slices.Contains(r.result.Warnings, warning.Error()) {
		r.result.Warnings = append(r.result.Warnings, warning.Error())
	}
}

// checkOwned refuses to write in place where the go command would undo it.
func checkOwned(ctx context.Context, importPath, dir string) error {
	place, err := locate.ManagedPlace(ctx, dir)
	if place == "" {
		return err
	}
	return fmt.Errorf("%s: is in %s, so it cannot be changed in place; write a wrapper with --output-dir DIR", importPath, place)
}
