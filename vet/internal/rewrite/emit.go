package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

// method is what the new call is named in every entry point but a generated one.
func (l *plan) method() string {
	if l.update.Endpoint == sites.Status {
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
	case l.inPlace:
		return "retryutil." + l.method()
	}
	return "ctrlretry." + l.method()
}

func (l *plan) emit(f *file) {
	if l.hoisted != nil {
		declared, _ := l.soleDeclaration(l.hoisted)
		f.insert(l.statementAround(l.call).Pos(), f.text(l.hoisted.Pos(), declared.Value.Pos())+l.movedText(f, declared.Value)+"\n")
	}
	l.emitResult(f)
	body := l.literal.Body
	f.replace(l.call.Pos(), body.Lbrace+1, l.head(f)+strings.TrimSuffix("\n"+f.comments(l.call.Pos(), body.Lbrace), "\n"))
	f.replace(body.End(), l.call.End(), ")")
	if comments := f.comments(body.End(), l.call.End()); comments != "" {
		f.insert(body.Rbrace, comments)
	}
	first, last := l.write.statements[0], l.write.statements[len(l.write.statements)-1]
	f.replace(first.Pos(), last.End(), f.comments(first.Pos(), last.End())+"return nil")
	for _, statement := range l.dropped {
		switch {
		case first.Pos() <= statement.Pos() && statement.End() <= last.End():
		case statement == l.read.statements[0] && l.redeclare != nil:
			f.replaceStatement(statement, "var "+l.redeclare.Name()+" error")
		case statement == l.selfCopy && l.original != nil:
			f.replaceStatement(statement, l.original.Name()+" := "+l.object.Name()+".DeepCopy()")
		default:
			f.replaceStatement(statement, "")
		}
	}
	for _, skip := range l.skips {
		f.replace(skip.Results[0].Pos(), skip.Results[0].End(), f.qualify(code.Kretry, "kretry", skip)+"ErrSkip")
	}
	if !l.inPlace && l.isValue() {
		l.emitPointerUses(f)
	}
}

// head returns the new call up to the brace that opens the mutate.
func (l *plan) head(f *file) string {
	text := func(expr ast.Expr) string { return l.movedText(f, expr) }
	ctx, key, client := l.arguments()
	result := "error"
	if named := l.namedResult(); len(l.keptMentions(l.literal, named)) > 0 {
		result = "(" + named.Name() + " error)"
	}
	if l.inPlace {
		return fmt.Sprintf("%s%s(%s, %s, %s, func() %s {",
			f.qualify(code.RetryUtil, "retryutil", l.call), l.method(), text(ctx), l.clientPath(l.update.Method, text), text(l.update.Object), result)
	}
	kind := code.TypeName(l.object.Type())
	mutate := fmt.Sprintf("func(%s *%s%s) %s {", l.object.Name(), f.qualifyType(kind.Pkg(), l.call), kind.Name(), result)
	switch {
	case l.hasGeneratedMethod():
		return fmt.Sprintf("%s.%s(%s, %s, %s", text(client), l.target(), text(ctx), text(key), mutate)
	case l.get.Typed:
		return fmt.Sprintf("%s%s(%s, %s, %s, %s", f.qualify(code.Kretry, "kretry", l.call), l.method(), text(ctx), text(client), text(key), mutate)
	}
	adapter := f.qualify(code.Adapter, "ctrlretry", l.call)
	return fmt.Sprintf("%s%s(%s, %[1]sFor(%[4]s), %s, %s", adapter, l.method(), text(ctx), l.clientPath(l.update.Method, text), text(key), mutate)
}

// movedText returns expr's source, with the values of the variables that are
// declared in the literal in place of their names.
func (l *plan) movedText(f *file, expr ast.Expr) string {
	f.moved = append(f.moved, expr)
	var text strings.Builder
	from := expr.Pos()
	for ident := range code.All[*ast.Ident](expr) {
		if value := l.setupValue(l.Var(ident)); value != nil {
			inlined := l.movedText(f, value)
			if ident != expr && (code.Is[*ast.UnaryExpr](value) || code.Is[*ast.StarExpr](value) || code.Is[*ast.BinaryExpr](value)) {
				inlined = "(" + inlined + ")"
			}
			text.WriteString(f.text(from, ident.Pos()) + inlined)
			from = ident.End()
		}
	}
	return text.String() + f.text(from, expr.End())
}

// emitPointerUses adapts the uses of an object that was a struct and becomes a pointer.
func (l *plan) emitPointerUses(f *file) {
	for _, ident := range l.keptMentions(l.literal, l.object) {
		parent := l.Parent(ident)
		if address, ok := parent.(*ast.UnaryExpr); ok && address.Op == token.AND {
			f.replace(address.Pos(), ident.Pos(), "")
		} else if !code.Is[*ast.SelectorExpr](parent) {
			f.insert(ident.Pos(), "*")
		}
	}
}

// qualifyType is like qualify, with the usual alias for an API version: corev1 for core/v1.
func (f *file) qualifyType(pkg *types.Package, at ast.Node) string {
	if pkg == f.Pkg {
		return ""
	}
	alias := pkg.Name()
	if elements := strings.Split(pkg.Path(), "/"); len(elements) > 1 && alias == elements[len(elements)-1] && version.MatchString(alias) {
		alias = firstWord.FindString(elements[len(elements)-2]) + alias
	}
	return f.qualify(pkg.Path(), alias, at)
}
