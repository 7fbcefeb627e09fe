package rewrite

import (
	"errors"
	"go/ast"
	"go/token"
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
	if l.get.Typed || l.hoisted != "" {
		l.findSelfCopy()
	}
	if l.hoisted != "" {
		if l.hoisted = l.object.Name(); !l.isFreeInFront(l.object) {
			l.hoisted = l.FreeName(l.declaration, "latest", l.namesInFront()...)
		}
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

// findOwner decides whether the object stays where it is, becomes mutate's
// parameter, or is declared anew in front of the loop.
func (l *plan) findOwner() error {
	declaration := l.removableDeclaration(l.object)
	usedOutside := code.Any(l.declaration, func(ident *ast.Ident) bool { return l.Uses[ident] == l.object && !code.Within(ident, l.literal) })
	switch {
	case !l.get.Typed && !code.Within(l.object, l.literal) && l.isKeyOfObject(l.get.Args[1]):
		l.dropKey()
		return nil
	case l.keeps(l.object) && (declaration == nil || usedOutside):
		return errors.New("it reads into an object from elsewhere, and is not a controller-runtime Get with that object's own key")
	case !l.canSpellKind():
		return errors.New("the object's Go type does not tell its kind")
	case declaration != nil:
		l.dropped = append(l.dropped, declaration)
	}
	if !l.get.Typed {
		l.hoisted = l.object.Name()
	}
	return nil
}

func (l *plan) canSpellKind() bool {
	kind, ok := code.Pointee(l.object.Type()).(*types.Named)
	if !ok || kind.TypeParams() != nil || !kind.Obj().Exported() && kind.Obj().Pkg() != l.Pkg || kind.Obj().Name() == "PartialObjectMetadata" {
		return false
	}
	_, path, _ := types.LookupFieldOrMethod(kind, true, nil, "ObjectMeta")
	return len(path) == 1
}

// isFreeInFront reports whether v can be declared in front of the loop, and neither
// hide another name nor clash with one.
func (l *plan) isFreeInFront(v *types.Var) bool {
	_, outer := l.Scopes[l.literal.Type].Parent().LookupParent(v.Name(), token.NoPos)
	return (outer == nil || outer == v) && !slices.Contains(l.namesInFront(), v.Name())
}

// namesInFront lists what earlier plans declare in the same function.
func (l *plan) namesInFront() []string {
	var names []string
	for _, other := range l.plans {
		if other != l && other.declaration == l.declaration {
			names = append(names, other.hoisted)
			for _, statement := range other.moved {
				names = append(names, l.Print(code.Assignments(statement)[0].Target))
			}
		}
	}
	return names
}

// outlivesLoop reports whether retryutil is given the very object that the loop read into.
func (l *plan) outlivesLoop() bool { return !l.get.Typed && l.hoisted == "" }

// dropKey removes an outer key that only dropped Gets used, since retryutil needs none.
func (l *plan) dropKey() {
	key := l.Var(l.get.Args[1])
	if declaration := l.removableDeclaration(key); declaration != nil && !code.Within(key, l.literal) && !l.isStillRead(l.declaration, key) {
		l.dropped = append(l.dropped, declaration)
	}
}

// removableDeclaration returns the statement that declares v and does nothing else, or nil.
func (l *plan) removableDeclaration(v *types.Var) ast.Stmt {
	for statement := range code.All[ast.Stmt](l.declaration) {
		declared, ok := l.soleDeclaration(statement)
		if !ok || l.Var(declared.Target) != v || l.Statement(statement) != statement {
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
	return !isStruct && !code.Is[*ast.CompositeLit](code.Bare(value)) && !l.IsCallTo(value, "", "new") && l.Original(value) == code.Bare(value)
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

// isValue reports whether the object is a struct rather than a pointer.
func (l *plan) isValue() bool {
	_, isStruct := l.object.Type().Underlying().(*types.Struct)
	return isStruct
}
