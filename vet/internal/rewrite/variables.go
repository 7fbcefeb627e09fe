package rewrite

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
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
	if function == nil || !code.Within(v, function.Node) || v.Kind() == types.ResultVar && !code.Is[*ast.ReturnStmt](l.Parent(l.call)) {
		return true
	}
	return code.Any(function.Body, func(ident *ast.Ident) bool {
		return l.Uses[ident] == v && l.survives(ident) && !l.isRedeclared(ident) && l.mayRunLater(ident)
	})
}

// mayRunLater reports whether node, in the same declaration, can take effect after the loop.
func (l *plan) mayRunLater(node ast.Node) bool {
	if code.Within(node, l.literal) {
		return false
	}
	if address, ok := l.Parent(node).(*ast.UnaryExpr); ok && address.Op == token.AND {
		return true
	}
	follows := node.Pos() > l.call.End()
	for cursor := range l.Cursor(node).Enclosing() {
		switch outer := cursor.Node().(type) {
		case *ast.DeferStmt:
			return true
		case *ast.FuncLit:
			// A closure runs at any time, unless it is the attempt of another loop.
			if !code.Within(l.call, outer) && !slices.ContainsFunc(l.Loops, func(loop *sites.Loop) bool { return loop.Node == l.Parent(outer) }) {
				return true
			}
		case *ast.ForStmt, *ast.RangeStmt:
			follows = follows || code.Within(l.call, outer)
		}
	}
	returns := code.Is[*ast.ReturnStmt](l.Parent(l.call)) && code.Within(node, l.Enclosing(l.call).Node)
	return follows && !returns
}

// checkUnused refuses a rewrite that, with the earlier ones, takes away the last
// use of a variable, which would not compile.
func (l *plan) checkUnused() error {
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
		if !l.isStillRead(scope, v) || l.keepsDeclarationOf(v) && !l.isReadOutside(v) {
			return errors.New("the rewrite would leave " + v.Name() + " unused")
		}
	}
	return nil
}

// checkDotImports is like checkUnused for dot imports, which the drivers do not remove.
func (l *plan) checkDotImports() error {
	syntax := l.Parent(l.declaration).(*ast.File)
	for _, spec := range syntax.Imports {
		if spec.Name == nil || spec.Name.Name != "." {
			continue
		}
		scope := l.PkgNameOf(spec).Imported().Scope()
		if !code.Any(syntax, func(ident *ast.Ident) bool {
			return l.Uses[ident] != nil && l.Uses[ident] == scope.Lookup(ident.Name) && l.survives(ident) &&
				l.Cursor(ident).ParentEdgeKind() != edge.SelectorExpr_Sel
		}) {
			return errors.New("the rewrite would leave the dot import of " + spec.Path.Value + " unused")
		}
	}
	return nil
}

func (l *plan) isStillRead(scope ast.Node, v *types.Var) bool {
	return code.Any(scope, func(ident *ast.Ident) bool { return l.isKeptRead(ident, v) })
}

// isReadOutside reports whether v is read outside the mutates that declare their own.
func (l *plan) isReadOutside(v *types.Var) bool {
	return code.Any(l.declaration, func(ident *ast.Ident) bool { return l.isKeptRead(ident, v) && !l.isRedeclared(ident) })
}

// isRedeclared reports whether ident will name a mutate's own error variable.
func (l *plan) isRedeclared(ident *ast.Ident) bool {
	return slices.ContainsFunc(l.plans, func(other *plan) bool {
		return other.redeclare == l.Var(ident) && code.Within(ident, other.literal)
	})
}

func (l *plan) isKeptRead(ident *ast.Ident, v *types.Var) bool {
	return l.Uses[ident] == v && l.Cursor(ident).ParentEdgeKind() != edge.AssignStmt_Lhs && l.survives(ident)
}

// survives reports whether node is still somewhere in the file after its rewrites.
func (l *plan) survives(node ast.Node) bool {
	return !slices.ContainsFunc(l.plans, func(other *plan) bool {
		inHead := code.Within(node, other.call) && node.Pos() < other.literal.Pos()
		return inHead || !other.keeps(node) && !other.moves(node)
	})
}

// moves reports whether node is a name in an argument of the new call.
func (l *plan) moves(node ast.Node) bool {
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
			return part == node
		})
	}
	return slices.ContainsFunc([]ast.Expr{ctx, key, client}, holds)
}
