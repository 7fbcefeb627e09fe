package rewrite

import (
	"errors"
	"go/ast"
	"go/types"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// findObject finds the variable that is read, edited and written.
func (l *plan) findObject() error {
	fetched := l.get.Object
	if l.get.Typed {
		fetched = code.AssignmentsOf(l.Parent(l.get.CallExpr))[0].Target
	}
	if l.object, _ = l.Named(code.Bare(fetched)).(*types.Var); l.object == nil || l.object.IsField() && (!l.Same(fetched, l.update.Object) || !l.canMove(fetched)) {
		return errors.New("it does not read into a plain variable")
	}
	if err := l.findOwner(); err != nil {
		return err
	}
	if !l.inPlace {
		l.findSelfCopy()
	}
	if l.Named(code.Bare(l.update.Object)) != types.Object(l.object) || !types.Identical(code.Pointee(l.TypeOf(l.update.Object)), code.Pointee(l.object.Type())) {
		return errors.New("it writes another object than it reads")
	}
	if results := code.AssignmentsOf(l.Parent(l.update.CallExpr)); len(results) == 2 {
		if target := results[0].Target; types.ExprString(target) != "_" && l.Var(target) != l.object {
			return errors.New("it keeps the result of the write")
		}
	}
	return nil
}

// findOwner decides whether the object can become mutate's parameter, or must stay outside.
func (l *plan) findOwner() error {
	declaration := l.removableDeclaration(l.object)
	usedOutside := code.Any(l.declaration, func(ident *ast.Ident) bool { return l.Uses[ident] == l.object && !code.Within(ident, l.literal) })
	ownKey := !l.get.Typed && l.isKeyOfObject(l.get.Args[1])
	switch kind := code.TypeName(l.object.Type()); {
	case ownKey && !code.Within(l.object, l.literal):
		l.inPlace = true
		l.dropKey()
	case ownKey && l.canHoist(declaration):
		l.inPlace, l.hoisted, l.dropped = true, declaration, append(l.dropped, declaration)
		l.dropKey()
	case l.keepsDeclarationOf(l.object) && (declaration == nil || usedOutside):
		return errors.New("it reads into an object from elsewhere, and is not a controller-runtime Get with that object's own key")
	case kind == nil || types.IsInterface(l.object.Type()) || !kind.Exported() && kind.Pkg() != l.Pkg ||
		kind.Name() == "Unstructured" || kind.Name() == "PartialObjectMetadata" || kind.Type().(*types.Named).TypeParams() != nil:
		return errors.New("the object's Go type does not tell its kind")
	case declaration != nil:
		l.dropped = append(l.dropped, declaration)
	}
	return nil
}

// canHoist reports whether the object's declaration can move in front of the
// statement that holds the loop, and hide no other name there.
func (l *plan) canHoist(declaration ast.Stmt) bool {
	if declaration == nil {
		return false
	}
	declared, _ := l.soleDeclaration(declaration)
	return declared.Value != nil && l.canMove(declared.Value) && l.runsFirst(l.call) &&
		!code.Any(l.declaration, func(ident *ast.Ident) bool { return ident.Name == l.object.Name() && l.ObjectOf(ident) != l.object })
}

// dropKey removes an outer key that only dropped Gets used, since retryutil needs none.
func (l *plan) dropKey() {
	key := l.Var(l.get.Args[1])
	if declaration := l.removableDeclaration(key); declaration != nil && !code.Within(key, l.literal) && !l.isStillRead(l.declaration, key) {
		l.dropped = append(l.dropped, declaration)
	}
}

func (l *plan) keepsDeclarationOf(v *types.Var) bool {
	return !slices.ContainsFunc(l.dropped, func(statement ast.Stmt) bool { return code.Within(v, statement) })
}

// removableDeclaration returns the statement that declares v and does nothing else, or nil.
func (l *plan) removableDeclaration(v *types.Var) ast.Stmt {
	for statement := range code.All[ast.Stmt](l.declaration) {
		declared, ok := l.soleDeclaration(statement)
		if !ok || l.Var(declared.Target) != v || statementsIn(l.Parent(statement)) == nil {
			continue
		}
		if value := declared.Value; value == nil || l.hasNoEffect(value) && !l.pointsElsewhere(value) {
			return statement
		}
	}
	return nil
}

// pointsElsewhere reports whether value refers to an object that has another
// name too, under which the Get's result can be seen.
func (l *plan) pointsElsewhere(value ast.Expr) bool {
	_, isStruct := l.TypeOf(value).Underlying().(*types.Struct)
	return !isStruct && !code.Is[*ast.CompositeLit](code.Bare(value)) && l.CallTo(value, "", "new") == nil && l.Original(value) == code.Bare(value)
}

// soleDeclaration takes apart "x := value" and "var x T".
func (l *plan) soleDeclaration(statement ast.Stmt) (code.Assignment, bool) {
	if !code.Is[*ast.AssignStmt](statement) && !code.Is[*ast.DeclStmt](statement) {
		return code.Assignment{}, false
	}
	assignments := code.Assignments(statement)
	if len(assignments) != 1 || l.Var(assignments[0].Target) == nil {
		return code.Assignment{}, false
	}
	return assignments[0], code.Within(l.Var(assignments[0].Target), statement)
}

func isEmptyLiteral(expr ast.Expr) bool {
	literal, ok := expr.(*ast.CompositeLit)
	return ok && len(literal.Elts) == 0
}

// findSelfCopy looks for a deep copy straight after the Get, which mutate's
// parameter is already.
func (l *plan) findSelfCopy() {
	following := l.restOfBlock(l.read.statements[len(l.read.statements)-1])[1:]
	if len(following) == 0 {
		return
	}
	copied := code.AssignmentsOf(following[0])
	if len(copied) != 1 || l.CalleeName(copied[0].Value) != "DeepCopy" || l.Var(l.Receiver(copied[0].Value)) != l.object || l.isValue() {
		return
	}
	if target := l.Var(copied[0].Target); target == l.Var(l.update.Object) && target != nil && (target == l.object || code.Within(target, following[0])) {
		l.selfCopy, l.dropped = following[0], append(l.dropped, following[0])
		if target != l.object && len(l.keptMentions(l.literal, l.object)) > 0 {
			l.original = l.object
		}
		l.object = target
	}
}

// isValue reports whether the object is a struct, where mutate's parameter is a pointer.
func (l *plan) isValue() bool {
	_, isStruct := l.object.Type().Underlying().(*types.Struct)
	return isStruct
}
