package rewrite

import (
	"errors"
	"go/ast"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/flow"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

// findHandlers drops each request with the statements that deal with its error.
func (l *plan) findHandlers() error {
	body, err := l.literal.Body.List, l.ErrorTarget(l.get.CallExpr)
	start := slices.Index(body, l.Statement(l.get.CallExpr))
	if start < 0 || err == nil || !l.runsFirst(l.get.CallExpr) {
		return errors.New("its Get is conditional, or its error is not kept")
	}
	length := 1 + slices.IndexFunc(body[start+1:], func(statement ast.Stmt) bool {
		test, ok := statement.(*ast.IfStmt)
		return !ok || test.Init != nil || !l.Mentions(test.Cond, err)
	})
	l.setup, l.read, l.edit = body[:start], body[start:start+length], body[start+length:]
	l.write = l.restOfBlock(l.Statement(l.update.CallExpr))
	l.dropped = slices.Concat(l.read, l.write)
	tail := l.restOfFunction(l.write[0])
	l.ignoresNotFound = l.returns(l.read, l.get, flow.NotFound, flow.Nil)
	switch {
	case !l.passesErrorOn(l.read, l.get):
		return errors.New("it does more with the Get's error than return it")
	case !l.runsFirst(l.update.CallExpr) || !l.passesErrorOn(tail, l.update) || !l.returns(tail, l.update, flow.Nil, flow.Nil):
		return errors.New("it does more after the write than return its error")
	case !l.ignoresNotFound && l.returns(tail, l.update, flow.NotFound, flow.Nil):
		// The other way round is safe. A loop that ignores only the Get's NotFound would
		// have returned nil too, had the object been deleted a moment sooner.
		return errors.New("it ignores NotFound from the write but not from the Get")
	case l.ignoresNotFound && l.get.Typed:
		return errors.New("it ignores NotFound from a typed client")
	}
	return nil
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

// passesErrorOn accepts every spelling of "return the request's error" and of
// "return any error but NotFound".
func (l *plan) passesErrorOn(statements []ast.Stmt, request *sites.Request) bool {
	return !code.Any(&ast.BlockStmt{List: statements}, func(node ast.Node) bool { return !code.Within(node, request) && !l.onlyHandles(node, request) }) &&
		l.returns(statements, request, flow.Failure, flow.Failure) &&
		(l.returns(statements, request, flow.NotFound, flow.NotFound) || l.returns(statements, request, flow.NotFound, flow.Nil))
}

// returns reports whether statements always return result if the request's error is outcome.
func (l *plan) returns(statements []ast.Stmt, request *sites.Request, outcome, result flow.Value) bool {
	paths := flow.Paths(l.Package, l.call, request.CallExpr, outcome)
	return len(paths) > 0 && !slices.ContainsFunc(paths, func(path flow.Path) bool { return path.Error != result || !code.Within(path.Return, statements...) })
}

// onlyHandles reports whether node, apart from its children, does no more than test
// or return the request's error. Words that are wrapped around it can go, since
// retry-gen's errors name the request and the object.
func (l *plan) onlyHandles(node ast.Node, request *sites.Request) bool {
	switch node := node.(type) {
	case *ast.AssignStmt:
		return node.Rhs[0] == request.CallExpr
	case *ast.CallExpr:
		wraps := l.PassesError(node) || l.IsCallTo(node, "fmt", "Errorf") && strings.Count(l.Text(node.Args[0]), "%w") == 1
		return wraps || l.IsCallTo(node, code.APIErrors, "IsNotFound") || l.callHasNoEffect(node)
	}
	return !code.Is[ast.Stmt](node) || code.Is[*ast.IfStmt](node) || code.Is[*ast.ReturnStmt](node) || code.Is[*ast.BlockStmt](node)
}
