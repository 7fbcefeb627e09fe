package sites

import (
	"go/ast"
	"go/token"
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
	// Func is the function that is retried, or that holds the for statement. It
	// is nil if its body is out of sight.
	Func *Func
	// Attempt is the code that is repeated. It is nil if Func is.
	Attempt ast.Node
	// Retriable is OnError's predicate.
	Retriable ast.Expr
}

func (p *Package) loop(node ast.Node) *Loop {
	call, ok := node.(*ast.CallExpr)
	if !ok {
		return p.forLoop(node)
	}
	loop := &Loop{Node: call}
	switch callee := p.Callee(call); {
	case len(call.Args) < 2:
		return nil
	case code.From(callee, code.Retry, "OnError"):
		loop.Retriable = call.Args[1]
	case code.From(callee, code.Retry, "RetryOnConflict"):
	case code.From(callee, code.Wait) && code.StartsWith(callee.Name(), "Poll", "ExponentialBackoff"):
		loop.Form = Poll
	default:
		return nil
	}
	for _, arg := range call.Args {
		if signature, ok := p.TypeOf(arg).Underlying().(*types.Signature); ok && code.EndsInError(signature.Results()) {
			loop.Func = p.Func(arg)
		}
	}
	if loop.Func != nil {
		loop.Attempt = loop.Func.Node
	}
	if loop.Form == Poll && (loop.Func == nil || len(p.Updates(loop.Func.Body)) == 0) {
		return nil
	}
	return loop
}

// forLoop tells a loop that repeats one update from one that goes through many
// objects: it counts, and leaves early.
func (p *Package) forLoop(node ast.Node) *Loop {
	var body *ast.BlockStmt
	var counter ast.Node
	switch node := node.(type) {
	case *ast.ForStmt:
		body, counter = node.Body, node.Init
	case *ast.RangeStmt:
		if _, counts := p.TypeOf(node.X).Underlying().(*types.Basic); !counts {
			return nil
		}
		body, counter = node.Body, node.Key
	}
	if !p.TestsConflict(body) || len(p.Updates(body)) == 0 {
		return nil
	}
	if counter != nil && code.Any(body, func(element *ast.IndexExpr) bool {
		index := p.Var(element.Index)
		return index != nil && code.Within(index, counter)
	}) {
		return nil
	}
	leaves := code.Any(body, func(branch *ast.BranchStmt) bool { return branch.Tok == token.BREAK }) ||
		code.Any(body, func(*ast.ReturnStmt) bool { return true })
	if !leaves {
		return nil
	}
	return &Loop{Node: node, Form: For, Func: p.Enclosing(node), Attempt: body}
}

// Body returns the statements that are repeated.
func (l *Loop) Body() *ast.BlockStmt {
	if l.Form == For {
		return l.Attempt.(*ast.BlockStmt)
	}
	return l.Func.Body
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
	if l.Retriable == nil {
		return false
	}
	predicate := p.Func(l.Retriable)
	return predicate != nil && !code.Any(predicate.Body, func(r *ast.ReturnStmt) bool { return len(r.Results) != 1 || !p.IsTrue(r.Results[0]) })
}
