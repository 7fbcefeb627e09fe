package flow

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// step applies a statement to path.
func (w *walker) step(node ast.Node, path Path) Path {
	if path.sent {
		path.Retrying = path.Retrying || slices.ContainsFunc(code.Own[ast.Expr](node), w.Reads)
		path.Deliberate = path.Deliberate || w.mayDealWithFailure(node, path)
	}
	for _, assignment := range code.AssignmentsOf(node) {
		if code.IsError(w.TypeOf(assignment.Target)) {
			value := w.evaluate(assignment.Value, &path)
			path = path.with(w.Var(assignment.Target), value)
		}
	}
	for _, literal := range code.All[*ast.FuncLit](node) {
		for _, assignment := range code.Assignments(literal) {
			path = path.with(w.Var(assignment.Target), Unknown)
		}
	}
	if path.Return, _ = node.(*ast.ReturnStmt); path.Return != nil && w.result != nil {
		path.Error = path.errors[w.result]
		if results := path.Return.Results; len(results) > 0 {
			path.Error = w.evaluate(results[len(results)-1], &path)
		}
	}
	return path
}

// mayDealWithFailure reports whether node puts the request's error where the walk
// cannot follow it, or makes another write, which may make up for it.
func (w *walker) mayDealWithFailure(node ast.Node, path Path) bool {
	for _, assignment := range code.AssignmentsOf(node) {
		isResponse := assignment.Value == w.request && !code.IsError(w.TypeOf(assignment.Target))
		if assignment.Value != nil && !isResponse && w.mentionsFailure(assignment.Value, path) && !w.isScratch(w.Var(assignment.Target)) {
			return true
		}
	}
	for _, call := range code.Own[*ast.CallExpr](node) {
		asserts := code.StartsWith(w.CalleeName(call), "Expect", "NoError") && w.mentionsFailure(call, path)
		if call != w.request && (asserts || w.Writes(call) || slices.Contains(call.Args, ast.Expr(w.request)) && w.evaluate(call, &path) == Unknown) {
			return true
		}
	}
	return code.Is[*ast.SendStmt](node) && w.mentionsFailure(node, path)
}

// isScratch reports whether v is an error or a string that is lost when the function
// returns. An error's text in such a variable is as a rule on its way to a log.
func (w *walker) isScratch(v *types.Var) bool {
	return v != nil && (code.IsError(v.Type()) || v.Type() == types.Typ[types.String]) && (code.Within(v, w.function.Node) || v == w.ErrorTarget(w.loop))
}

func (w *walker) mentionsFailure(node ast.Node, path Path) bool {
	return code.Within(w.request, node) || code.Any(node, func(ident *ast.Ident) bool { return path.errors[w.Var(ident)] >= Flattened })
}
