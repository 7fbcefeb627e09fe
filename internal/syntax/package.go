// Package syntax fills a gengo Universe from the syntax of Go files.
//
// gengo's own loader type-checks a package with all that it imports. That takes
// seconds where this takes milliseconds, and it fails on the stale files that a
// run is meant to mend. A clientset spells out all that retry-gen needs.
package syntax

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"

	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/expansion"
	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
)

// ignoreTag is the constraint that leaves a script out of its directory's package.
var ignoreTag = regexp.MustCompile(`^//\s*(go:|\+)build ignore\b`)

// A Package is a package of the Universe, with the facts that gengo does not record.
// Its Name is empty if it has no files but retry-gen's.
type Package struct {
	*types.Package

	// Source holds the files that the package was read from.
	Source *source.Dir
	// Decls has the top-level names, "Widget", and the fields and methods of
	// types, "Widget.Name".
	Decls map[string]*Decl
	// Clashes has the other declaration of each name that retry-gen's output declares too.
	Clashes map[string]*Decl
	// Receivers lists, by a method's name, the concrete types that have it.
	Receivers map[string][]*types.Type
	// ExpansionsFile is client-gen's generated_expansion.go, under whatever name
	// it has, or nil. Its placeholders come and go with the stubs, so they are not in Decls.
	ExpansionsFile *source.File
}

// A Decl is a declaration.
type Decl struct {
	Pos  token.Position
	File *source.File
	// Embeds names the types of its own package that an interface embeds directly.
	Embeds []string
	// IsAlias marks "type A = B", and IsGeneric a type with type parameters.
	IsAlias, IsGeneric bool
	// Returns is T if a function returns &T{...}, and f if it returns f(...).
	// Subresource is the literal that it passes to a method named SubResource.
	Returns, Subresource string
}

// LoadDir is [Load] for a directory that has not been read.
func LoadDir(universe types.Universe, importPath, path string) (*Package, error) {
	dir, err := source.ReadDir(path)
	if err != nil {
		return nil, err
	}
	return Load(universe, importPath, dir)
}

// Load parses the new content of dir into the universe, and reports every file that does
// not parse. It reads the files of all platforms, so that output is the same on each.
func Load(universe types.Universe, importPath string, dir *source.Dir) (*Package, error) {
	pkg := &Package{
		Package:   universe.Package(importPath),
		Source:    dir,
		Decls:     map[string]*Decl{},
		Clashes:   map[string]*Decl{},
		Receivers: map[string][]*types.Type{},
	}
	pkg.Dir = dir.Path
	var errs []error
	for _, src := range dir.Files {
		name := filepath.Base(src.Path)
		if src.New == nil || slices.ContainsFunc(header.Comments(src.New), ignoreTag.MatchString) {
			continue
		}
		f := &file{pkg: pkg, universe: universe, src: src, fset: token.NewFileSet()}
		if err := f.parse(); err != nil {
			errs = append(errs, err)
			continue
		}
		// Some projects rename client-gen's files, so content counts as well as name.
		if pkg.ExpansionsFile == nil && (name == source.ExpansionsFile || src.ByClientGen && f.holdsOnlyPlaceholders()) {
			pkg.ExpansionsFile, f.ast.Decls = src, slices.DeleteFunc(f.ast.Decls, f.isPlaceholder)
		}
		f.declare()
	}
	pkg.flattenInterfaces()
	return pkg, errors.Join(errs...)
}

func (f *file) parse() (err error) {
	f.ast, err = parser.ParseFile(f.fset, f.src.Path, f.src.New, parser.SkipObjectResolution|parser.ParseComments)
	var list scanner.ErrorList
	if !errors.As(err, &list) {
		return err
	}
	// What follows a file's first syntax error is mostly noise.
	return problem.At(list[0].Pos, "the file does not parse: %s; correct it, or run its generator again", list[0].Msg)
}

// holdsOnlyPlaceholders reports whether the file has nothing else in it. A file with a
// package comment does not count: client-gen's doc.go has no declarations either.
func (f *file) holdsOnlyPlaceholders() bool {
	return f.ast.Doc == nil && !slices.ContainsFunc(f.ast.Decls, func(decl ast.Decl) bool { return !f.isPlaceholder(decl) })
}

func (f *file) isPlaceholder(decl ast.Decl) bool {
	return expansion.PlaceholderKind(f.src.New, f.ast, decl) != ""
}

// A file is a parsed file on its way into the Universe.
type file struct {
	pkg      *Package
	universe types.Universe
	src      *source.File
	fset     *token.FileSet
	ast      *ast.File
	// imports maps the names that qualify types to import paths, and assumedImports is its fallback.
	imports, assumedImports map[string]string
}
