package rewrite

import (
	"bytes"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

// A file collects the edits to one source file. The drivers format the result,
// and remove the imports that it does not use.
type file struct {
	*sites.Package
	syntax *ast.File
	source []byte
	edits  []analysis.TextEdit
	// added maps the path of each new import to its name.
	added map[string]string
	// moved is the expressions that have been copied to a new place, comments and all.
	moved []ast.Expr
}

var (
	version   = regexp.MustCompile(`^v\d`)
	firstWord = regexp.MustCompile(`^[a-z]*`)
)

func (f *file) offset(pos token.Pos) int { return f.Fset.File(pos).Offset(pos) }

func (f *file) text(from, to token.Pos) string { return string(f.source[f.offset(from):f.offset(to)]) }

func (f *file) replace(from, to token.Pos, text string) {
	if text != f.text(from, to) {
		f.edits = append(f.edits, analysis.TextEdit{Pos: from, End: to, NewText: []byte(text)})
	}
}

func (f *file) insert(pos token.Pos, text string) { f.replace(pos, pos, text) }

// replaceStatement keeps the comments inside statement. If text is empty, the
// blank lines that follow go too.
func (f *file) replaceStatement(statement ast.Stmt, text string) {
	end := statement.End()
	if text == "" {
		rest := f.source[f.offset(end):]
		end += token.Pos(len(rest) - len(bytes.TrimLeft(rest, " \t\r\n;")))
	}
	f.replace(statement.Pos(), end, f.comments(statement.Pos(), statement.End())+text)
}

// comments returns the comments between two positions that have not moved, each ending its line.
func (f *file) comments(from, to token.Pos) string {
	var text strings.Builder
	for _, group := range f.syntax.Comments {
		for _, comment := range group.List {
			if from <= comment.Pos() && comment.Pos() < to && !slices.ContainsFunc(f.moved, func(expr ast.Expr) bool { return code.Within(comment, expr) }) {
				text.WriteString(comment.Text + "\n")
			}
		}
	}
	return text.String()
}

// qualify returns the prefix, such as "kretry.", by which code at that node
// names a package. Unless an import is visible there, it adds one under a name
// that the file does not use.
func (f *file) qualify(importPath, preferred string, at ast.Node) string {
	for _, spec := range f.syntax.Imports {
		imported := f.PkgNameOf(spec)
		if imported == nil || imported.Imported().Path() != importPath {
			continue
		}
		if _, visible := f.Scopes[f.syntax].Innermost(at.Pos()).LookupParent(imported.Name(), at.Pos()); visible == types.Object(imported) {
			return imported.Name() + "."
		}
	}
	if f.added[importPath] == "" {
		name := preferred
		for n := 2; f.isTaken(name); n++ {
			name = preferred + strconv.Itoa(n)
		}
		f.added[importPath] = name
	}
	return f.added[importPath] + "."
}

func (f *file) isTaken(name string) bool {
	return f.Pkg.Scope().Lookup(name) != nil || f.Scopes[f.syntax].Lookup(name) != nil || slices.Contains(slices.Collect(maps.Values(f.added)), name) ||
		code.Any(f.syntax, func(ident *ast.Ident) bool { return ident.Name == name })
}

// importEdits puts the new imports beside that of client-go's retry package, so
// that they join the group of other modules' packages.
func (f *file) importEdits() []analysis.TextEdit {
	var specs []string
	for _, importPath := range slices.Sorted(maps.Keys(f.added)) {
		spec := strconv.Quote(importPath)
		if name := f.added[importPath]; name != path.Base(importPath) {
			spec = name + " " + spec
		}
		specs = append(specs, spec)
	}
	i := slices.IndexFunc(f.syntax.Imports, func(spec *ast.ImportSpec) bool { return strings.Trim(spec.Path.Value, "\"`") == code.Retry })
	if len(specs) == 0 {
		return nil
	}
	neighbor, text := f.syntax.Imports[max(i, 0)], strings.Join(specs, "\n")+"\n"
	pos := neighbor.Pos()
	if neighbor.Doc != nil {
		pos = neighbor.Doc.Pos()
	}
	if declaration := f.Parent(neighbor).(*ast.GenDecl); !declaration.Lparen.IsValid() {
		pos, text = declaration.Pos(), "import (\n"+text+")\n"
	}
	return []analysis.TextEdit{{Pos: pos, End: pos, NewText: []byte(text)}}
}
