package code

import (
	"fmt"
	"go/ast"
	"go/format"
	"go/token"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// A File collects the edits to one source file. The drivers format the result,
// and remove the imports that it does not use.
type File struct {
	*Package
	Syntax *ast.File
	edits  []analysis.TextEdit
	// added maps the path of each new import to its name.
	added map[string]string
}

// Edit starts a set of edits to the file that holds node.
func (p *Package) Edit(node ast.Node) *File {
	return &File{Package: p, Syntax: p.FileAt(node.Pos()), added: map[string]string{}}
}

// Print returns expr's source, without comments.
func (p *Package) Print(expr ast.Expr) string {
	var text strings.Builder
	_ = format.Node(&text, p.Fset, expr) // It fails only for a node of an unknown type.
	return text.String()
}

// Replace puts text in place of what is between two positions.
func (f *File) Replace(from, to token.Pos, text string) {
	f.edits = append(f.edits, analysis.TextEdit{Pos: from, End: to, NewText: []byte(text)})
}

// Insert puts text before pos.
func (f *File) Insert(pos token.Pos, text string) { f.Replace(pos, pos, text) }

// Qualify returns the prefix, such as "kretry.", by which code at that node
// names a package. Unless an import is visible there, it adds one under a name
// that the file does not use.
func (f *File) Qualify(importPath, preferred string, at ast.Node) string {
	for _, spec := range f.Syntax.Imports {
		imported := f.PkgNameOf(spec)
		if imported == nil || imported.Imported().Path() != importPath {
			continue
		}
		if _, visible := f.Scopes[f.Syntax].Innermost(at.Pos()).LookupParent(imported.Name(), at.Pos()); visible == imported {
			return imported.Name() + "."
		}
	}
	if f.added[importPath] == "" {
		f.added[importPath] = f.FreeName(f.Syntax, preferred, slices.Collect(maps.Values(f.added))...)
	}
	return f.added[importPath] + "."
}

// FreeName returns preferred, with a number after it if that name occurs in root,
// is declared by the file or the package, or is among taken.
func (p *Package) FreeName(root ast.Node, preferred string, taken ...string) string {
	for _, ident := range All[*ast.Ident](root) {
		taken = append(taken, ident.Name)
	}
	name, scope := preferred, p.Scopes[p.FileAt(root.Pos())]
	for n := 2; slices.Contains(slices.Concat(taken, scope.Names(), scope.Parent().Names()), name); n++ {
		name = preferred + strconv.Itoa(n)
	}
	return name
}

// Fix returns the edits as one fix. The new imports go beside the first one from Kubernetes,
// so that they join the group of other modules' packages.
func (f *File) Fix(message string) []analysis.SuggestedFix {
	i := slices.IndexFunc(f.Syntax.Imports, func(spec *ast.ImportSpec) bool { return strings.Contains(spec.Path.Value, "k8s.io/") })
	neighbor := f.Syntax.Imports[max(i, 0)]
	pos, keyword := neighbor.Pos(), ""
	if declaration := f.Parent(neighbor).(*ast.GenDecl); !declaration.Lparen.IsValid() {
		pos, keyword = declaration.Pos(), "import "
	} else if neighbor.Doc != nil {
		pos = neighbor.Doc.Pos()
	}
	for _, importPath := range slices.Sorted(maps.Keys(f.added)) {
		name := f.added[importPath]
		if name == path.Base(importPath) {
			name = ""
		}
		f.Insert(pos, fmt.Sprintf("%s%s %q\n", keyword, name, importPath))
	}
	return []analysis.SuggestedFix{{Message: message, TextEdits: f.edits}}
}
