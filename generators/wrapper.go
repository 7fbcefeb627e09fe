package generators

import (
	"context"
	"errors"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/locate"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/syntax"
	"github.com/retry-gen/retry-gen/internal/tree"
)

func (r *run) planWrapper(ctx context.Context, cs *clientset.Clientset) error {
	dir, err := r.outputDir(ctx)
	if err != nil {
		return err
	}
	if dir == cs.Location.Dir {
		return insideClientset(dir)
	}
	existing, err := loadWrapperPackage(dir)
	if err != nil {
		return err
	}
	// A directory that is new, or in no module, is not imported.
	if location, err := locate.Argument(ctx, dir); err == nil && cs.Universe[location.ImportPath] != nil {
		return problem.In(dir, "is imported by the clientset, so a wrapper there would be an import cycle; give --output-dir a directory of its own")
	}
	head, err := r.headerFor(cs, filepath.Join(dir, tree.MethodsFile))
	if err != nil {
		return err
	}
	r.prune(existing)
	r.warn(locate.RuntimeAdvice(ctx, dir))

	// declared counts the uses of each top-level name and method of Clientset.
	declared := map[string]int{"Clientset": 1, "New": 1}
	dest := &destination{
		name: r.wrapperName(existing), path: existing.Path, dir: dir, header: head, universe: cs.Universe,
		declares: func(name string) bool { return declared[name] > 0 || existing.Decls[name] != nil },
	}
	r.outputs = append(r.outputs, output{dest, &genWrapper{newGoFile(dest, tree.MethodsFile, nil), &r.opts, cs.Interface}, nil})
	for _, group := range cs.Groups {
		for _, kind := range r.wanted(group) {
			r.yieldToExisting(group, kind)
		}
		kinds := r.wanted(group)
		if len(kinds) == 0 {
			continue
		}
		r.count(kinds)
		declared[groupClientName(group)]++
		declared["Clientset."+group.Getter]++
		for _, kind := range kinds {
			declared[kindInterfaceName(group, kind)]++
			declared[kindStructName(group, kind)]++
			declared[groupClientName(group)+"."+kind.Getter]++
		}
		r.outputs = append(r.outputs, output{dest, &genWrapperGroup{newGoFile(dest, tree.GroupFile(group.ID), kinds), group}, kinds})
	}
	return checkWrapperNames(cs, existing, declared)
}

func (r *run) cleanWrapper(ctx context.Context) error {
	dir, err := r.outputDir(ctx)
	if err != nil {
		return err
	}
	ours, err := tree.Ours(dir)
	r.plan.Prune(ours...)
	r.result.roots = []string{filepath.Dir(dir)}
	return err
}

func (r *run) outputDir(ctx context.Context) (string, error) {
	dir, err := locate.Canonical(r.opts.OutputDir)
	if err != nil {
		return "", problem.In(r.opts.OutputDir, "cannot be the --output-dir: %w; name another", problem.Cause(err))
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return "", problem.In(dir, "is a file; give --output-dir a directory")
	}
	place, err := locate.ManagedPlace(ctx, dir)
	if place != "" {
		return "", problem.In(dir, "is in %s, which the go command manages; give --output-dir a directory in your own module", place)
	}
	// There, the two modes would take each other's files for orphans.
	for parent := range locate.Ancestors(dir) {
		if filepath.Base(parent) != clientset.TypedDir {
			continue
		}
		if matches, _ := fs.Glob(os.DirFS(filepath.Dir(parent)), "clientset*.go"); len(matches) > 0 {
			return "", insideClientset(dir)
		}
	}
	return dir, err
}

func insideClientset(dir string) error {
	return problem.In(dir, "is part of a clientset; give --output-dir a directory of its own, or drop it to write in place")
}

// loadWrapperPackage reads the files that the user keeps beside the wrapper.
func loadWrapperPackage(dir string) (*syntax.Package, error) {
	// The wrapper refers to nothing in its own package by path, so a name that no
	// import can have will do. Its own Universe keeps it apart from the clientset.
	const importPath = "_/wrapper"
	loader := syntax.NewLoader()
	if _, err := os.Stat(dir); errors.Is(err, os.ErrNotExist) {
		return &syntax.Package{Package: loader.Universe.Package(importPath)}, nil
	}
	return loader.Load(importPath, dir)
}

// wrapperName returns the name in the wrapper's package clause.
func (r *run) wrapperName(existing *syntax.Package) string {
	if existing.Name != "" {
		return existing.Name
	}
	element := path.Base(r.opts.OutputPackage)
	if r.opts.OutputPackage == "" {
		dir, _ := filepath.Abs(r.opts.OutputDir) // outputDir has resolved it.
		element = filepath.Base(dir)
	}
	if !token.IsIdentifier(element) || element == "_" {
		element = identifier(element)
	}
	if element == "main" { // That would need a main function.
		return "pkgmain"
	}
	return element
}

// yieldToExisting drops the methods that the original interface already has.
// Its owner may be somebody else, so that is no error.
func (r *run) yieldToExisting(group *clientset.Group, kind *clientset.Kind) {
	kind.Methods = slices.DeleteFunc(kind.Methods, func(method clientset.Method) bool {
		decl := group.Package.Decls[kind.Interface.Name.Name+"."+method.Name]
		if decl != nil {
			r.warn(problem.At(decl.Pos, "%s already has %s, so the wrapper passes that through instead of declaring its own; "+
				"for retry-gen's behaviour, call the functions of package kretry", kind.Interface.Name.Name, method.Name))
		}
		return decl != nil
	})
}

func checkWrapperNames(cs *clientset.Clientset, existing *syntax.Package, declared map[string]int) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		pos, taken := existing.ImportNames[name]
		if decl := existing.Decls[name]; decl != nil {
			pos, taken = decl.Pos, true
		}
		if taken {
			errs = append(errs, problem.At(pos, "%s is a name that the wrapper would declare; rename it, or choose another --output-dir", name))
		} else if declared[name] > 1 {
			errs = append(errs, problem.At(cs.Pos, "two groups or kinds would both be wrapped as %s; leave one out with --exclude", name))
		}
	}
	return errors.Join(errs...)
}
