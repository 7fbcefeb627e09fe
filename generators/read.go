package generators

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/locate"
	"github.com/retry-gen/retry-gen/internal/parallel"
	"github.com/retry-gen/retry-gen/internal/source"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

// An input is what a run has read from the disk.
type input struct {
	clientsets []*inputClientset
	// wrapper is nil in place.
	wrapper *outputDir
	// typed and abandoned are the packages to change in place: those that the
	// clientsets use, and those that they have dropped but that still hold output.
	typed     []*typedPackage
	abandoned []*syntax.Package
	// advice says what the modules that get generated code still lack.
	advice []error
}

type inputClientset struct {
	*clientset.Clientset
	// isNamed is false for a clientset that a pattern found.
	isNamed bool
	// earlier is a methods file from an earlier run in the same mode, or nil.
	earlier *source.File
	header  header.Header
}

// A typedPackage is a group that is being changed in place.
type typedPackage struct {
	*clientset.Group
	clientset *inputClientset
	// fake is nil if the clientset was generated without fakes.
	fake *syntax.Package
	// unchangeable says why the package must be left alone. A clientset put
	// together by hand may borrow a group from the module cache.
	unchangeable error
}

func read(ctx context.Context, opts *Options) (*input, error) {
	in := &input{}
	var err error
	if opts.Clean && opts.OutputDir != "" {
		in.wrapper, err = readOutputDir(ctx, opts)
		return in, err
	}
	var given header.Header
	if opts.HeaderFile != "" {
		given, err = header.ReadFile(opts.HeaderFile)
	}
	for _, arg := range opts.Clientsets {
		err = errors.Join(err, in.readArgument(ctx, arg, opts.OutputDir == ""))
	}
	if err != nil {
		return nil, err
	}

	var modules []string
	if opts.OutputDir == "" {
		err = in.readInPlace(ctx)
		for _, cs := range in.clientsets {
			modules = append(modules, locate.ModuleRoot(cs.Location.Dir))
		}
	} else if err = opts.checkClientsetCount(len(in.clientsets)); err == nil {
		if in.wrapper, err = readOutputDir(ctx, opts); err == nil {
			in.clientsets[0].earlier = in.wrapper.source.File(source.MethodsFile)
			modules = append(modules, locate.ModuleRoot(in.wrapper.source.Path))
		}
	}
	for _, cs := range in.clientsets {
		err = errors.Join(err, cs.chooseHeader(given, opts.HeaderFile != ""))
	}
	if err == nil && !opts.Clean {
		for _, root := range slices.Compact(slices.Sorted(slices.Values(modules))) {
			in.advice = append(in.advice, locate.Advice(ctx, root)...)
		}
	}
	return in, err
}

// readArgument reads the clientset that arg names, or all that it covers as a pattern.
func (in *input) readArgument(ctx context.Context, arg string, inPlace bool) error {
	if !strings.HasSuffix(arg, "...") {
		location, err := locate.Argument(ctx, arg)
		if err != nil {
			return err
		}
		return in.readClientset(ctx, location, true, inPlace)
	}
	locations, err := locate.Pattern(ctx, arg, clientset.HasTypedDir)
	found := false
	for _, location := range locations {
		if readErr := in.readClientset(ctx, location, false, inPlace); !errors.Is(readErr, clientset.ErrNotAClientset) {
			found, err = true, errors.Join(err, readErr)
		}
	}
	if err == nil && !found {
		return fmt.Errorf("%s: covers no clientset; correct the pattern, or run client-gen first", arg)
	}
	return err
}

func (in *input) readClientset(ctx context.Context, location locate.Package, isNamed, inPlace bool) error {
	if slices.ContainsFunc(in.clientsets, func(cs *inputClientset) bool { return cs.Location.Dir == location.Dir }) {
		return nil
	}
	if inPlace {
		if err := checkChangeable(ctx, location.ImportPath, location.Dir); err != nil {
			return err
		}
	}
	cs, err := clientset.Read(ctx, location)
	if err == nil {
		in.clientsets = append(in.clientsets, &inputClientset{Clientset: cs, isNamed: isNamed})
	}
	return err
}

// checkChangeable refuses to write in place where the go command would undo it.
func checkChangeable(ctx context.Context, importPath, dir string) error {
	place, err := locate.ManagedPlace(ctx, dir)
	if place == "" {
		return err
	}
	return fmt.Errorf("%s: is in %s, so it cannot be changed in place; write a wrapper with --output-dir DIR", importPath, place)
}

func (cs *inputClientset) chooseHeader(given header.Header, isGiven bool) (err error) {
	own := cs.Package.Source.File(filepath.Base(cs.Pos.Filename))
	if !isGiven {
		cs.header, err = header.Licence(own.Path, own.Content)
		return err
	}
	existing := []string{string(own.Content)}
	if cs.earlier != nil {
		existing = append(existing, string(cs.earlier.Content))
	}
	cs.header = given.WithYear(time.Now().UTC().Year(), existing...)
	return nil
}

func (in *input) readInPlace(ctx context.Context) error {
	// seen has the directories that have been read. Clientsets may share them.
	seen := map[string]bool{}
	for _, cs := range in.clientsets {
		for _, group := range cs.Groups {
			pkg := group.Package
			if cs.earlier == nil {
				cs.earlier = pkg.Source.File(source.MethodsFile)
			}
			if !seen[pkg.Dir] {
				seen[pkg.Dir] = true
				in.typed = append(in.typed, &typedPackage{Group: group, clientset: cs, unchangeable: checkChangeable(ctx, pkg.Path, pkg.Dir)})
			}
		}
	}
	err := parallel.Each(in.typed, (*typedPackage).readFake)
	if err != nil {
		return err
	}
	for _, pkg := range in.typed {
		if pkg.fake != nil {
			seen[pkg.fake.Dir] = true
		}
	}
	for _, cs := range in.clientsets {
		for dir, walkErr := range locate.Directories(filepath.Join(cs.Location.Dir, clientset.TypedDir)) {
			if walkErr == nil && !seen[dir] {
				walkErr = in.readAbandoned(cs, dir)
			}
			err = errors.Join(err, walkErr)
		}
	}
	return err
}

func (p *typedPackage) readFake() error {
	path, err := locate.Canonical(filepath.Join(p.Package.Dir, "fake"))
	if err != nil || p.unchangeable != nil || !locate.IsDir(path) {
		return err
	}
	dir, err := source.ReadDir(path)
	if err == nil {
		p.fake, err = p.clientset.Load(p.Package.Path+"/fake", dir)
	}
	return err
}

func (in *input) readAbandoned(cs *inputClientset, path string) error {
	dir, err := source.ReadDir(path)
	if err != nil || !slices.ContainsFunc(dir.Files, func(file *source.File) bool { return file.Class == source.Output }) {
		return err
	}
	pkg, err := cs.Load(cs.Location.Below(path).ImportPath, dir)
	in.abandoned = append(in.abandoned, pkg)
	return err
}
