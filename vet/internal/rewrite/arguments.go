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

// findSetup accepts declarations before the Get. Those that the new call's arguments
// need move in front of it, and those that only the requests used are dropped.
func (l *plan) findSetup() error {
	for _, statement := range slices.Backward(l.setup) {
		declared, ok := l.soleDeclaration(statement)
		if !ok || declared.Value != nil && !l.hasNoEffect(declared.Value) {
			return errors.New("it does other work before the Get")
		}
		switch v := l.Var(declared.Target); {
		case !l.keeps(statement):
		case code.Any(l.literal, func(ident *ast.Ident) bool { return l.Uses[ident] == v && l.moves(ident) }):
			if !l.isFreeInFront(v) {
				return errors.New("its " + v.Name() + " must be declared in front of the loop, where that name is taken")
			}
			l.moved, l.dropped = slices.Insert(l.moved, 0, statement), append(l.dropped, statement)
		case len(l.keptMentions(l.literal, v)) == 0:
			l.dropped = append(l.dropped, statement)
		case l.namesObject(statement) && (!l.outlivesLoop() || l.keyOwner(declared.Value) == nil):
			return errors.New("it uses the object before the Get, and mutate runs after it")
		}
	}
	return nil
}

// namesObject goes by name, since mutate's parameter hides any other variable of that name.
func (l *plan) namesObject(statement ast.Stmt) bool {
	return code.Any(statement, func(ident *ast.Ident) bool {
		return ident.Name == l.object.Name() || l.original != nil && ident.Name == l.original.Name()
	})
}

// arguments returns the context, the client and what names the object. They move in
// front of the mutate and are evaluated once.
func (l *plan) arguments() []ast.Expr {
	if l.outlivesLoop() {
		return []ast.Expr{l.get.Args[0], l.get.Method.X, l.get.Object}
	}
	return []ast.Expr{l.get.Args[0], l.get.Method.X, l.get.Args[1]}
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
	if ctx := l.get.Args[0]; !l.Same(ctx, l.update.Args[0]) && (!l.isEmptyContext(ctx) || !l.isEmptyContext(l.update.Args[0])) {
		return errors.New("it reads and writes with different contexts")
	}
	// retryutil reads through the writer's cache first, which an API reader may be there to avoid.
	if !l.sameClient() {
		return errors.New("it reads and writes through different clients")
	}
	if !l.get.Typed && !l.IsWholeClient(l.update) {
		return errors.New("its client is not a client.Client")
	}
	if slices.ContainsFunc(l.arguments(), func(arg ast.Expr) bool { return !l.canMove(arg) }) {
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
	if read != nil && write != nil && len(write.Args) == 1 && l.Var(l.metadataOwner(write.Args[0], "Namespace")) == l.object {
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

// canMove reports whether expr has one value, whenever and however often it is evaluated.
func (l *plan) canMove(expr ast.Expr) bool {
	assignments := code.Assignments(l.literal)
	for step := range code.All[*ast.IncDecStmt](l.literal) {
		assignments = append(assignments, code.Assignment{Node: step, Target: step.X})
	}
	return l.hasNoEffect(expr) && !code.Any(expr, func(part ast.Expr) bool {
		if v := l.Var(part); v != nil && !v.IsField() && (code.Within(v, l.literal) || !l.keeps(v)) {
			definition, ok := l.Definition(l.literal, v)
			return !ok || v == l.object || definition.Value == nil || !l.canMove(definition.Value) || !l.keepsIdentity(v)
		}
		isKey := code.Member(l.TypeOf(part), "Name") != nil && !code.IsObject(l.TypeOf(part))
		return slices.ContainsFunc(assignments, func(a code.Assignment) bool {
			field, isField := a.Target.(*ast.SelectorExpr)
			return l.Same(a.Target, part) || isKey && isField && l.Same(field.X, part)
		})
	})
}

func (l *plan) hasNoEffect(expr ast.Expr) bool {
	return !code.Any(expr, func(part ast.Expr) bool {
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
