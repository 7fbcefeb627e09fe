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
	if l.object.IsField() || !l.keepsIdentity(l.object) {
		return false
	}
	if l.wasReadWith(key) {
		return true
	}
	// since is where the key and the object begin to depend on each other.
	since, spelled := l.call.Pos(), key
	if definition, ok := l.Definition(l.declaration, l.Var(key)); ok && definition.Value != nil && l.keepsIdentity(l.Var(key)) {
		since, spelled = definition.Node.Pos(), definition.Value
	}
	owner := l.keyOwner(spelled)
	if owner == nil || !l.isFixed(owner) {
		return false
	}
	if l.Var(owner) != l.object {
		definition, ok := l.Definition(l.declaration, l.object)
		if !ok || definition.Value == nil || !l.Same(l.Original(definition.Value), owner) {
			return false
		}
		since = min(since, definition.Node.Pos())
	}
	return !l.readsAnother(since, key, l.object) && !l.readsAnother(since, key, l.RootVar(owner))
}

// readsAnother reports whether, between since and the loop, a Get may fill v with
// another object than key names.
func (l *plan) readsAnother(since token.Pos, key ast.Expr, v *types.Var) bool {
	return code.Any(l.declaration, func(call *ast.CallExpr) bool {
		get := l.Request(call)
		return get != nil && get.Verb == "Get" && since < get.Pos() && get.Pos() < l.call.Pos() && l.survives(call) &&
			l.RootVar(get.Object) == v && !l.Same(get.Args[1], key) && l.RootVar(l.keyOwner(get.Args[1])) != v
	})
}

// isFixed reports whether expr, a key or an object, is in a variable that keeps its
// identity, under indexes that do not change.
func (l *plan) isFixed(expr ast.Expr) bool {
	return l.keepsIdentity(l.RootVar(expr)) && !code.Any(expr, func(element *ast.IndexExpr) bool {
		return l.Types[element.Index].Value == nil && !l.keepsIdentity(l.Var(element.Index))
	})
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
	if call := l.CallTo(key, code.Client, "ObjectKeyFromObject"); call != nil {
		return code.Bare(call.Args[0])
	}
	literal, ok := key.(*ast.CompositeLit)
	if !ok {
		return nil
	}
	var owner ast.Expr
	named := false
	for _, element := range literal.Elts {
		field, ok := element.(*ast.KeyValueExpr)
		if !ok {
			return nil
		}
		fieldName := types.ExprString(field.Key)
		holder := l.metadataOwner(field.Value, fieldName)
		if holder == nil || owner != nil && !l.Same(owner, holder) {
			return nil
		}
		owner, named = holder, named || fieldName == "Name"
	}
	if !named {
		return nil
	}
	return owner
}

// metadataOwner returns x if expr reads that field of x's metadata, and otherwise nil.
func (l *plan) metadataOwner(expr ast.Expr, field string) ast.Expr {
	var owner ast.Expr
	if selector, ok := expr.(*ast.SelectorExpr); ok && code.From(l.Named(expr), code.MetaV1, field) {
		owner = selector.X
	} else if l.CallTo(expr, code.MetaV1, "Get"+field) != nil {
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
		if earlier.Verb != "Get" || earlier.End() > l.call.Pos() || !l.Same(earlier.Args[1], key) || !l.isFixed(key) ||
			l.Var(code.Bare(earlier.Object)) != l.object || l.readsAnother(earlier.Pos(), key, l.object) {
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
	tested, equal := l.NilTest(test.Cond)
	body := test.Body.List
	return err != nil && l.Var(tested) == err && !equal && len(body) > 0 && code.Is[*ast.ReturnStmt](body[len(body)-1])
}
