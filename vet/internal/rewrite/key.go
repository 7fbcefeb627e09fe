package rewrite

import (
	"cmp"
	"go/ast"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/flow"
)

// isKeyOfObject reports whether key certainly names the object that is in the
// outer variable when the loop starts, because retryutil takes the key from there.
func (l *plan) isKeyOfObject(key ast.Expr) bool {
	if l.isSpelledFromObject(key) {
		return true
	}
	// Any method could put another object in a field, or another key in a list.
	inList := code.Any(key, func(*ast.IndexExpr) bool { return true })
	if l.object.IsField() || inList || l.RootVar(key) == nil || !l.hasNoEffect(key) || l.changesKey(l.declaration, l.get.Object) || l.changesKey(l.declaration, key) {
		return false
	}
	known := l.isSpelledFromObject(l.Resolve(l.declaration, key))
	for _, call := range code.All[*ast.CallExpr](l.declaration) {
		switch get := l.Request(call); {
		case !get.Is("Get") || l.RootVar(get.Object) != l.object:
		case l.Same(get.Args[1], key):
			known = known || l.Var(code.Bare(get.Object)) == l.object && l.succeedsBeforeLoop(call)
		case !l.isSpelledFromObject(get.Args[1]):
			return false
		}
	}
	return known
}

// changesKey reports whether root assigns a variable or a field that node mentions,
// or the name or namespace in one. Other fields do not matter to a key or a client.
func (l *plan) changesKey(root, node ast.Node) bool {
	return code.Any(node, func(ident *ast.Ident) bool {
		return slices.ContainsFunc(l.Changes(root, l.Var(ident)), func(use code.Use) bool {
			inKey := !code.IsObject(l.TypeOf(ident)) && (slices.Contains(use.Fields, "Name") || slices.Contains(use.Fields, "Namespace"))
			lent := use.Effect == code.MayEdit && code.From(code.TypeName(l.TypeOf(ident)), code.APITypes, "NamespacedName")
			return use.Effect == code.Rebinds || use.SetsIdentity() || lent || use.Effect == code.Edits && (use.Section() == "" || inKey)
		})
	})
}

// isSpelledFromObject reports whether key is ObjectKeyFromObject of the Get's object,
// or is made of its name and namespace.
func (l *plan) isSpelledFromObject(key ast.Expr) bool {
	switch key := key.(type) {
	case *ast.CallExpr:
		return l.IsCallTo(key, code.Client, "ObjectKeyFromObject") && l.Same(code.Bare(key.Args[0]), code.Bare(l.get.Object))
	case *ast.CompositeLit:
		return len(key.Elts) > 0 && !slices.ContainsFunc(key.Elts, func(element ast.Expr) bool {
			field, ok := element.(*ast.KeyValueExpr)
			return !ok || !l.readsMetadata(field.Value, code.Bare(l.get.Object), l.Print(field.Key))
		})
	}
	return false
}

// readsMetadata reports whether expr is that field of object's metadata.
func (l *plan) readsMetadata(expr, object ast.Expr, field string) bool {
	spellings := []string{"." + field, ".Get" + field + "()", ".ObjectMeta." + field, ".ObjectMeta.Get" + field + "()"}
	return l.RootVar(expr) == l.RootVar(object) && code.From(cmp.Or(l.Callee(expr), l.Named(expr)), code.MetaV1) &&
		slices.Contains(spellings, strings.TrimPrefix(l.Print(expr), l.Print(object)))
}

// succeedsBeforeLoop reports whether every way to the loop passes get, and only if
// that succeeds, as at the top of a Reconcile.
func (l *plan) succeedsBeforeLoop(get *ast.CallExpr) bool {
	if get.End() > l.call.Pos() || !l.runsFirst(get) || !code.Within(l.call, l.Parent(l.Statement(get))) {
		return false
	}
	returnsFirst := func(outcome flow.Value) bool {
		paths := flow.Paths(l.Package, l.call, get, outcome)
		return len(paths) > 0 && !slices.ContainsFunc(paths, func(path flow.Path) bool { return path.Repeats() || path.Return.End() > l.call.Pos() })
	}
	return returnsFirst(flow.Failure) && returnsFirst(flow.NotFound)
}
