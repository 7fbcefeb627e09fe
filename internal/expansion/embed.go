package expansion

import (
	"bytes"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"slices"
)

// Embed returns src, a hand-written file, with retry-gen's interface embedded last in
// the kind's expansion, which must be an interface. If the file lacks it, it is added at the end.
// All other text stays, and so do the line endings.
func Embed(src []byte, kind string) ([]byte, error) {
	file, err := parser.ParseFile(token.NewFileSet(), "", src, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	at, text := len(src), "\ntype "+kind+Suffix+" interface {\n\t"+kind+RetrySuffix+"\n}\n"
	if !bytes.HasSuffix(src, []byte("\n")) {
		text = "\n" + text
	}
	ast.Inspect(file, func(node ast.Node) bool {
		if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.Name == kind+Suffix {
			closingBrace := ast.Unparen(spec.Type).End() - 1
			at, text = int(closingBrace-file.FileStart), "\n\t"+kind+RetrySuffix+"\n"
		}
		_, hasLocalTypes := node.(*ast.BlockStmt)
		return !hasLocalTypes
	})
	edited := slices.Concat(src[:at], bytes.ReplaceAll([]byte(text), []byte("\n"), []byte(newlineOf(src))), src[at:])
	// gofmt would change more than the new lines in a file that it has not seen.
	if formatted, err := format.Source(src); err == nil && bytes.Equal(formatted, src) {
		return format.Source(edited)
	}
	return edited, nil
}

func newlineOf(src []byte) string {
	if bytes.Contains(src, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}
