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
	if l.object = l.Var(code.Bare(fetched)); l.object == nil {
		return errors.New("it does not read into a plain variable")
	}
	if err := l.findOwner(); err != nil {
		return err
	}
	if !l.inPlace {
		l.findSelfCopy()
	}
	if l.Var(code.Bare(l.update.Object)) != l.object || !types.Identical(code.Pointee(l.TypeOf(l.update.Object)), code.Pointee(l.object.Type())) {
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
	declaration := l.blankDeclaration(l.object)
	usedOutside := code.Any(l.declaration, func(ident *ast.Ident) bool { return l.Uses[ident] == l.object && !code.Within(ident, l.literal) })
	kind := code.TypeName(l.object.Type())
	switch {
	case !l.keepsDeclarationOf(l.object), declaration != nil && !usedOutside:
		if kind == nil || types.IsInterface(l.object.Type()) || !kind.Exported() && kind.Pkg() != l.Pkg ||
			kind.Name() == "Unstructured" || kind.Name() == "PartialObjectMetadata" {
			return errors.New("the object's Go type does not tell its kind")
		}
		if declaration != nil {
			l.dropped = append(l.dropped, declaration)
		}
	case code.Within(l.object, l.literal):
		return errors.New("it reads into an object that is not empty")
	case l.get.Typed:
		return errors.New("it reads into a variable that is used outside the loop")
	case !l.isKeyOfObject(l.get.Args[1]):
		return errors.New("it reads into a variable that is used outside the loop, with a key that may be another object's")
	default:
		l.inPlace = true
	}
	return nil
}

func (l *plan) keepsDeclarationOf(v *types.Var) bool {
	return !slices.ContainsFunc(l.dropped, func(statement ast.Stmt) bool { return code.Within(v, statement) })
}

// blankDeclaration returns the statement that declares v alone, as nil or an empty object.
func (l *plan) blankDeclaration(v *types.Var) ast.Stmt {
	for statement := range code.All[ast.Stmt](l.declaration) {
		declared, ok := l.soleDeclaration(statement)
		if !ok || l.Var(declared.Target) != v || statementsIn(l.Parent(statement)) == nil {
			continue
		}
		if declared.Value == nil || isEmptyLiteral(code.Bare(declared.Value)) || l.CallTo(declared.Value, "", "new") != nil && l.Types[declared.Value.(*ast.CallExpr).Args[0]].IsType() {
			return statement
		}
	}
	return nil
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
