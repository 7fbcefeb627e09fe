package rewrite

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// checkErrorVariables makes sure that nothing misses the assignments of the
// requests' errors, which are dropped.
func (l *plan) checkErrorVariables() error {
	for _, err := range []*types.Var{l.read.err, l.write.err} {
		if err != nil && !code.Within(err, l.literal) && (err != l.resultTarget() || err != l.read.err && len(l.keptMentions(l.literal, err)) > 0) {
			return errors.New("it stores a request's error in " + err.Name() + ", which other code may read")
		}
	}
	err := l.read.err
	mentions := l.keptMentions(l.literal, err)
	if len(mentions) == 0 || code.Within(err, l.literal) && l.keeps(err) {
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

// checkUnused refuses a rewrite that, with the earlier ones, takes away the last
// use of a variable, which would not compile.
func (l *plan) checkUnused() error {
	for ident := range code.All[*ast.Ident](l.declaration) {
		v, scope := l.Var(ident), l.declaration
		switch {
		case v == nil || l.keeps(ident) || v.Kind() != types.LocalVar || v == l.object:
			continue
		case v == l.redeclare:
			scope = l.literal
		case !l.keeps(v) && len(l.keptMentions(l.literal, v)) == 0:
			continue
		}
		if !l.isStillRead(scope, v) {
			return errors.New("the rewrite would leave " + v.Name() + " unused")
		}
	}
	return nil
}

func (l *plan) isStillRead(scope ast.Node, v *types.Var) bool {
	return code.Any(scope, func(ident *ast.Ident) bool {
		return l.Uses[ident] == v && l.Cursor(ident).ParentEdgeKind() != edge.AssignStmt_Lhs && l.survives(ident)
	})
}

// survives reports whether node is still somewhere in the file after its rewrites.
func (l *plan) survives(node ast.Node) bool {
	return !slices.ContainsFunc(l.plans, func(other *plan) bool {
		inHead := code.Within(node, other.call) && node.Pos() < other.literal.Pos()
		return inHead || !other.keeps(node) && !other.moves(node)
	})
}

// moves reports whether node is in an argument of the new call, or in a declaration in front of it.
func (l *plan) moves(node ast.Node) bool {
	return slices.ContainsFunc(l.arguments(), func(arg ast.Expr) bool { return code.Within(node, arg) }) ||
		slices.ContainsFunc(l.moved, func(statement ast.Stmt) bool { return code.Within(node, statement) })
}
