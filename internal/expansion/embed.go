package expansion

import (
	"bytes"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"slices"
)

// Embed returns src, a hand-written file, with retry-gen's interface embedded in
// the kind's expansion. If the file lacks that interface, it is added at the end.
// All other text stays, and so do the line endings.
func Embed(src []byte, kind string) ([]byte, error) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "", src, parser.SkipObjectResolution|parser.ParseComments)
	if err != nil {
		return nil, err
	}
	at, text := len(src), "\ntype "+kind+Suffix+" interface {\n\t"+kind+RetrySuffix+"\n}\n"
	if !bytes.HasSuffix(src, []byte("\n")) {
		text = "\n" + text
	}
	if methods := methodsOf(file, kind+Suffix); methods != nil {
		at, text = fset.File(file.Package).Offset(methods.Opening)+1, "\n\t"+kind+RetrySuffix
		rest, _, _ := bytes.Cut(src[at:], []byte("\n"))
		if trimmed := bytes.TrimSpace(rest); len(trimmed) == 0 || bytes.HasPrefix(trimmed, []byte("//")) {
			at += len(bytes.TrimSuffix(rest, []byte("\r")))
		} else {
			text += "\n" // More follows the brace on its line.
		}
		if len(methods.List) > 0 {
			text += "\n"
		}
	}
	edited := slices.Concat(src[:at], bytes.ReplaceAll([]byte(text), []byte("\n"), []byte(newlineOf(src))), src[at:])
	// gofmt would change more than the new lines in a file that it has not seen.
	if formatted, err := format.Source(src); err == nil && bytes.Equal(formatted, src) {
		return format.Source(edited)
	}
	return edited, nil
}

// methodsOf returns the body of the file's interface of that name, or nil.
func methodsOf(file *ast.File, name string) *ast.FieldList {
	for _, decl := range file.Decls {
		group, ok := decl.(*ast.GenDecl)
		if !ok || group.Tok != token.TYPE {
			continue
		}
		for _, spec := range group.Specs {
			spec := spec.(*ast.TypeSpec)
			if body, ok := ast.Unparen(spec.Type).(*ast.InterfaceType); ok && spec.Name.Name == name {
				return body.Methods
			}
		}
	}
	return nil
}

func newlineOf(src []byte) string {
	if bytes.Contains(src, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}
