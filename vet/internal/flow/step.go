package flow

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// step applies a statement to s.
func (w *walker) step(node ast.Node, s state) state {
	if s.failed {
		s = w.noteCalls(node, s)
	}
	before := s
	for _, assignment := range code.AssignmentsOf(node) {
		target, value := w.Var(assignment.Target), Nil
		if assignment.Value != nil {
			value = w.evaluate(assignment.Value, &before)
		}
		tracked := target != nil && code.IsError(target.Type())
		if tracked {
			s = s.with(target, value)
			s.Flattener = before.Flattener
		}
		// The error's text in a local variable is as a rule on its way to a log.
		isText := target != nil && target.Type() == types.Typ[types.String]
		local := (tracked || isText) && (code.Within(target, w.function.Node) || target == w.overwritten)
		if !local && (tracked && value >= Failure || assignment.Value != nil && assignment.Value != w.write && w.mentionsFailure(assignment.Value, before)) {
			s.Deliberate = true
		}
	}
	if s.failed && w.mentionsFailure(node, s) {
		// The graph does not tell what the cases of a switch compare the error with.
		kind := w.Cursor(node).ParentEdgeKind()
		s.Deliberate = s.Deliberate || code.Is[*ast.SendStmt](node) || kind == edge.SwitchStmt_Tag || kind == edge.TypeSwitchStmt_Assign
	}
	for literal := range code.All[*ast.FuncLit](node) {
		for _, assignment := range code.Assignments(literal) {
			s = s.with(w.Var(assignment.Target), Unknown)
		}
	}
	return s
}

// noteCalls records a read after the failure, and another write, which may make up for it.
func (w *walker) noteCalls(node ast.Node, s state) state {
	for _, call := range code.Own[*ast.CallExpr](node) {
		switch {
		case call == w.write:
		case w.isRead(call):
			s.Retrying = true
		case slices.Contains(call.Args, ast.Expr(w.write)):
			s.Deliberate = s.Deliberate || w.evaluate(call, &s) == Unknown
		case w.Writes(call), code.StartsWith(w.CalleeName(call), "Expect", "NoError") && w.mentionsFailure(call, s):
			s.Deliberate = true
		}
	}
	return s
}

func (w *walker) isRead(call *ast.CallExpr) bool {
	return code.StartsWith(w.CalleeName(call), "Get") && code.EndsInError(w.TypeOf(call))
}

func (w *walker) mentionsFailure(node ast.Node, s state) bool {
	return code.Within(w.write, node) || code.Any(node, func(ident *ast.Ident) bool { return s.errors[w.Var(ident)] >= Failure })
}
