// Package syntax fills a gengo Universe from the syntax of Go files.
//
// gengo's own loader type-checks a package with all that it imports. That takes
// seconds where this takes milliseconds, and it fails on the stale files that a
// run is meant to mend. A clientset spells out all that retry-gen needs.
package syntax

import (
	"errors"
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/scanner"
	"go/token"
	"path/filepath"
	"slices"

	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/expansion"
	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
)

// protobufFile is go-to-protobuf's. It declares nothing that retry-gen asks
// about, and is most of the text of a built-in API package.
const protobufFile = "generated.pb.go"

// A Package is a package of the Universe, with the facts that gengo does not record.
// Its Name is empty if it has no files but retry-gen's, which are not parsed.
type Package struct {
	*types.Package

	// Source holds the files that the package was read from.
	Source *source.Dir
	// Decls has the top-level names, "Widget", and the fields and methods of
	// types, "Widget.Name".
	Decls map[string]*Decl
	// Receivers lists, by a method's name, the concrete types that have it.
	Receivers map[string][]*types.Type
	// ExpansionsFile is client-gen's generated_expansion.go, under whatever name
	// it has, or nil.
	ExpansionsFile *source.File
}

// A Decl is a declaration.
type Decl struct {
	Pos token.Position
	// ByClientGen reports whether client-gen wrote the file.
	ByClientGen bool
	// Embeds lists the types that an interface embeds directly.
	Embeds []*types.Type
	// Placeholder marks an empty declaration in the ExpansionsFile, which
	// retry-gen may remove.
	Placeholder bool
	// IsAlias marks "type A = B", and IsGeneric a type with type parameters.
	IsAlias, IsGeneric bool
	// Body is set for a function or a concrete method.
	Body Body
}

// LoadDir is [Load] for a directory that has not been read.
func LoadDir(universe types.Universe, importPath, path string) (*Package, error) {
	dir, err := source.ReadDir(path)
	if err != nil {
		return nil, err
	}
	return Load(universe, importPath, dir)
}

// Load parses the package in dir into the universe, and reports every file that does
// not parse. It reads the files of all platforms, so that output is the same on each.
func Load(universe types.Universe, importPath string, dir *source.Dir) (*Package, error) {
	pkg := &Package{
		Package:   universe.Package(importPath),
		Source:    dir,
		Decls:     map[string]*Decl{},
		Receivers: map[string][]*types.Type{},
	}
	pkg.Dir = dir.Path
	var expansions *file
	var errs []error
	for _, src := range dir.Files {
		name, comments := filepath.Base(src.Path), header.Comments(src.Content)
		if src.IsOutput || name == protobufFile || slices.ContainsFunc(comments, needsIgnoreTag) {
			continue
		}
		f := &file{pkg: pkg, universe: universe, src: src, fset: token.NewFileSet(), byClientGen: slices.Contains(comments, header.ClientGenMarker)}
		switch err := f.parse(); {
		case err != nil:
			errs = append(errs, err)
		// Some projects rename client-gen's files, so content counts as well as name.
		case expansions == nil && (name == source.ExpansionsFile || f.byClientGen && f.holdsOnlyPlaceholders()):
			pkg.ExpansionsFile, expansions = src, f
		default:
			f.declare()
		}
	}
	// This file comes last, so that a user's declaration hides the placeholder
	// that client-gen has yet to remove.
	if expansions != nil {
		expansions.declare()
	}
	pkg.flattenInterfaces()
	return pkg, errors.Join(errs...)
}

// needsIgnoreTag recognises the constraint that leaves a script out of its directory's package.
func needsIgnoreTag(comment string) bool {
	expr, err := constraint.Parse(comment)
	return err == nil && expr.Eval(func(string) bool { return true }) && !expr.Eval(func(tag string) bool { return tag != "ignore" })
}

func (f *file) parse() (err error) {
	f.ast, err = parser.ParseFile(f.fset, f.src.Path, f.src.Content, parser.SkipObjectResolution|parser.ParseComments)
	var list scanner.ErrorList
	if !errors.As(err, &list) {
		return err
	}
	remedy := "correct it"
	if f.byClientGen || filepath.Base(f.src.Path) == source.ExpansionsFile {
		remedy = "run client-gen again"
	}
	// What follows a file's first syntax error is mostly noise.
	return problem.At(list[0].Pos, "the file does not parse: %s; %s", list[0].Msg, remedy)
}

// holdsOnlyPlaceholders reports whether the file has nothing else in it. A file with a
// package comment does not count: client-gen's doc.go has no declarations either.
func (f *file) holdsOnlyPlaceholders() bool {
	return f.ast.Doc == nil && !slices.ContainsFunc(f.ast.Decls, func(decl ast.Decl) bool { return !f.isPlaceholder(decl) })
}

func (f *file) isPlaceholder(decl ast.Decl) bool {
	return expansion.PlaceholderKind(f.src.Content, f.ast, decl) != ""
}

// A file is a parsed file on its way into the Universe.
type file struct {
	pkg         *Package
	universe    types.Universe
	src         *source.File
	fset        *token.FileSet
	ast         *ast.File
	byClientGen bool
	// imports maps the names that qualify types to import paths, and assumedImports is its fallback.
	imports, assumedImports map[string]string
}
