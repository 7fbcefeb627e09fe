// Package flow finds out what a function returns after one of its requests has
// ended in a given way, by following the request's error along every path.
package flow

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/cfg"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

// A Value is what is known about an error. Those from Flattened on stem from the request's.
type Value int

const (
	// Unknown may be anything.
	Unknown Value = iota
	// Nil is no error.
	Nil
	// NonNil is some error that is not the request's.
	NonNil
	// Reread is the result of a read that followed the request.
	Reread
	// Flattened is an error that holds only the text of the request's.
	Flattened
	// Failure is the request's error, wrapped or not, with any reason but the next two.
	Failure
	// Conflict is such an error that satisfies IsConflict.
	Conflict
	// NotFound is such an error that satisfies IsNotFound.
	NotFound
)

// A Path is one way through a function that passes the request.
type Path struct {
	// Return ends the path, with Error. It is nil if the path came back to the request.
	Return *ast.ReturnStmt
	Error  Value
	// Recognized means that a predicate such as IsConflict matched the request's error.
	Recognized bool
	// Retrying means that the path read the object again, or went round a loop.
	Retrying bool
	// Deliberate means that the path may be meant to ignore the failure: it
	// stored the error, or depends on something else.
	Deliberate bool
	// Flattener is the call that made a Flattened error.
	Flattener *ast.CallExpr

	sent   bool
	errors map[*types.Var]Value
}

// Repeats reports whether the path came back to the request.
func (p Path) Repeats() bool { return p.Return == nil }

func (p Path) with(v *types.Var, value Value) Path {
	p.errors = maps.Clone(p.errors)
	p.errors[v] = value
	if v == nil || value == Unknown {
		delete(p.errors, v)
	}
	return p
}

type walker struct {
	*sites.Package
	loop     ast.Node
	function *sites.Func
	request  *ast.CallExpr
	outcome  Value
	// result is the function's error result, unless a deferred call may change it.
	result  *types.Var
	visited map[string]bool
	paths   []Path
}

// maxStates bounds the work on a function with very many error variables.
const maxStates = 20000

// Paths returns the ways in which the function around request goes on if the request's
// error is outcome. loop is the call or the for statement that repeats the request.
// After a success, the paths that leave the for statement are left out.
func Paths(p *sites.Package, loop ast.Node, request *ast.CallExpr, outcome Value) []Path {
	w := &walker{Package: p, loop: loop, function: p.Enclosing(request), request: request, outcome: outcome, visited: map[string]bool{}}
	if result := w.function.ErrorResult(); !code.Any(w.function.Body, func(deferred *ast.DeferStmt) bool { return w.maySet(deferred, result) }) {
		w.result = result
	}
	w.visit(cfg.New(w.function.Body, w.mayReturn).Blocks[0], Path{errors: map[*types.Var]Value{}}.with(w.result, Nil))
	if len(w.visited) > maxStates {
		return nil
	}
	return w.paths
}

// maySet is false for a node that only looks at v, as to log it.
func (w *walker) maySet(node ast.Node, v *types.Var) bool {
	return len(w.AssignmentsTo(node, v)) > 0 ||
		code.Any(node, func(address *ast.UnaryExpr) bool { return address.Op == token.AND && w.Mentions(address, v) })
}

func (w *walker) mayReturn(call *ast.CallExpr) bool {
	name := w.CalleeName(call)
	// A package's Fail is Ginkgo's, but a method of that name tends to record a failure.
	return !slices.Contains([]string{"panic", "Panic", "Panicf", "Fatal", "Fatalf", "Fatalln", "Exit", "Exitf", "FailNow"}, name) &&
		(w.Receiver(call) != nil || name != "Fail" && name != "Failf")
}

func (w *walker) visit(block *cfg.Block, path Path) {
	key := fmt.Sprintf("%d %#v", block.Index, path)
	leavesLoop := block.Stmt == w.loop && (block.Kind == cfg.KindForDone || block.Kind == cfg.KindRangeDone)
	if w.visited[key] || len(w.visited) > maxStates || leavesLoop && w.outcome == Nil {
		return
	}
	w.visited[key] = true
	loopHead := block.Kind == cfg.KindForLoop || block.Kind == cfg.KindRangeLoop
	path.Retrying = path.Retrying || path.sent && loopHead && code.Within(w.request, block.Stmt)
	var condition ast.Expr
	for _, node := range block.Nodes {
		if code.Within(w.request, node) {
			if path.sent {
				w.paths = append(w.paths, path)
				return
			}
			path.sent = true
		}
		path = w.step(node, path)
		condition, _ = node.(ast.Expr)
	}
	switch {
	case path.sent && path.Return != nil:
		w.paths = append(w.paths, path)
	case len(block.Succs) == 2 && block.Kind != cfg.KindRangeLoop && (!loopHead || !countsAttempts(condition)):
		w.branch(condition, path, func(path Path) { w.visit(block.Succs[0], path) }, func(path Path) { w.visit(block.Succs[1], path) })
	default:
		for _, next := range block.Succs {
			w.visit(next, path)
		}
	}
}

// countsAttempts reports whether a for statement's condition is like "i < 5".
func countsAttempts(condition ast.Expr) bool {
	comparison, ok := condition.(*ast.BinaryExpr)
	return ok && slices.Contains([]token.Token{token.LSS, token.LEQ, token.GTR, token.GEQ}, comparison.Op)
}
