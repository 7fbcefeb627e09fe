package rewrite

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// isKeyOfObject reports whether key certainly names the object that is in the
// outer variable when the loop starts, because retryutil takes the key from there.
func (l *plan) isKeyOfObject(key ast.Expr) bool {
	if owner := l.keyOwner(key); owner != nil && l.Same(owner, code.Bare(l.get.Object)) {
		return true
	}
	// Any method could put another object in a field.
	if l.object.IsField() || !l.keepsIdentity(l.object) || code.Any(l.declaration, func(call *ast.CallExpr) bool {
		get := l.Request(call)
		return get.Is("Get") && l.RootVar(get.Object) == l.object && !l.Same(get.Args[1], key) && l.Var(l.keyOwner(get.Args[1])) != l.object
	}) {
		return false
	}
	return l.keepsIdentity(l.RootVar(key)) && !code.Any(key, func(*ast.IndexExpr) bool { return true }) &&
		(l.Var(l.keyOwner(l.Resolve(l.declaration, key))) == l.object || l.wasReadWith(key))
}

// keepsIdentity reports whether v, an object or a key, names one object throughout the function.
func (l *plan) keepsIdentity(v *types.Var) bool {
	return v != nil && !slices.ContainsFunc(l.Changes(l.declaration, v), func(use code.Use) bool {
		return use.Effect == code.Rebinds || use.SetsIdentity() || use.Effect == code.Edits && !code.IsObject(v.Type())
	})
}

// keyOwner returns x for ObjectKeyFromObject(x), and for a key made of x's name
// and namespace. It returns nil for any other key.
func (l *plan) keyOwner(key ast.Expr) ast.Expr {
	if call, ok := key.(*ast.CallExpr); ok && l.IsCallTo(call, code.Client, "ObjectKeyFromObject") {
		return code.Bare(call.Args[0])
	}
	literal, ok := key.(*ast.CompositeLit)
	if !ok {
		return nil
	}
	var owner ast.Expr
	for _, element := range literal.Elts {
		field, ok := element.(*ast.KeyValueExpr)
		if !ok {
			return nil
		}
		holder := l.metadataOwner(field.Value, l.Print(field.Key))
		if holder == nil || owner != nil && !l.Same(owner, holder) {
			return nil
		}
		owner = holder
	}
	return owner
}

// metadataOwner returns x if expr reads that field of x's metadata, and otherwise nil.
func (l *plan) metadataOwner(expr ast.Expr, field string) ast.Expr {
	var owner ast.Expr
	if selector, ok := expr.(*ast.SelectorExpr); ok && code.From(l.Named(expr), code.MetaV1, field) {
		owner = selector.X
	} else if l.IsCallTo(expr, code.MetaV1, "Get"+field) {
		owner = l.Receiver(expr)
	}
	if selector, ok := owner.(*ast.SelectorExpr); ok && selector.Sel.Name == "ObjectMeta" {
		return selector.X
	}
	return owner
}

// wasReadWith reports whether every way to the loop passes a successful Get of
// key into the object, as at the top of a Reconcile.
func (l *plan) wasReadWith(key ast.Expr) bool {
	function := l.Enclosing(l.call)
	if function == nil {
		return false
	}
	for _, earlier := range l.Requests(function.Body) {
		if earlier.Verb != "Get" || earlier.End() > l.call.Pos() || !l.Same(earlier.Args[1], key) || l.Var(code.Bare(earlier.Object)) != l.object {
			continue
		}
		statement, err := l.statementOf(earlier)
		rest := l.restOfBlock(statement)
		if !code.Is[*ast.IfStmt](statement) && len(rest) > 1 {
			statement = rest[1]
		}
		if test, ok := statement.(*ast.IfStmt); ok && code.Within(l.call, l.Parent(test)) && l.call.Pos() > test.End() && l.returnsOnError(test, err) {
			return true
		}
	}
	return false
}

func (l *plan) returnsOnError(test *ast.IfStmt, err *types.Var) bool {
	condition, ok := test.Cond.(*ast.BinaryExpr)
	body := test.Body.List
	return ok && err != nil && l.Var(l.NilTested(condition)) == err && condition.Op == token.NEQ && len(body) > 0 && code.Is[*ast.ReturnStmt](body[len(body)-1])
}
