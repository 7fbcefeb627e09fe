package rewrite

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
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

// method is what the new call is named in every entry point but a generated one.
func (l *plan) method() string {
	if l.update.Subresource == sites.Status {
		return "UpdateStatus"
	}
	return "Update"
}

// hasGeneratedMethod is false for a struct that embeds a client, because the
// promoted method would bypass the struct's own Get and Update.
func (l *plan) hasGeneratedMethod() bool {
	client := l.TypeOf(l.get.Method.X)
	method := code.Member(client, l.method()+"WithRetry")
	return l.get.Typed && types.IsInterface(client) && method != nil && sites.IsEntryPoint(method.Type())
}

// target names the function that replaces the loop.
func (l *plan) target() string {
	switch {
	case l.hasGeneratedMethod():
		return l.method() + "WithRetry"
	case l.get.Typed:
		return "kretry." + l.method()
	}
	return "retryutil." + l.method()
}

func (l *plan) emit(f *file) {
	for _, statement := range l.moved {
		f.Insert(l.Statement(l.call).Pos(), f.text(statement.Pos(), statement.End())+"\n")
	}
	if l.hoisted != "" {
		l.emitDeclaration(f)
	}
	body, head, tail := l.literal.Body, l.head(f), ")"
	if l.get.Typed {
		l.discardObject(f)
	} else {
		// The loop had the last word, which retryutil gives only on request.
		tail = ", " + f.Qualify(code.Kretry, "kretry", l.call) + "Overwrite())"
	}
	if l.read.ignoresNotFound {
		head, tail = f.Qualify(code.Client, "client", l.call)+"IgnoreNotFound("+head, tail+")"
	}
	f.Replace(l.call.Pos(), body.Lbrace+1, head)
	f.Replace(body.End(), l.call.End(), tail)
	f.replaceStatements(l.write.statements[0], l.write.statements[len(l.write.statements)-1], "return nil")
	for _, statement := range l.dropped {
		switch {
		case slices.Contains(l.write.statements, statement):
		case statement == l.read.statements[0] && l.redeclare != nil:
			f.replaceStatements(statement, statement, "var "+l.redeclare.Name()+" error")
		case statement == l.selfCopy && l.original != nil:
			f.replaceStatements(statement, statement, l.original.Name()+" := "+cmp.Or(l.hoisted, l.object.Name())+".DeepCopy()")
		default:
			f.replaceStatements(statement, statement, "")
		}
	}
	for _, skip := range l.skips {
		f.Replace(skip.Results[0].Pos(), skip.Results[0].End(), f.Qualify(code.Kretry, "kretry", skip)+"ErrSkip")
	}
}

// head returns the new call up to the brace that opens the mutate.
func (l *plan) head(f *file) string {
	ctx, key := l.Print(l.get.Args[0]), l.Print(l.get.Args[1])
	result := "error"
	if named := l.loop.Func.Signature.Results().At(0); len(l.keptMentions(l.literal, named)) > 0 {
		result = "(" + named.Name() + " error)"
	}
	if !l.get.Typed {
		object := l.Print(l.update.Object)
		if l.hoisted != "" {
			object = strings.Replace(object, l.object.Name(), l.hoisted, 1)
		}
		return fmt.Sprintf("%s%s(%s, %s, %s, func() %s {",
			f.Qualify(code.RetryUtil, "retryutil", l.call), l.method(), ctx, l.ClientPath(l.get), object, result)
	}
	mutate := fmt.Sprintf("func(%s *%s) %s {", l.object.Name(), l.kindName(f), result)
	if l.hasGeneratedMethod() {
		return fmt.Sprintf("%s.%s(%s, %s, %s", l.Print(l.get.Method.X), l.target(), ctx, key, mutate)
	}
	return fmt.Sprintf("%s%s(%s, %s, %s, %s", f.Qualify(code.Kretry, "kretry", l.call), l.method(), ctx, l.Print(l.get.Method.X), key, mutate)
}

// emitDeclaration declares retryutil's object in front of the loop, under its new name.
func (l *plan) emitDeclaration(f *file) {
	value := fmt.Sprintf("%s{ObjectMeta: %sObjectMeta%s}", l.kindName(f), f.Qualify(code.MetaV1, "metav1", l.call), l.keyFields())
	if !l.isValue() {
		value = "&" + value
	}
	f.Insert(l.Statement(l.call).Pos(), l.hoisted+" := "+value+"\n")
	for _, ident := range l.keptMentions(l.literal, l.object) {
		f.Replace(ident.Pos(), ident.End(), l.hoisted)
	}
}

// keyFields spells the Get's key as fields of an ObjectMeta.
func (l *plan) keyFields() string {
	key := l.get.Args[1]
	if literal, ok := key.(*ast.CompositeLit); ok && len(literal.Elts) > 0 && code.Is[*ast.KeyValueExpr](literal.Elts[0]) {
		return l.Print(&ast.CompositeLit{Elts: literal.Elts})
	}
	if owner := l.keyOwner(key); owner != nil {
		return fmt.Sprintf("{Namespace: %s.GetNamespace(), Name: %[1]s.GetName()}", l.Print(owner))
	}
	return fmt.Sprintf("{Namespace: %s.Namespace, Name: %[1]s.Name}", l.Print(code.Bare(key)))
}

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
