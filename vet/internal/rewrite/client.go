package rewrite

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// clientPath spells out the client whose method is selected, with the embedded
// fields that the source leaves out: r.Get and r.Client.Get both give r.Client.
func (l *plan) clientPath(method *ast.SelectorExpr, text func(ast.Expr) string) string {
	path := []string{text(method.X)}
	if !l.get.Typed {
		path = append(path, l.Embedded(method)...)
	}
	return strings.Join(path, ".")
}

func (l *plan) sameClient() bool {
	reader, writer := l.get.Method, l.update.Method
	if l.RootVar(leftmost(reader)) != l.RootVar(leftmost(writer)) {
		return false
	}
	if !l.get.Typed {
		return l.clientPath(reader, types.ExprString) == l.clientPath(writer, types.ExprString)
	}
	// Pods(pod.Namespace), with the pod that was just read, is the client that read it.
	read, _ := reader.X.(*ast.CallExpr)
	write, _ := writer.X.(*ast.CallExpr)
	if read != nil && write != nil && len(write.Args) == 1 && l.Var(l.metadataOwner(write.Args[0], "Namespace")) == l.object {
		return l.Same(read.Fun, write.Fun)
	}
	return l.Same(reader.X, writer.X)
}

func leftmost(expr ast.Expr) ast.Expr {
	for ident := range code.All[*ast.Ident](expr) {
		return ident
	}
	return expr
}

// readsThroughManager reports whether the Get uses a manager's API reader, and
// the write a client that is kept beside it.
func (l *plan) readsThroughManager() bool {
	reader, writer := l.get.Method.X, l.update.Method.X
	if l.get.Typed {
		return false
	}
	if l.CalleeName(reader) == "GetAPIReader" && l.CalleeName(writer) == "GetClient" {
		return l.Receiver(reader) != nil && l.Receiver(writer) != nil && l.Same(l.Receiver(reader), l.Receiver(writer))
	}
	field, ok := reader.(*ast.SelectorExpr)
	if !ok {
		return false
	}
	owner, writerField, _ := strings.Cut(l.clientPath(l.update.Method, types.ExprString), ".")
	if l.Var(field.X) == nil || l.Var(field.X) != l.Var(leftmost(writer)) || owner != types.ExprString(field.X) || strings.Contains(writerField, ".") {
		return false
	}
	writerObject, _, _ := types.LookupFieldOrMethod(l.TypeOf(field.X), true, l.Pkg, writerField)
	readers, writers := l.fieldSources(l.Named(field)), l.fieldSources(writerObject)
	return slices.Equal(readers, []string{"GetAPIReader"}) && (len(writers) == 0 || slices.Equal(writers, []string{"GetClient"}))
}

// fieldSources returns the names of the functions whose results the package
// stores in field, with "" for any other value. Tests are left out.
func (l *plan) fieldSources(field types.Object) []string {
	var sources []string
	for cursor := range l.Root.Preorder((*ast.AssignStmt)(nil), (*ast.KeyValueExpr)(nil)) {
		assignments := code.AssignmentsOf(cursor.Node())
		if pair, ok := cursor.Node().(*ast.KeyValueExpr); ok {
			assignments = []code.Assignment{{Node: pair, Target: pair.Key, Value: pair.Value}}
		}
		for _, assignment := range assignments {
			if field != nil && l.Named(assignment.Target) == field && !l.InTest(assignment.Node) {
				sources = append(sources, l.CalleeName(assignment.Value))
			}
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// isWholeClient reports whether the writer can be passed as a client.Client.
func (l *plan) isWholeClient() bool {
	t := l.TypeOf(l.update.Method.X)
	for _, field := range l.Embedded(l.update.Method) {
		member, _, _ := types.LookupFieldOrMethod(t, true, l.Pkg, field)
		if member == nil {
			return false
		}
		t = member.Type()
	}
	return code.From(code.TypeName(t), code.Client, "Client", "WithWatch")
}
