// Package expansion edits the files that declare client-gen's expansion interfaces.
//
// generated_expansion.go has a placeholder, "type WidgetExpansion interface{}", for each kind
// that has no widget_expansion.go. retry-gen adds and removes such files, so it
// must leave the placeholders as client-gen's next run would.
package expansion

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"

	"k8s.io/gengo/v2/namer"

	"github.com/retry-gen/retry-gen/internal/syntax"
)

const (
	// Suffix follows a kind's name in the name of its expansion interface.
	Suffix = syntax.ExpansionSuffix
	// RetrySuffix follows it in the name of the interface that has retry-gen's methods.
	RetrySuffix = "Retry" + Suffix
)

// Rewrite returns src with placeholders for exactly the given kinds, in
// client-gen's order. Every comment and other declaration stays, and so do the
// line endings.
func Rewrite(src []byte, kinds []string) ([]byte, error) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "", src, parser.SkipObjectResolution|parser.ParseComments)
	if err != nil {
		return nil, err
	}
	e := editor{src: src, file: file, offset: fset.File(file.Package).Offset, newline: newlineOf(src)}

	wanted, present := map[string]bool{}, map[string]bool{}
	for _, decl := range file.Decls {
		present[syntax.PlaceholderKind(decl)] = true
	}
	var missing []string
	for _, kind := range kinds {
		if !present[kind] && !wanted[kind] {
			missing = append(missing, kind)
		}
		wanted[kind] = true
	}
	// client-gen sorts by private name: hTTPRoute, then host.
	compare := func(a, b string) int { return cmp.Compare(namer.IL(a), namer.IL(b)) }
	slices.SortFunc(missing, compare)

	for _, decl := range file.Decls {
		kind := syntax.PlaceholderKind(decl)
		switch {
		case kind == "":
		case !wanted[kind]:
			e.remove(decl)
		default:
			for ; len(missing) > 0 && compare(missing[0], kind) < 0; missing = missing[1:] {
				e.insertBefore(decl.(*ast.GenDecl), missing[0])
			}
		}
	}
	e.copyTo(len(src))
	for _, kind := range missing {
		if !bytes.HasSuffix(e.out, []byte("\n")) {
			e.out = append(e.out, e.newline...)
		}
		e.out = append(e.out, e.newline+placeholder(kind)+e.newline...)
	}
	return e.out, nil
}

func placeholder(kind string) string {
	return "type " + kind + Suffix + " interface{}"
}

// An editor copies src to out from front to back, with changes on the way.
type editor struct {
	src, out []byte
	copied   int
	file     *ast.File
	offset   func(token.Pos) int
	newline  string
}

func (e *editor) copyTo(offset int) {
	e.out = append(e.out, e.src[e.copied:offset]...)
	e.copied = offset
}

func (e *editor) insertBefore(decl *ast.GenDecl, kind string) {
	start := decl.Pos()
	if decl.Doc != nil {
		start = decl.Doc.Pos()
	}
	e.copyTo(e.offset(start))
	e.out = append(e.out, placeholder(kind)+e.newline+e.newline...)
}

// remove drops a declaration and, if it had a paragraph to itself, the blank
// line above it.
func (e *editor) remove(decl ast.Decl) {
	e.copyTo(e.offset(decl.Pos()))
	for _, group := range e.file.Comments {
		for _, comment := range group.List {
			if decl.Pos() < comment.Pos() && comment.Pos() < decl.End() {
				e.out = append(e.out, comment.Text+e.newline...)
			}
		}
	}
	e.copied = e.offset(decl.End())
	// A semicolon cannot stand alone, even with comments before it.
	e.dropSemicolon()
	if bytes.HasPrefix(e.src[e.copied:], []byte(e.newline)) && bytes.HasSuffix(e.out, []byte(e.newline+e.newline)) {
		e.out = e.out[:len(e.out)-len(e.newline)]
		e.copied += len(e.newline)
	}
}

func (e *editor) dropSemicolon() {
	rest := e.src[e.copied:]
	for {
		rest = bytes.TrimLeft(rest, " \t\r")
		if !bytes.HasPrefix(rest, []byte("/*")) {
			break
		}
		_, rest, _ = bytes.Cut(rest[len("/*"):], []byte("*/"))
	}
	if bytes.HasPrefix(rest, []byte(";")) {
		e.copyTo(len(e.src) - len(rest))
		e.copied++
	}
}
