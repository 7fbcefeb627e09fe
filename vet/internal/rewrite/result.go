package rewrite

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// checkResult makes sure that the statement around the loop can take what the new call returns.
func (l *plan) checkResult() error {
	if len(l.ErrorComparisons(l.call)) > 0 {
		return errors.New("its error is compared or type-asserted afterwards, and retry-gen wraps errors")
	}
	if l.inPlace && !l.read.ignoresNotFound {
		return nil
	}
	statement := l.Parent(l.call)
	inBlock := statementsIn(l.Parent(statement)) != nil
	switch statement := statement.(type) {
	case *ast.ReturnStmt:
		// The other results will be evaluated after the call.
		others := statement.Results[:len(statement.Results)-1]
		if inBlock && !slices.ContainsFunc(others, func(result ast.Expr) bool {
			return l.Types[result].Value == nil && !l.IsNil(result) && !isEmptyLiteral(result)
		}) {
			return nil
		}
	case *ast.AssignStmt:
		if len(statement.Lhs) == 1 && (!l.read.ignoresNotFound || l.ErrorTarget(l.call) != nil && (inBlock || l.errorTest() != nil)) {
			return nil
		}
	}
	return errors.New("its result is not simply assigned or returned")
}

// errorTest returns the condition of "if err := loop; err != nil {}", or nil.
func (l *plan) errorTest() ast.Expr {
	assignment := l.Parent(l.call).(*ast.AssignStmt)
	test, ok := l.Parent(assignment).(*ast.IfStmt)
	if !ok || assignment.Tok != token.DEFINE || test.Else != nil {
		return nil
	}
	if tested, equal := l.NilTest(test.Cond); l.Var(tested) != l.ErrorTarget(l.call) || equal {
		return nil
	}
	return test.Cond
}

// emitResult adapts the statement around the loop to a call that may return an
// object too, and that leaves a missing object to its caller.
func (l *plan) emitResult(f *file) {
	if l.inPlace && !l.read.ignoresNotFound {
		return
	}
	discard := "_, "
	if l.inPlace {
		discard = ""
	}
	isGone := func(err string) string { return f.qualify(code.Kretry, "kretry", l.call) + "IsGone(" + err + ")" }
	clearGone := func(err string) string {
		if !l.read.ignoresNotFound {
			return ""
		}
		return "\nif " + isGone(err) + " {\n" + err + " = nil\n}"
	}
	switch statement := l.Parent(l.call).(type) {
	case *ast.ReturnStmt:
		err, assign := l.resultVariable()
		f.replace(statement.Pos(), l.call.Pos(), discard+err+assign)
		f.insert(statement.End(), clearGone(err)+"\n"+f.text(statement.Pos(), l.call.Pos())+err)
	case *ast.AssignStmt:
		err := types.ExprString(statement.Lhs[0])
		f.insert(statement.Pos(), discard)
		if test := l.errorTest(); test != nil && l.read.ignoresNotFound {
			f.insert(test.End(), " && !"+isGone(err))
		} else {
			f.insert(statement.End(), clearGone(err))
		}
	}
}

// resultVariable chooses the variable through which the call's error is returned.
// An err that is there already is used only if no deferred call could notice.
func (l *plan) resultVariable() (name, assign string) {
	scope := l.Scopes[l.literal.Type].Parent()
	switch existing, _ := scope.Lookup("err").(*types.Var); {
	case scope.Lookup("err") == nil:
		return "err", " := "
	case existing != nil && code.IsError(existing.Type()) && !l.isReadLater(existing) && l.keepsDeclarationOf(existing):
		return "err", " = "
	}
	name = "updateErr"
	for n := 2; scope.Lookup(name) != nil; n++ {
		name = "updateErr" + strconv.Itoa(n)
	}
	return name, " := "
}
