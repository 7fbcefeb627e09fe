package sites

import (
	"go/ast"
	"go/types"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// A Form is a way to write a retry loop.
type Form int

const (
	// Retry is client-go's RetryOnConflict or OnError.
	Retry Form = iota
	// Poll is a function of the wait package whose condition updates an object.
	Poll
	// For is a for statement that updates an object and tests for a conflict.
	For
)

// A Loop is a hand-written retry loop.
type Loop struct {
	// Node is the call or the for statement.
	Node ast.Node
	Form Form
	// Body is the code that is repeated. It is empty if that is out of sight.
	Body *ast.BlockStmt
	// Retriable is OnError's predicate.
	Retriable ast.Expr
}

func (p *Package) loop(node ast.Node) *Loop {
	call, ok := node.(*ast.CallExpr)
	if !ok {
		return p.forLoop(node)
	}
	loop := &Loop{Node: call, Body: &ast.BlockStmt{}}
	switch callee := p.Callee(call); {
	case code.From(callee, code.Retry, "OnError") && len(call.Args) == 3:
		loop.Retriable = call.Args[1]
	case code.From(callee, code.Retry, "RetryOnConflict"):
	case code.From(callee, code.Wait) && code.StartsWith(callee.Name(), "Poll", "ExponentialBackoff"):
		loop.Form = Poll
	default:
		return nil
	}
	for _, arg := range call.Args {
		if attempt := p.Func(arg); attempt != nil && attempt.ErrorResult() != nil {
			loop.Body = attempt.Body
		}
	}
	if loop.Form == Poll && len(p.Updates(loop.Body)) == 0 {
		return nil
	}
	return loop
}

// forLoop leaves out a loop that ranges over, or indexes, many objects.
func (p *Package) forLoop(node ast.Node) *Loop {
	var body *ast.BlockStmt
	switch node := node.(type) {
	case *ast.ForStmt:
		body = node.Body
	case *ast.RangeStmt:
		if _, counts := p.TypeOf(node.X).Underlying().(*types.Basic); !counts {
			return nil
		}
		body = node.Body
	}
	byCounter := func(element *ast.IndexExpr) bool {
		index := p.Var(element.Index)
		return index != nil && code.Within(index, node) && !code.Within(index, body)
	}
	if !p.TestsConflict(body) || len(p.Updates(body)) == 0 || code.Any(body, byCounter) {
		return nil
	}
	return &Loop{Node: node, Form: For, Body: body}
}

// TestsConflict reports whether node mentions apierrors.IsConflict.
func (p *Package) TestsConflict(node ast.Node) bool {
	return code.Any(node, func(ident *ast.Ident) bool {
		return code.From(p.Uses[ident], code.APIErrors, "IsConflict")
	})
}

// NeedsConflictError reports whether a [Retry] loop repeats an attempt because
// its error is a conflict.
func (p *Package) NeedsConflictError(l *Loop) bool {
	if l.Form != Retry || l.Retriable == nil {
		return l.Form == Retry
	}
	predicate := p.Func(l.Retriable)
	if predicate == nil {
		return p.TestsConflict(l.Retriable)
	}
	negated := code.Any(predicate.Body, func(not *ast.UnaryExpr) bool { return p.TestsConflict(not) })
	returned := code.Any(predicate.Body, func(r *ast.ReturnStmt) bool { return p.TestsConflict(r) })
	return returned && !negated
}

// RetriesEverything reports whether OnError's predicate is always true.
func (p *Package) RetriesEverything(l *Loop) bool {
	predicate := p.Func(l.Retriable)
	return predicate != nil && !code.Any(predicate.Body, func(r *ast.ReturnStmt) bool { return len(r.Results) != 1 || !p.IsTrue(r.Results[0]) })
}
