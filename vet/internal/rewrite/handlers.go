package rewrite

import (
	"errors"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/flow"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

// handled is a request with the statements that deal with its error.
type handled struct {
	statements []ast.Stmt
	// err is nil if the request's error is returned directly.
	err *types.Var
	// ignoresNotFound means that a missing object ends the loop successfully.
	ignoresNotFound bool
}

func (l *plan) findHandlers() error {
	statement, err := l.statementOf(l.get)
	position := slices.Index(l.literal.Body.List, statement)
	if position < 0 || err == nil || !l.runsFirst(l.get.CallExpr) {
		return errors.New("its Get is conditional, or its error is not kept")
	}
	l.setup, l.read = l.literal.Body.List[:position], handled{statements: []ast.Stmt{statement}, err: err}
	for _, next := range l.literal.Body.List[position+1:] {
		if test, ok := next.(*ast.IfStmt); !ok || test.Init != nil || !l.Mentions(test.Cond, err) {
			break
		}
		l.read.statements = append(l.read.statements, next)
	}
	if !l.passesErrorOn(&l.read, l.get, l.read.statements) {
		return errors.New("it does more with the Get's error than return it")
	}

	statement, l.write.err = l.statementOf(l.update)
	l.write.statements = l.restOfBlock(statement)
	if !l.runsFirst(l.update.CallExpr) || !l.passesErrorOn(&l.write, l.update, l.restOfFunction(statement)) {
		return errors.New("it does more after the write than return its error")
	}
	// The other way round is safe. A loop that ignores only the Get's NotFound would
	// have returned nil too, had the object been deleted a moment sooner.
	if l.write.ignoresNotFound && !l.read.ignoresNotFound {
		return errors.New("it ignores NotFound from the write but not from the Get")
	}
	if l.read.ignoresNotFound && l.get.Typed {
		return errors.New("it ignores NotFound from a typed client")
	}
	l.dropped = slices.Concat(l.read.statements, l.write.statements)
	return nil
}

// statementOf returns the statement that makes request, and the variable that gets its error.
func (l *plan) statementOf(request *sites.Request) (ast.Stmt, *types.Var) {
	return l.Statement(request.CallExpr), l.ErrorTarget(request.CallExpr)
}

// runsFirst reports whether call is in a simple statement, or at the head of an
// if statement, rather than in an else branch.
func (l *plan) runsFirst(call *ast.CallExpr) bool {
	switch statement := l.Statement(call).(type) {
	case *ast.IfStmt:
		return statement.Init != nil && code.Within(call, statement.Init)
	case *ast.AssignStmt, *ast.ReturnStmt:
		return true
	}
	return false
}

func (l *plan) restOfBlock(first ast.Stmt) []ast.Stmt {
	var rest []ast.Stmt
	for cursor, ok := l.Cursor(first), true; ok; cursor, ok = cursor.NextSibling() {
		rest = append(rest, cursor.Node().(ast.Stmt))
	}
	return rest
}

// restOfFunction adds to restOfBlock what follows the if statements around first.
func (l *plan) restOfFunction(first ast.Stmt) []ast.Stmt {
	rest := l.restOfBlock(first)
	if outer, ok := l.Parent(l.Parent(first)).(*ast.IfStmt); ok && l.Statement(outer) == outer {
		return slices.Concat(rest, l.restOfFunction(outer)[1:])
	}
	return rest
}

// passesErrorOn follows the request's error through statements, and so accepts every
// spelling of "return the error" and of "return any error but NotFound".
func (l *plan) passesErrorOn(h *handled, request *sites.Request, statements []ast.Stmt) bool {
	for _, statement := range statements {
		if code.Any(statement, func(node ast.Node) bool { return !code.Within(node, request) && !l.onlyHandles(node, request, h.err) }) {
			return false
		}
		h.ignoresNotFound = h.ignoresNotFound || code.Any(statement, func(call *ast.CallExpr) bool { return l.CalleeName(call) == "IgnoreNotFound" })
	}
	endsHere := func(exit flow.Exit) bool {
		return !exit.Repeated() && slices.ContainsFunc(statements, func(statement ast.Stmt) bool { return code.Within(exit.Return, statement) })
	}
	for _, exit := range flow.Exits(l.Package, l.loop.Func, request.CallExpr, nil) {
		// IsNotFound is the one test here that can rule out a conflict.
		ignored := exit.Error == flow.Nil && exit.NoConflict
		if !endsHere(exit) || exit.Error != flow.Failure && !ignored {
			return false
		}
		h.ignoresNotFound = h.ignoresNotFound || ignored
	}
	return !slices.ContainsFunc(flow.ExitsOnSuccess(l.Package, l.loop, request.CallExpr), func(exit flow.Exit) bool {
		if request == l.get {
			return endsHere(exit)
		}
		return !endsHere(exit) || exit.Error != flow.Nil
	})
}

// onlyHandles reports whether node, apart from its children, does no more than test
// or return the request's error. Words that are wrapped around it can go, since
// retry-gen's errors name the request and the object.
func (l *plan) onlyHandles(node ast.Node, request *sites.Request, err *types.Var) bool {
	switch node := node.(type) {
	case *ast.IfStmt:
		return !code.Any(node.Cond, func(ident *ast.Ident) bool {
			return l.Var(ident) != nil && l.Var(ident) != err || ident.Name == "IgnoreNotFound"
		})
	case *ast.AssignStmt:
		return node.Rhs[0] == request.CallExpr
	case *ast.CallExpr:
		if l.IsCallTo(node, "fmt", "Errorf") {
			return strings.Count(l.Text(node.Args[0]), "%w") == 1
		}
		return l.IsCallTo(node, code.APIErrors, "IsNotFound") || l.PassesError(node) || l.callHasNoEffect(node)
	}
	return !code.Is[ast.Stmt](node) || code.Is[*ast.ReturnStmt](node) || code.Is[*ast.BlockStmt](node)
}
