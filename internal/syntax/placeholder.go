package syntax

import (
	"go/ast"
	"regexp"
	"slices"
)

var placeholderLine = regexp.MustCompile(`^\ntype ([\pL\pN_]+)Expansion interface\{\}[ \t\r]*(//|\n|$)`)

// PlaceholderKind returns "Widget" if decl is the line "type WidgetExpansion interface{}",
// which client-gen writes for a kind without a widget_expansion.go. Any other spelling
// is a person's, and gives "". file is the parsed src.
func PlaceholderKind(src []byte, file *ast.File, decl ast.Decl) string {
	if match := placeholderLine.FindSubmatch(src[decl.Pos()-file.FileStart-1:]); match != nil {
		return string(match[1])
	}
	return ""
}

// holdsOnlyPlaceholders reports whether the file has nothing else in it. A file with a
// package comment does not count: client-gen's doc.go has no declarations either.
func (f *file) holdsOnlyPlaceholders() bool {
	return f.ast.Doc == nil && !slices.ContainsFunc(f.ast.Decls, func(decl ast.Decl) bool { return PlaceholderKind(f.src, f.ast, decl) == "" })
}
