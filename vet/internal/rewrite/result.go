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
	if slices.ContainsFunc(l.Comparisons(l.declaration, l.resultTarget()), l.mayRunLater) {
		return errors.New("its error is compared or type-asserted afterwards, and retry-gen wraps errors")
	}
	// A goto may not jump over the declarations that a rewrite adds.
	if code.Any(l.declaration, func(branch *ast.BranchStmt) bool { return branch.Tok == token.GOTO }) {
		return errors.New("its function has a goto")
	}
	statement := l.Parent(l.call)
	// With defer or go, the new call's arguments would be evaluated too early.
	if l.inPlace && !l.read.ignoresNotFound && !code.Is[*ast.DeferStmt](statement) && !code.Is[*ast.GoStmt](statement) {
		return nil
	}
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

// resultTarget returns the variable that gets the loop's error, or nil. For a loop
// that is returned it is the function's result, which a deferred call can read.
func (l *plan) resultTarget() *types.Var {
	if !code.Is[*ast.ReturnStmt](l.Parent(l.call)) {
		return l.ErrorTarget(l.call)
	}
	results := l.Enclosing(l.call).Signature.Results()
	return results.At(results.Len() - 1)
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
