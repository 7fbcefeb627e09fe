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
	"sync"

	"k8s.io/gengo/v2/types"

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
	// ImportNames has the names that the files give to their imports.
	ImportNames map[string]token.Position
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

// Load parses the package in dir, and reports every file that does not parse.
// It reads the files of all platforms, so that output is the same on each.
func (l *Loader) Load(importPath string, dir *source.Dir) (*Package, error) {
	pkg := &Package{
		Source:      dir,
		Decls:       map[string]*Decl{},
		Receivers:   map[string][]*types.Type{},
		ImportNames: map[string]token.Position{},
	}
	var files []*file
	var expansions *file
	var errs []error
	for _, src := range dir.Files {
		name := filepath.Base(src.Path)
		if src.Class != source.Code || name == protobufFile {
			continue
		}
		if name == source.ExpansionsFile && source.IsBlank(src.Content) {
			pkg.ExpansionsFile = src
			continue
		}
		switch f, err := l.parse(pkg, src); {
		case err != nil:
			errs = append(errs, err)
		// Some projects rename client-gen's files, so content counts as well as name.
		case pkg.ExpansionsFile == nil && (name == source.ExpansionsFile || f.byClientGen && f.holdsOnlyPlaceholders()):
			pkg.ExpansionsFile, expansions, f.holdsPlaceholders = src, f, true
		default:
			files = append(files, f)
		}
	}
	// This file comes last, so that a user's declaration hides the placeholder
	// that client-gen has yet to remove.
	if expansions != nil {
		files = append(files, expansions)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	pkg.Package = l.Universe.Package(importPath)
	pkg.Dir = dir.Path
	for _, f := range files {
		f.declare()
	}
	pkg.flattenInterfaces()
	return pkg, errors.Join(errs...)
}

func (l *Loader) parse(pkg *Package, src *source.File) (*file, error) {
	f := &file{pkg: pkg, universe: l.Universe, src: src.Content, fset: token.NewFileSet(), byClientGen: header.IsMarked(src.Content, header.ClientGenMarker)}
	var err error
	if f.ast, err = parser.ParseFile(f.fset, src.Path, src.Content, parser.SkipObjectResolution|parser.ParseComments); err == nil {
		return f, nil
	}
	remedy := "correct it"
	if f.byClientGen || filepath.Base(src.Path) == source.ExpansionsFile {
		remedy = "run client-gen again"
	}
	// What follows a file's first syntax error is mostly noise.
	pos := token.Position{Filename: src.Path}
	var list scanner.ErrorList
	if errors.As(err, &list) && len(list) > 0 {
		pos, err = list[0].Pos, errors.New(list[0].Msg)
	}
	return nil, problem.At(pos, "the file does not parse: %w; %s", err, remedy)
}

// A file is a parsed file on its way into the Universe.
type file struct {
	pkg                            *Package
	universe                       types.Universe
	src                            []byte
	fset                           *token.FileSet
	ast                            *ast.File
	byClientGen, holdsPlaceholders bool
	// imports maps the names that qualify types to import paths.
	imports map[string]string
	// qualifiers has every x of an x.y in the file. guessImport fills it on first use.
	qualifiers map[string]bool
}
