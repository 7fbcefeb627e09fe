package rewrite

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// placeDeclarations looks at each variable that the dropped code mentions. Its declaration
// moves in front of the loop if the new call's arguments need it, stays if other code reads
// it, and otherwise goes. One that moves or goes counts as dropped code in its turn.
func (l *plan) placeDeclarations() error {
	for i := 0; i < len(l.dropped); i++ {
		for _, ident := range code.All[*ast.Ident](l.dropped[i]) {
			if v := l.Var(ident); v != nil && v.Kind() == types.LocalVar && v != l.object {
				if err := l.placeDeclaration(v); err != nil {
					return err
				}
			}
		}
	}
	if len(l.survivingUses(l.literal, l.original)) > 0 {
		l.substitutes[l.edit[0]] = l.original.Name() + " := " + l.name + ".DeepCopy()"
	}
	return nil
}

func (l *plan) placeDeclaration(v *types.Var) error {
	statement, uses := l.DeclaringStatement(v), l.survivingUses(l.declaration, v)
	isNeeded := slices.ContainsFunc(uses, func(use code.Use) bool { return code.Within(use.Ident, l.front...) })
	switch {
	case isNeeded && l.keeps(v) && code.Within(v, l.setup...):
		if slices.ContainsFunc(uses, func(use code.Use) bool { return use.Effect == code.Edits }) {
			return errors.New("its " + v.Name() + " must be declared in front of the loop, but is edited in each attempt")
		}
		if !l.claimName(v) {
			return errors.New("its " + v.Name() + " must be declared in front of the loop, where that name is taken")
		}
		l.dropped, l.front = append(l.dropped, statement), append(l.front, statement)
	case slices.ContainsFunc(uses, isRead), len(uses) == 0 && !l.survives(v):
	case len(uses) == 0 && l.onlyDeclares(statement):
		l.dropped = append(l.dropped, statement)
	default:
		return errors.New("the rewrite would leave " + v.Name() + " unused")
	}
	return nil
}

// isRead reports whether the compiler counts use as one.
func isRead(use code.Use) bool { return use.Effect != code.Rebinds }

// onlyDeclares reports whether statement is "x := value" or "var x T", and has no other effect.
func (l *plan) onlyDeclares(statement ast.Stmt) bool {
	assignment, _ := statement.(*ast.AssignStmt)
	declares := code.Is[*ast.DeclStmt](statement) || assignment != nil && assignment.Tok == token.DEFINE
	all := code.Assignments(statement)
	return declares && len(all) == 1 && l.Var(all[0].Target) != nil && l.hasNoEffect(statement)
}

// claimName reports whether v can be declared in front of the loop, and neither hide
// another name nor clash with one. Its name is taken from then on.
func (l *plan) claimName(v *types.Var) bool {
	_, outer := l.Scopes[l.literal.Type].Parent().LookupParent(v.Name(), token.NoPos)
	free := (outer == nil || outer == v) && !slices.Contains(l.names, v.Name())
	l.names = append(l.names, v.Name())
	return free
}

// checkErrorVariables makes sure that nothing misses the assignments of the requests'
// errors. If the edit goes on to use the variable that the Get declared, it is declared anew.
func (l *plan) checkErrorVariables() error {
	err := l.ErrorTarget(l.get.CallExpr)
	for _, v := range []*types.Var{err, l.ErrorTarget(l.update.CallExpr)} {
		if v != nil && !code.Within(v, l.literal) && (v != l.resultTarget() || len(l.survivingUses(l.literal, v)) > 0) {
			return errors.New("it stores a request's error in " + v.Name() + ", which other code may read")
		}
	}
	if uses := l.survivingUses(l.literal, err); len(uses) > 0 && !l.keeps(err) {
		// A := that only assigned the variable will now declare it.
		if first, ok := uses[0].Node.(*ast.AssignStmt); !ok || first.Tok != token.DEFINE || isRead(uses[0]) || len(l.AllUses(first, err)) > 1 {
			l.substitutes[l.read[0]] = "var " + err.Name() + " error"
		}
	}
	return nil
}
