package rewrite

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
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

// A reply is a result of a request that handlers may tell apart.
type reply int

const (
	success reply = iota
	notFound
	otherFailure
)

// A reaction is what statements do for one reply.
type reaction int

const (
	unknown reaction = iota
	goesOn
	returnsNil
	returnsError
)

func (l *plan) findHandlers() error {
	statement, err := l.statementOf(l.get)
	position := slices.Index(l.literal.Body.List, statement)
	if position < 0 || err == nil || !l.runsFirst(l.get.CallExpr) {
		return errors.New("its Get is conditional, or its error is not kept")
	}
	l.setup, l.read = l.literal.Body.List[:position], handled{statements: []ast.Stmt{statement}, err: err}
	for _, next := range l.literal.Body.List[position+1:] {
		test, ok := next.(*ast.IfStmt)
		if !ok || test.Init != nil {
			break
		}
		if _, aboutErr := (handler{l, l.get, err, success}).holds(test.Cond); !aboutErr {
			break
		}
		l.read.statements = append(l.read.statements, next)
	}
	if !l.passesErrorOn(&l.read, l.get, l.read.statements, goesOn) {
		return errors.New("it does more with the Get's error than return it")
	}

	statement, l.write.err = l.statementOf(l.update)
	l.write.statements = l.restOfBlock(statement)
	if !l.runsFirst(l.update.CallExpr) || !l.passesErrorOn(&l.write, l.update, l.restOfFunction(statement), returnsNil) {
		return errors.New("it does more after the write than return its error")
	}
	// The other way round is safe. A loop that ignores only the Get's NotFound would
	// have returned nil too, had the object been deleted a moment sooner.
	if l.write.ignoresNotFound && !l.read.ignoresNotFound {
		return errors.New("it ignores NotFound from the write but not from the Get")
	}
	l.dropped = slices.Concat(l.read.statements, l.write.statements)
	return nil
}

// statementOf returns the statement that makes request, and the variable that gets its error.
func (l *plan) statementOf(request *sites.Request) (ast.Stmt, *types.Var) {
	return l.statementAround(request.CallExpr), l.ErrorTarget(request.CallExpr)
}

// statementAround returns the innermost statement of a block that holds node, or nil.
func (l *plan) statementAround(node ast.Node) ast.Stmt {
	for cursor := range l.Cursor(node).Enclosing() {
		if statement, ok := cursor.Node().(ast.Stmt); ok && statementsIn(cursor.Parent().Node()) != nil {
			return statement
		}
	}
	return nil
}

// runsFirst reports whether call is in a simple statement, or at the head of an
// if statement, rather than in an else branch.
func (l *plan) runsFirst(call *ast.CallExpr) bool {
	switch statement := l.statementAround(call).(type) {
	case *ast.IfStmt:
		return statement.Init != nil && code.Within(call, statement.Init)
	case *ast.AssignStmt, *ast.ReturnStmt:
		return true
	}
	return false
}

func statementsIn(node ast.Node) []ast.Stmt {
	switch node := node.(type) {
	case *ast.BlockStmt:
		return node.List
	case *ast.CaseClause:
		return node.Body
	}
	return nil
}

func (l *plan) restOfBlock(first ast.Stmt) []ast.Stmt {
	statements := statementsIn(l.Parent(first))
	return statements[max(slices.Index(statements, first), 0):]
}

// restOfFunction adds to restOfBlock what follows the if statements around first.
func (l *plan) restOfFunction(first ast.Stmt) []ast.Stmt {
	rest := l.restOfBlock(first)
	if outer, ok := l.Parent(l.Parent(first)).(*ast.IfStmt); ok && statementsIn(l.Parent(outer)) != nil {
		return slices.Concat(rest, l.restOfFunction(outer)[1:])
	}
	return rest
}

// passesErrorOn runs statements for each reply, and so accepts every spelling of
// "return the error" and of "return any error but NotFound".
func (l *plan) passesErrorOn(h *handled, request *sites.Request, statements []ast.Stmt, onSuccess reaction) bool {
	react := func(r reply) reaction { return handler{l, request, h.err, r}.run(statements...) }
	h.ignoresNotFound = react(notFound) == returnsNil
	return react(success) == onSuccess && react(otherFailure) == returnsError && (h.ignoresNotFound || react(notFound) == returnsError)
}

// A handler interprets the statements after a request, for one reply.
type handler struct {
	*plan
	request *sites.Request
	err     *types.Var
	reply   reply
}

func (h handler) run(statements ...ast.Stmt) reaction {
	for _, statement := range statements {
		if result := h.runOne(statement); result != goesOn {
			return result
		}
	}
	return goesOn
}

func (h handler) runOne(statement ast.Stmt) reaction {
	switch s := statement.(type) {
	case nil:
		return goesOn
	case *ast.AssignStmt:
		if len(s.Rhs) == 1 && s.Rhs[0] == h.request.CallExpr {
			return goesOn
		}
	case *ast.BlockStmt:
		return h.run(s.List...)
	case *ast.IfStmt:
		if holds, known := h.holds(s.Cond); known && holds {
			return h.run(s.Init, s.Body)
		} else if known {
			return h.run(s.Init, s.Else)
		}
	case *ast.ReturnStmt:
		if len(s.Results) == 1 {
			return h.returns(s.Results[0])
		}
		if h.namedResult() == h.err {
			return h.returns(h.request.CallExpr)
		}
	}
	return unknown
}

func (h handler) returns(result ast.Expr) reaction {
	if ignore := h.CallTo(result, code.Client, "IgnoreNotFound"); ignore != nil {
		if h.reply == notFound && h.isError(ignore.Args[0]) {
			return returnsNil
		}
		return h.returns(ignore.Args[0])
	}
	switch {
	case h.IsNil(result), h.isError(result) && h.reply == success:
		return returnsNil
	case h.isError(result):
		return returnsError
	}
	return unknown
}

func (h handler) isError(expr ast.Expr) bool {
	return expr == h.request.CallExpr || h.err != nil && h.Var(expr) == h.err
}

func (h handler) holds(condition ast.Expr) (holds, known bool) {
	if tested, equal := h.NilTest(condition); tested != nil {
		result := h.returns(tested)
		return equal == (result == returnsNil), result != unknown
	}
	switch e := ast.Unparen(condition).(type) {
	case *ast.UnaryExpr:
		holds, known = h.holds(e.X)
		return !holds, known
	case *ast.BinaryExpr:
		x, knownX := h.holds(e.X)
		y, knownY := h.holds(e.Y)
		return x && y || e.Op == token.LOR && (x || y), knownX && knownY && (e.Op == token.LAND || e.Op == token.LOR)
	case *ast.CallExpr:
		return h.reply == notFound, h.CallTo(e, code.APIErrors, "IsNotFound") != nil && h.isError(e.Args[0])
	}
	return false, false
}
