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
	"os"
	"path/filepath"
	"strings"
	"sync"

	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/expansion"
	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/tree"
)

// A Package is a package of the Universe, with what gengo has no place for.
// Its Name is empty if it has no files but retry-gen's.
type Package struct {
	*types.Package

	// Decls has the top-level names, "Widget", and the fields and methods of
	// types, "Widget.Name".
	Decls map[string]*Decl
	// Receivers lists, by a method's name, the concrete types that have it.
	Receivers map[string][]*types.Type
	// ImportNames has the names that the files give to their imports.
	ImportNames map[string]token.Position
	// Files has the paths of the files that were parsed.
	Files map[string]bool
	// Ours lists retry-gen's files, and Fragments those that may be what is
	// left of one. Neither is parsed.
	Ours, Fragments []string
	// ExpansionsFile is the path of client-gen's generated_expansion.go, under
	// whatever name it has, or "".
	ExpansionsFile string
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
	// Body is set for a function or a concrete method.
	Body *Body
}

// A Loader loads packages into its Universe. Load may be called concurrently
// for different packages; the Universe may be read between such calls.
type Loader struct {
	Universe types.Universe
	mu       sync.Mutex
}

// NewLoader returns a Loader with an empty Universe.
func NewLoader() *Loader {
	return &Loader{Universe: types.Universe{}}
}

// Load reads the package in dir, and reports every file that does not parse.
// It reads the files of all platforms, so that output is the same on each.
func (l *Loader) Load(importPath, dir string) (*Package, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, problem.In(dir, "cannot be read: %w; check that it is a directory, and its permissions", problem.Cause(err))
	}
	reader := l.newReader(importPath, dir)
	var errs []error
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case entry.IsDir():
		case tree.IsStaged(entry.Name()):
			reader.pkg.Ours = append(reader.pkg.Ours, path)
		case tree.IsGoFile(entry.Name()):
			src, err := tree.ReadSource(path)
			if err == nil {
				err = reader.read(path, src)
			}
			errs = append(errs, err)
		}
	}
	return reader.finish(), errors.Join(errs...)
}

// A packageReader takes a package's files one by one, and keeps no syntax tree
// longer than it must.
type packageReader struct {
	loader *Loader
	pkg    *Package
	// expansions is declared last, so that a user's declaration hides the
	// placeholder that client-gen has yet to remove.
	expansions *file
}

func (l *Loader) newReader(importPath, dir string) *packageReader {
	l.mu.Lock()
	defer l.mu.Unlock()
	pkg := &Package{
		Package:     l.Universe.Package(importPath),
		Decls:       map[string]*Decl{},
		Receivers:   map[string][]*types.Type{},
		ImportNames: map[string]token.Position{},
		Files:       map[string]bool{},
	}
	pkg.Dir = dir
	return &packageReader{loader: l, pkg: pkg}
}

func (r *packageReader) read(path string, src []byte) error {
	name := filepath.Base(path)
	switch {
	case tree.IsOurs(path, src):
		r.pkg.Ours = append(r.pkg.Ours, path)
		return nil
	case tree.IsFragment(path, src):
		r.pkg.Fragments = append(r.pkg.Fragments, path)
		return nil
	case name == tree.ExpansionsFile && tree.IsBlank(src):
		r.pkg.ExpansionsFile = path
		return nil
	case isIgnored(src):
		return nil
	}
	f := &file{pkg: r.pkg, universe: r.loader.Universe, fset: token.NewFileSet(), byClientGen: header.IsMarked(src, header.ClientGenMarker)}
	var err error
	if f.ast, err = parser.ParseFile(f.fset, path, src, parser.SkipObjectResolution|parser.ParseComments); err != nil {
		return parseProblem(path, f.byClientGen, err)
	}
	r.pkg.Files[path] = true
	// Some projects rename client-gen's files, so content counts as well as name.
	if r.pkg.ExpansionsFile == "" && (name == tree.ExpansionsFile || f.byClientGen && expansion.HoldsOnlyPlaceholders(f.ast)) {
		r.pkg.ExpansionsFile, r.expansions = path, f
		return nil
	}
	r.loader.mu.Lock()
	defer r.loader.mu.Unlock()
	f.declare()
	return nil
}

func (r *packageReader) finish() *Package {
	r.loader.mu.Lock()
	defer r.loader.mu.Unlock()
	if r.expansions != nil {
		r.expansions.declare()
	}
	flattenInterfaces(r.pkg)
	return r.pkg
}

func parseProblem(path string, byClientGen bool, err error) error {
	remedy := "correct it"
	switch {
	case byClientGen || filepath.Base(path) == tree.ExpansionsFile:
		remedy = "run client-gen again"
	case filepath.Base(path) == tree.MethodsFile || strings.HasSuffix(path, tree.StubSuffix):
		remedy = "correct it, or delete it if it is damaged output of retry-gen"
	}
	// What follows a file's first syntax error is mostly noise.
	pos := token.Position{Filename: path}
	var list scanner.ErrorList
	if errors.As(err, &list) && len(list) > 0 {
		pos, err = list[0].Pos, errors.New(list[0].Msg)
	}
	return problem.At(pos, "the file does not parse: %w; %s", err, remedy)
}

// isIgnored reports whether a file needs the build tag "ignore", as programs
// that are run by go:generate do.
func isIgnored(src []byte) bool {
	for line := range header.Comments(src) {
		if !constraint.IsGoBuild(line) {
			continue
		}
		expr, err := constraint.Parse(line)
		return err == nil && needsIgnore(expr)
	}
	return false
}

func needsIgnore(expr constraint.Expr) bool {
	switch expr := expr.(type) {
	case *constraint.TagExpr:
		return expr.Tag == "ignore"
	case *constraint.AndExpr:
		return needsIgnore(expr.X) || needsIgnore(expr.Y)
	case *constraint.OrExpr:
		return needsIgnore(expr.X) && needsIgnore(expr.Y)
	}
	return false
}

// A file is a parsed file on its way into the Universe.
type file struct {
	pkg         *Package
	universe    types.Universe
	fset        *token.FileSet
	ast         *ast.File
	byClientGen bool
	// imports maps the names that qualify types to import paths.
	imports map[string]string
	// qualifiers has the names that precede a dot, once an import has to be guessed.
	qualifiers map[string]bool
}
