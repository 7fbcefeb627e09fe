package rewrite

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// checkResult makes sure that the statement around the loop can take what the new call returns.
func (l *plan) checkResult() error {
	if slices.ContainsFunc(l.Comparisons(l.declaration, l.resultTarget()), func(node ast.Node) bool { return !code.Within(node, l.literal) }) {
		return errors.New("its error is compared or type-asserted, and retry-gen wraps errors")
	}
	// A goto may not jump over the declarations that a rewrite adds.
	if code.Any(l.declaration, func(branch *ast.BranchStmt) bool { return branch.Tok == token.GOTO }) {
		return errors.New("its function has a goto")
	}
	fits := false
	switch statement := l.Parent(l.call).(type) {
	case *ast.ReturnStmt:
		// The other results will be evaluated after the call.
		fits = !slices.ContainsFunc(statement.Results[:len(statement.Results)-1], func(result ast.Expr) bool {
			return l.Types[result].Value == nil && !l.IsNil(result) && !isEmptyLiteral(result)
		})
	case *ast.AssignStmt:
		fits = len(statement.Lhs) == 1
	}
	if !fits || !l.runsFirst(l.call) {
		return errors.New("its result is not simply assigned or returned")
	}
	return nil
}

// resultTarget returns the variable that gets the loop's error, or nil. For a loop
// that is returned it is the function's result, which a deferred call can read.
func (l *plan) resultTarget() *types.Var {
	if !code.Is[*ast.ReturnStmt](l.Parent(l.call)) {
		return l.ErrorTarget(l.call)
	}
	return l.Enclosing(l.call).ErrorResult()
}

// discardObject adapts the statement around the loop to a call that returns an object too.
func (l *plan) discardObject(f *file) {
	statement := l.Parent(l.call)
	if !code.Is[*ast.ReturnStmt](statement) {
		f.Insert(statement.Pos(), "_, ")
		return
	}
	// Code that runs later could read an err that is there already.
	err := "err"
	if l.Scopes[l.literal.Type].Parent().Lookup(err) != nil {
		err = l.FreeName(l.declaration, "updateErr")
	}
	f.Replace(statement.Pos(), l.call.Pos(), "_, "+err+" := ")
	f.Insert(statement.End(), "\n"+f.text(statement.Pos(), l.call.Pos())+err)
}
