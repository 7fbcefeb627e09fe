package rewrite

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

// checkSetup accepts only plain declarations before the Get. Those that stay will run
// after it, so they may take no more from the object than its key.
func (l *plan) checkSetup() error {
	for _, statement := range l.setup {
		if !l.onlyDeclares(statement) {
			return errors.New("it does other work before the Get")
		}
		// This goes by name, since the new declaration hides any other variable of that name.
		usesObject := l.usesDropped(statement) || code.Any(statement, func(ident *ast.Ident) bool { return ident.Name == l.object.Name() })
		if usesObject && l.keeps(statement) && (l.name != "" || !l.isSpelledFromObject(code.Assignments(statement)[0].Value)) {
			return errors.New("it uses the object before the Get, and mutate runs after it")
		}
	}
	return nil
}

func (l *plan) checkArguments() error {
	for _, request := range []*sites.Request{l.get, l.update} {
		signature := l.TypeOf(request.Fun).(*types.Signature)
		switch {
		case !code.IsContext(signature.Params().At(0).Type()), request.Typed && !l.fitsKretry(request):
			return errors.New("its client is not a typed or controller-runtime client")
		case request.Typed && !isEmptyLiteral(request.Args[2]), !request.Typed && len(request.Args) >= signature.Params().Len():
			return errors.New("it passes options to a request")
		}
	}
	switch ctx := l.get.Args[0]; {
	case !l.Same(ctx, l.update.Args[0]) && (!l.isEmptyContext(ctx) || !l.isEmptyContext(l.update.Args[0])):
		return errors.New("it reads and writes with different contexts")
	case !l.sameClient():
		// retryutil reads through the writer's cache first, which an API reader may be there to avoid.
		return errors.New("it reads and writes through different clients")
	case !l.get.Typed && !l.IsWholeClient(l.update):
		return errors.New("its client is not a client.Client")
	case slices.ContainsFunc(l.front, l.mayDiffer):
		return errors.New("its client, context or key may differ from one attempt to the next")
	}
	return nil
}

func (l *plan) sameClient() bool {
	reader, writer := l.get.Method.X, l.update.Method.X
	if !l.get.Typed {
		return l.RootVar(reader) == l.RootVar(writer) && l.ClientPath(l.get) == l.ClientPath(l.update)
	}
	// Pods(pod.Namespace), with the pod that was just read, is the client that read it.
	read, _ := reader.(*ast.CallExpr)
	write, _ := writer.(*ast.CallExpr)
	if read != nil && write != nil && len(write.Args) == 1 && l.readsMetadata(write.Args[0], l.update.Object, "Namespace") {
		return l.Same(read.Fun, write.Fun)
	}
	return l.Same(reader, writer)
}

// fitsKretry reports whether a typed client's method is as kretry.Updater declares it.
func (l *plan) fitsKretry(request *sites.Request) bool {
	signature, second := l.TypeOf(request.Fun).(*types.Signature), l.object.Type()
	if request == l.get {
		second = types.Typ[types.String]
	}
	return types.NewMethodSet(l.TypeOf(request.Method.X)).Lookup(nil, request.Method.Sel.Name) != nil && !l.isValue() &&
		!signature.Variadic() && signature.Params().Len() == 3 && types.Identical(signature.Params().At(1).Type(), second) &&
		signature.Results().Len() == 2 && types.Identical(signature.Results().At(0).Type(), l.object.Type())
}

func (l *plan) isEmptyContext(expr ast.Expr) bool {
	return l.IsCallTo(expr, "context", "TODO", "Background")
}

// mayDiffer reports whether it matters that node is evaluated once, in front of the loop.
func (l *plan) mayDiffer(node ast.Node) bool {
	return !l.hasNoEffect(node) || l.changesKey(l.literal, node) || l.usesDropped(node)
}

// usesDropped reports whether node needs a variable whose declaration goes, as the object's may.
func (l *plan) usesDropped(node ast.Node) bool {
	return code.Any(node, func(ident *ast.Ident) bool { return l.Var(ident) != nil && !l.survives(l.Var(ident)) })
}

func (l *plan) hasNoEffect(node ast.Node) bool {
	return !code.Any(node, func(part ast.Expr) bool {
		switch part := part.(type) {
		case *ast.UnaryExpr:
			return part.Op == token.ARROW
		case *ast.CallExpr:
			return !l.callHasNoEffect(part)
		}
		return code.Is[*ast.FuncLit](part)
	})
}

func (l *plan) callHasNoEffect(call *ast.CallExpr) bool {
	callee := l.Callee(call)
	isGetter := l.Receiver(call) != nil && code.ReachesServer(l.TypeOf(call))
	return isGetter || l.Original(call) != call || l.Types[call.Fun].IsType() || l.isEmptyContext(call) ||
		code.From(callee, "", "new", "make", "len") || code.From(callee, "fmt", "Sprintf") ||
		code.From(callee, code.Client, "ObjectKeyFromObject") || code.From(callee, code.MetaV1, "GetName", "GetNamespace")
}

func isEmptyLiteral(expr ast.Expr) bool {
	literal, ok := expr.(*ast.CompositeLit)
	return ok && len(literal.Elts) == 0
}
