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
	"regexp"
	"slices"

	"k8s.io/gengo/v2/namer"
)

const (
	// Suffix follows a kind's name in the name of its expansion interface.
	Suffix = "Expansion"
	// RetrySuffix follows it in the name of the interface that has retry-gen's methods.
	RetrySuffix = "Retry" + Suffix
)

var placeholderLine = regexp.MustCompile(`^\ntype ([\pL\pN_]+)Expansion interface\{\}[ \t\r]*(//|\n|$)`)

// PlaceholderKind returns "Widget" if decl is the line "type WidgetExpansion interface{}".
// Any other spelling is a person's, and gives "". file is the parsed src.
func PlaceholderKind(src []byte, file *ast.File, decl ast.Decl) string {
	if match := placeholderLine.FindSubmatch(src[decl.Pos()-file.FileStart-1:]); match != nil {
		return string(match[1])
	}
	return ""
}

// Rewrite returns src with placeholders for exactly the given kinds. If it has others,
// they are written anew at its end. Every comment and other declaration stays, and
// so do the line endings.
func Rewrite(src []byte, kinds []string) ([]byte, error) {
	file, err := parser.ParseFile(token.NewFileSet(), "", src, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	newline, out := newlineOf(src), slices.Clone(src)
	var present []string
	for _, decl := range slices.Backward(file.Decls) {
		if kind := PlaceholderKind(src, file, decl); kind != "" {
			present = append(present, kind)
			start, end := int(decl.Pos()-file.FileStart), int(decl.End()-file.FileStart)
			// If it had a paragraph to itself, that goes too.
			if bytes.HasSuffix(out[:start], []byte(newline+newline)) && bytes.HasPrefix(out[end:], []byte(newline)) {
				start -= 2 * len(newline)
			}
			out = slices.Delete(out, start, end)
		}
	}
	if kinds = sorted(kinds); slices.Equal(kinds, sorted(present)) {
		return src, nil
	}
	for _, kind := range kinds {
		out = append(out, newline+"type "+kind+Suffix+" interface{}"+newline...)
	}
	return out, nil
}

// sorted orders kinds as client-gen does, by private name: hTTPRoute, then host.
func sorted(kinds []string) []string {
	return slices.Compact(slices.SortedFunc(slices.Values(kinds), func(a, b string) int { return cmp.Compare(namer.IL(a), namer.IL(b)) }))
}
