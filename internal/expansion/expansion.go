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
	Suffix = "Expansion"
	// RetrySuffix follows it in the name of the interface that has retry-gen's methods.
	RetrySuffix = "Retry" + Suffix
)

// Rewrite returns src with placeholders for exactly the given kinds, in
// client-gen's order. Every comment and other declaration stays, and so do the
// line endings.
func Rewrite(src []byte, kinds []string) ([]byte, error) {
	file, err := parser.ParseFile(token.NewFileSet(), "", src, parser.SkipObjectResolution|parser.ParseComments)
	if err != nil {
		return nil, err
	}
	missing := slices.Compact(slices.SortedFunc(slices.Values(kinds), compareKinds))
	for _, decl := range file.Decls {
		present := syntax.PlaceholderKind(src, file, decl)
		missing = slices.DeleteFunc(missing, func(kind string) bool { return kind == present })
	}

	newline := newlineOf(src)
	var out []byte
	copied := file.FileStart
	copyTo := func(pos token.Pos) {
		out, copied = append(out, src[copied-file.FileStart:pos-file.FileStart]...), pos
	}
	for _, decl := range file.Decls {
		switch kind := syntax.PlaceholderKind(src, file, decl); {
		case slices.Contains(kinds, kind):
			for ; len(missing) > 0 && compareKinds(missing[0], kind) < 0; missing = missing[1:] {
				copyTo(startOf(decl.(*ast.GenDecl)))
				out = append(out, placeholder(missing[0])+newline+newline...)
			}
		case kind != "":
			copyTo(decl.Pos())
			copied = decl.End()
			// If it had a paragraph to itself, that goes too.
			if bytes.HasPrefix(src[copied-file.FileStart:], []byte(newline)) && bytes.HasSuffix(out, []byte(newline+newline)) {
				out, copied = out[:len(out)-len(newline)], copied+token.Pos(len(newline))
			}
		}
	}
	copyTo(file.FileEnd)
	for _, kind := range missing {
		if !bytes.HasSuffix(out, []byte("\n")) {
			out = append(out, newline...)
		}
		out = append(out, newline+placeholder(kind)+newline...)
	}
	return out, nil
}

// compareKinds sorts as client-gen does, by private name: hTTPRoute, then host.
func compareKinds(a, b string) int {
	return cmp.Compare(namer.IL(a), namer.IL(b))
}

func placeholder(kind string) string {
	return "type " + kind + Suffix + " interface{}"
}

// startOf returns where a declaration starts, with its comment.
func startOf(decl *ast.GenDecl) token.Pos {
	if decl.Doc != nil {
		return decl.Doc.Pos()
	}
	return decl.Pos()
}
