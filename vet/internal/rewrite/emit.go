package rewrite

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"strings"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

// A file is a source file that is being rewritten.
type file struct {
	*code.File
	source []byte
}

func (f *file) offset(pos token.Pos) int { return f.Fset.File(pos).Offset(pos) }

func (f *file) text(from, to token.Pos) string { return string(f.source[f.offset(from):f.offset(to)]) }

// replaceStatements also removes the comments that belong to the statements: those
// among them, directly above them, and at the end of their last line. If text is
// empty, the blank lines that follow go too.
func (f *file) replaceStatements(first, last ast.Stmt, text string) {
	from, to := first.Pos(), last.End()
	for _, group := range f.Syntax.Comments {
		if group.End() <= from && strings.Trim(f.text(group.End(), from), " \t\r") == "\n" && f.startsLine(group.Pos()) {
			from = group.Pos()
		} else if to <= group.Pos() && strings.Trim(f.text(to, group.Pos()), " \t") == "" {
			to = group.List[0].End()
		}
	}
	if text == "" {
		rest := f.source[f.offset(to):]
		to += token.Pos(len(rest) - len(bytes.TrimLeft(rest, " \t\r\n;")))
	}
	f.Replace(from, to, text)
}

func (f *file) startsLine(pos token.Pos) bool {
	return bytes.HasSuffix(bytes.TrimRight(f.source[:f.offset(pos)], " \t"), []byte("\n"))
}

// target names the function that replaces the loop.
func (l *plan) target() string {
	name, client := "Update", l.TypeOf(l.get.Method.X)
	if l.update.Subresource == sites.Status {
		name = "UpdateStatus"
	}
	switch generated := code.Member(client, name+"WithRetry"); {
	case !l.get.Typed:
		return "retryutil." + name
	case generated != nil && sites.IsEntryPoint(generated.Type()) && types.IsInterface(client):
		// In a struct that embeds a client, this method would bypass the struct's own Get and Update.
		return generated.Name()
	}
	return "kretry." + name
}

func (l *plan) emit(f *file) {
	for _, statement := range l.setup {
		if code.Within(statement, l.front...) {
			f.Insert(l.Statement(l.call).Pos(), f.text(statement.Pos(), statement.End())+"\n")
		}
	}
	body, head, tail := l.literal.Body, l.head(f), ")"
	if l.get.Typed {
		l.discardObject(f)
	} else {
		if l.name != "" {
			l.emitDeclaration(f)
		}
		// The loop had the last word, which retryutil gives only on request.
		tail = ", " + f.Qualify(code.Kretry, "kretry", l.call) + "Overwrite())"
	}
	if l.ignoresNotFound {
		head, tail = f.Qualify(code.Client, "client", l.call)+"IgnoreNotFound("+head, tail+")"
	}
	f.Replace(l.call.Pos(), body.Lbrace+1, head)
	f.Replace(body.End(), l.call.End(), tail)
	f.replaceStatements(l.write[0], l.write[len(l.write)-1], "return nil")
	for _, statement := range l.dropped {
		if !code.Within(statement, l.write...) {
			f.replaceStatements(statement, statement, l.substitutes[statement])
		}
	}
	for _, skip := range l.skips {
		f.Replace(skip.Results[0].Pos(), skip.Results[0].End(), f.Qualify(code.Kretry, "kretry", skip)+"ErrSkip")
	}
}

// head returns the new call up to the brace that opens the mutate.
func (l *plan) head(f *file) string {
	ctx, result := l.Print(l.get.Args[0]), "error"
	if named := l.Func(l.literal).ErrorResult(); len(l.survivingUses(l.literal, named)) > 0 {
		result = "(" + named.Name() + " error)"
	}
	if name, ok := strings.CutPrefix(l.target(), "retryutil."); ok {
		object := strings.Replace(l.Print(l.update.Object), l.object.Name(), cmp.Or(l.name, l.object.Name()), 1)
		return fmt.Sprintf("%s%s(%s, %s, %s, func() %s {", f.Qualify(code.RetryUtil, "retryutil", l.call), name, ctx, l.ClientPath(l.get), object, result)
	}
	client, rest := l.Print(l.get.Method.X), fmt.Sprintf("%s, func(%s *%s) %s {", l.Print(l.get.Args[1]), l.name, l.kindName(f), result)
	if name, ok := strings.CutPrefix(l.target(), "kretry."); ok {
		return fmt.Sprintf("%s%s(%s, %s, %s", f.Qualify(code.Kretry, "kretry", l.call), name, ctx, client, rest)
	}
	return fmt.Sprintf("%s.%s(%s, %s", client, l.target(), ctx, rest)
}

// emitDeclaration declares retryutil's object in front of the loop, under its new name.
func (l *plan) emitDeclaration(f *file) {
	value := fmt.Sprintf("%s{ObjectMeta: %sObjectMeta%s}", l.kindName(f), f.Qualify(code.MetaV1, "metav1", l.call), l.keyFields())
	if !l.isValue() {
		value = "&" + value
	}
	f.Insert(l.Statement(l.call).Pos(), l.name+" := "+value+"\n")
	for _, use := range l.survivingUses(l.literal, l.object) {
		f.Replace(use.Ident.Pos(), use.Ident.End(), l.name)
	}
}

// keyFields spells the Get's key as fields of an ObjectMeta.
func (l *plan) keyFields() string {
	key := l.get.Args[1]
	if literal, ok := key.(*ast.CompositeLit); ok && len(literal.Elts) > 0 && code.Is[*ast.KeyValueExpr](literal.Elts[0]) {
		return l.Print(&ast.CompositeLit{Elts: literal.Elts})
	}
	if call, ok := key.(*ast.CallExpr); ok && l.IsCallTo(call, code.Client, "ObjectKeyFromObject") {
		return fmt.Sprintf("{Namespace: %s.GetNamespace(), Name: %[1]s.GetName()}", l.operand(call.Args[0]))
	}
	return fmt.Sprintf("{Namespace: %s.Namespace, Name: %[1]s.Name}", l.operand(key))
}

// operand spells expr without the & or * that a selector does not need.
func (l *plan) operand(expr ast.Expr) string { return strings.TrimLeft(l.Print(expr), "&*") }

// versionedPackage matches the end of an API package's path: the group's first word, and the version.
var versionedPackage = regexp.MustCompile(`/([a-z]*)[^/]*/(v\d\w*)$`)

// kindName spells the object's type, with the usual alias if it needs an import: corev1 for core/v1.
func (l *plan) kindName(f *file) string {
	kind := code.TypeName(l.object.Type())
	if kind.Pkg() == l.Pkg {
		return kind.Name()
	}
	alias := kind.Pkg().Name()
	if match := versionedPackage.FindStringSubmatch(kind.Pkg().Path()); match != nil && match[2] == alias {
		alias = match[1] + alias
	}
	return f.Qualify(kind.Pkg().Path(), alias, l.call) + kind.Name()
}
