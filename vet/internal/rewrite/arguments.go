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

// findSetup accepts declarations before the Get, and drops those that only the requests used.
func (l *plan) findSetup() error {
	for _, statement := range slices.Backward(l.setup) {
		declared, ok := l.soleDeclaration(statement)
		if !ok || declared.Value != nil && !l.hasNoEffect(declared.Value) {
			return errors.New("it does other work before the Get")
		}
		if !l.keeps(statement) {
			continue
		}
		if len(l.keptMentions(l.literal, l.Var(declared.Target))) == 0 {
			l.dropped = append(l.dropped, statement)
		} else if l.namesObject(statement) && (!l.inPlace || l.keyOwner(declared.Value) == nil) {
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

// arguments returns the context, the key or name, and the client, which move in
// front of the mutate and are evaluated once.
func (l *plan) arguments() (ctx, key, client ast.Expr) {
	if l.get.Typed {
		return l.get.Args[0], l.get.Args[1], l.get.Method.X
	}
	return l.get.Args[0], l.get.Args[1], l.update.Method.X
}

func (l *plan) checkArguments() error {
	for _, request := range []*sites.Request{l.get, l.update} {
		signature := l.TypeOf(request.Fun).(*types.Signature)
		switch {
		case !code.From(code.TypeName(signature.Params().At(0).Type()), "context", "Context"), request.Typed && !l.fitsKretry(request):
			return errors.New("its client is not a typed or controller-runtime client")
		case request.Typed && !isEmptyLiteral(request.Args[2]), !request.Typed && len(request.Args) >= signature.Params().Len():
			return errors.New("it passes options to a request")
		}
	}
	ctx, key, client := l.arguments()
	if !l.Same(ctx, l.update.Args[0]) && (!l.isEmptyContext(ctx) || !l.isEmptyContext(l.update.Args[0])) {
		return errors.New("it reads and writes with different contexts")
	}
	// retryutil reads through the writer's cache first, which the API reader may be there to avoid.
	if !l.sameClient() && (l.inPlace || !l.readsThroughManager()) {
		return errors.New("it reads and writes through different clients")
	}
	if !l.get.Typed && !l.isWholeClient() {
		return errors.New("its client is not a client.Client")
	}
	if !l.canMove(ctx) || !l.inPlace && !l.canMove(key) || !l.canMove(client) {
		return errors.New("its client, context or key may differ from one attempt to the next")
	}
	return nil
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
	return l.CallTo(expr, "context", "TODO", "Background") != nil
}

// canMove reports whether expr has one value, whenever and however often it is evaluated.
func (l *plan) canMove(expr ast.Expr) bool {
	assignments := code.Assignments(l.literal)
	for step := range code.All[*ast.IncDecStmt](l.literal) {
		assignments = append(assignments, code.Assignment{Node: step, Target: step.X})
	}
	return l.hasNoEffect(expr) && !code.Any(expr, func(part ast.Expr) bool {
		if v := l.Var(part); v != nil && !v.IsField() && (code.Within(v, l.literal) || !l.keepsDeclarationOf(v)) {
			value := l.setupValue(v)
			return value == nil || !l.canMove(value)
		}
		isKey := code.Member(l.TypeOf(part), "Name") != nil && !code.IsObject(l.TypeOf(part))
		return slices.ContainsFunc(assignments, func(a code.Assignment) bool {
			field, isField := a.Target.(*ast.SelectorExpr)
			return l.Same(a.Target, part) || isKey && isField && l.Same(field.X, part)
		})
	})
}

// setupValue returns the value of a variable that is declared before the Get
// and never changed, or nil.
func (l *plan) setupValue(v *types.Var) ast.Expr {
	definition, ok := l.Definition(l.literal, v)
	if !ok || v == l.object || definition.Node.End() > l.get.Pos() ||
		slices.ContainsFunc(l.Changes(l.literal, v), func(use code.Use) bool { return use.Effect == code.Edits && l.keeps(use.Node) }) {
		return nil
	}
	return definition.Value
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
