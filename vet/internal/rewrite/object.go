package rewrite

import (
	"errors"
	"go/ast"
	"go/types"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// findObject finds the variable that is read, edited and written. It stays where
// it is, becomes mutate's parameter, or is declared anew in front of the loop.
func (l *plan) findObject() error {
	fetched := l.get.Object
	if l.get.Typed {
		fetched = code.AssignmentsOf(l.Parent(l.get.CallExpr))[0].Target
	}
	l.object, _ = l.Named(code.Bare(fetched)).(*types.Var)
	switch {
	case l.object == nil || l.object.IsField() && !l.Same(fetched, l.update.Object):
		return errors.New("it does not read into a plain variable")
	case !l.get.Typed && !code.Within(l.object, l.literal) && l.isKeyOfObject(l.get.Args[1]):
		l.front = []ast.Node{l.get.Args[0], l.get.Method.X, fetched}
	case l.keeps(l.object) && !l.dropObject():
		return errors.New("it reads into an object from elsewhere, and is not a controller-runtime Get with that object's own key")
	case !l.canSpellKind():
		return errors.New("the object's Go type does not tell its kind")
	default:
		l.front = []ast.Node{l.get.Args[0], l.get.Method.X, l.get.Args[1]}
		l.redeclareObject()
	}
	if l.Named(code.Bare(l.update.Object)) != types.Object(l.object) || !types.Identical(code.Pointee(l.TypeOf(l.update.Object)), code.Pointee(l.object.Type())) {
		return errors.New("it writes another object than it reads")
	}
	if results := code.AssignmentsOf(l.Parent(l.update.CallExpr)); len(results) == 2 && l.Print(results[0].Target) != "_" && l.Var(results[0].Target) != l.object {
		return errors.New("it keeps the result of the write")
	}
	return nil
}

// dropObject drops the object's declaration, unless code outside the loop can see
// the Get's result, in that variable or under another name.
func (l *plan) dropObject() bool {
	if l.object.Kind() != types.LocalVar || len(l.AllUses(l.declaration, l.object)) > len(l.AllUses(l.literal, l.object)) {
		return false
	}
	statement := l.DeclaringStatement(l.object)
	l.dropped = append(l.dropped, statement)
	return l.onlyDeclares(statement) && l.isNewObject(code.Bare(code.Assignments(statement)[0].Value))
}

func (l *plan) isNewObject(value ast.Expr) bool {
	return value == nil || l.isValue() || code.Is[*ast.CompositeLit](value) || l.IsCallTo(value, "", "new") || l.Original(value) != value
}

// redeclareObject names the object in the new code. A deep copy that follows the Get
// and is written becomes the object, and what was read becomes the copy.
func (l *plan) redeclareObject() {
	fetched, written := l.object, l.Var(l.update.Object)
	copied := code.AssignmentsOf(l.edit[0])
	if len(copied) == 1 && written != nil && l.Var(copied[0].Target) == written && (written == fetched || code.Within(written, l.edit[0])) &&
		l.CalleeName(copied[0].Value) == "DeepCopy" && l.Var(l.Receiver(copied[0].Value)) == fetched && !l.isValue() {
		l.dropped = append(l.dropped, l.edit[0])
		if written != fetched {
			l.object, l.original = written, fetched
		}
	}
	if l.name = l.object.Name(); !l.get.Typed && !l.claimName(l.object) {
		l.name = l.FreeName(l.declaration, "latest", l.names...)
		l.names = append(l.names, l.name)
	}
}

func (l *plan) canSpellKind() bool {
	kind, ok := code.Pointee(l.object.Type()).(*types.Named)
	if !ok || kind.TypeParams() != nil || !kind.Obj().Exported() && kind.Obj().Pkg() != l.Pkg || kind.Obj().Name() == "PartialObjectMetadata" {
		return false
	}
	_, path, _ := types.LookupFieldOrMethod(kind, true, nil, "ObjectMeta")
	return len(path) == 1
}

// isValue reports whether the object is a struct rather than a pointer.
func (l *plan) isValue() bool {
	_, isStruct := l.object.Type().Underlying().(*types.Struct)
	return isStruct
}
