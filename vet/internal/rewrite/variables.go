package rewrite

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// checkErrorVariables makes sure that nothing misses the assignments of the
// requests' errors, which are dropped.
func (l *plan) checkErrorVariables() error {
	for _, err := range []*types.Var{l.read.err, l.write.err} {
		if err == nil || code.Within(err, l.literal) {
			continue
		}
		if err != l.ErrorTarget(l.call) && l.isReadLater(err) || err != l.read.err && len(l.keptMentions(l.literal, err)) > 0 {
			return errors.New("it stores a request's error in " + err.Name() + ", which other code reads")
		}
	}
	err := l.read.err
	mentions := l.keptMentions(l.literal, err)
	if len(mentions) == 0 || code.Within(err, l.literal) && l.keepsDeclarationOf(err) {
		return nil
	}
	if other := l.Scopes[l.literal.Type].Lookup(err.Name()); other != nil && other != err || mentions[0].Pos() < l.get.Pos() {
		return errors.New("two of its variables are called " + err.Name())
	}
	if first, ok := l.Parent(mentions[0]).(*ast.AssignStmt); !ok || first.Tok != token.DEFINE ||
		!slices.Contains(first.Lhs, ast.Expr(mentions[0])) || code.Any(first.Rhs[0], func(ident *ast.Ident) bool { return l.Uses[ident] == err }) {
		l.redeclare = err
	}
	return nil
}

// isReadLater reports whether code that runs after the loop may read the outer variable v.
func (l *plan) isReadLater(v *types.Var) bool {
	function := l.Enclosing(l.call)
	if function == nil || !code.Within(v, function.Node) ||
		code.Any(function.Body, func(deferred *ast.DeferStmt) bool { return l.Mentions(deferred, v) }) {
		return true
	}
	if code.Is[*ast.ReturnStmt](l.Parent(l.call)) {
		return false
	}
	for range l.Cursor(l.call).Enclosing((*ast.ForStmt)(nil), (*ast.RangeStmt)(nil)) {
		return true
	}
	return v.Kind() == types.ResultVar || code.Any(function.Body, func(ident *ast.Ident) bool { return l.Uses[ident] == v && ident.Pos() > l.call.End() })
}

// checkUnused refuses a rewrite that, with the earlier ones, takes away the last
// use of a variable, which would not compile.
func (l *plan) checkUnused(earlier []*plan) error {
	plans := append(slices.Clone(earlier), l)
	for ident := range code.All[*ast.Ident](l.declaration) {
		v := l.Var(ident)
		if v == nil || l.keeps(ident) || v.Kind() != types.LocalVar || v == l.object {
			continue
		}
		scope := l.declaration
		switch {
		case v == l.redeclare:
			scope = l.literal
		case !l.keepsDeclarationOf(v) && len(l.keptMentions(l.literal, v)) == 0:
			continue
		}
		if !l.isStillRead(scope, v, plans) || v == l.redeclare && l.keepsDeclarationOf(v) && !l.isReadOutside(v, plans) {
			return errors.New("the rewrite would leave " + v.Name() + " unused")
		}
	}
	return nil
}

func (l *plan) isStillRead(scope ast.Node, v *types.Var, plans []*plan) bool {
	return code.Any(scope, func(ident *ast.Ident) bool { return l.isKeptRead(ident, v, plans) })
}

// isReadOutside reports whether v is read outside the mutates that declare their own.
func (l *plan) isReadOutside(v *types.Var, plans []*plan) bool {
	return code.Any(l.declaration, func(ident *ast.Ident) bool {
		return l.isKeptRead(ident, v, plans) &&
			!slices.ContainsFunc(plans, func(other *plan) bool { return other.redeclare == v && code.Within(ident, other.literal) })
	})
}

func (l *plan) isKeptRead(ident *ast.Ident, v *types.Var, plans []*plan) bool {
	if l.Uses[ident] != v {
		return false
	}
	if assignment, ok := l.Parent(ident).(*ast.AssignStmt); ok && slices.Contains(assignment.Lhs, ast.Expr(ident)) {
		return false
	}
	return !slices.ContainsFunc(plans, func(other *plan) bool { return !other.keeps(ident) && !other.moves(ident) })
}

// moves reports whether ident is in an argument of the new call.
func (l *plan) moves(ident *ast.Ident) bool {
	ctx, key, client := l.arguments()
	if declared, ok := l.soleDeclaration(l.hoisted); ok {
		key = declared.Value
	} else if l.inPlace {
		key = l.update.Object
	}
	var holds func(ast.Expr) bool
	holds = func(expr ast.Expr) bool {
		return code.Any(expr, func(part *ast.Ident) bool {
			if value := l.setupValue(l.Var(part)); value != nil {
				return holds(value)
			}
			return part == ident
		})
	}
	return slices.ContainsFunc([]ast.Expr{ctx, key, client}, holds)
}
