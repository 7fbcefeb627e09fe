// Package flow follows the error of a failed write through a function, to find
// out what the function then returns.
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

// A Value is what is known about an error.
type Value int

const (
	// Unknown may be anything.
	Unknown Value = iota
	// Nil is no error.
	Nil
	// NonNil is some error that is not the write's.
	NonNil
	// Reread is the result of a read that followed the write.
	Reread
	// Failure is the write's error, or one that wraps it.
	Failure
	// Flattened is an error that holds only the text of the write's.
	Flattened
)

// Facts are what a path has learned since the write failed.
type Facts struct {
	// Conflict and NoConflict say what IsConflict answered.
	Conflict, NoConflict bool
	// Retrying means that the path read the object again, or went round a loop.
	Retrying bool
	// Deliberate means that the path may be meant to ignore the failure: it
	// singled out a kind of error, stored it, or depends on something else.
	Deliberate bool
	// Flattener is the call that made a Flattened error.
	Flattener *ast.CallExpr

	failed, tested bool
}

// An Exit is the end of one path on which the write failed.
type Exit struct {
	Facts
	Return *ast.ReturnStmt
	Error  Value
}

// Repeated reports whether the path came back to the write, and so has no Return.
func (e Exit) Repeated() bool { return e.Return == nil }

type state struct {
	Facts
	errors map[*types.Var]Value
}

func (s state) with(v *types.Var, value Value) state {
	s.errors = maps.Clone(s.errors)
	s.errors[v] = value
	if v == nil || value == Unknown {
		delete(s.errors, v)
	}
	return s
}

type walker struct {
	*sites.Package
	function *sites.Func
	write    *ast.CallExpr
	// result is the function's error result.
	result *types.Var
	// overwritten is the outer variable that receives the function's result, in
	// which nothing can be stored.
	overwritten *types.Var
	// succeedsIn is a loop, if the write is taken to succeed and only the
	// paths inside that are of interest.
	succeedsIn ast.Node
	visited    map[string]bool
	exits      []Exit
}

// maxStates bounds the work on a function with very many error variables.
const maxStates = 20000

// Exits returns the ways in which function ends after write has failed. It
// returns none if a deferred call could change the result. resultTarget is the
// variable to which the function's error is finally assigned, or nil.
func Exits(p *sites.Package, function *sites.Func, write *ast.CallExpr, resultTarget *types.Var) []Exit {
	return (&walker{Package: p, function: function, write: write, overwritten: resultTarget}).walk()
}

// ExitsOnSuccess returns the ways in which an attempt ends after request has succeeded.
func ExitsOnSuccess(p *sites.Package, loop *sites.Loop, request *ast.CallExpr) []Exit {
	return (&walker{Package: p, function: loop.Func, write: request, succeedsIn: loop.Node}).walk()
}

func (w *walker) walk() []Exit {
	if results := w.function.Signature.Results(); code.EndsInError(results) {
		w.result = results.At(results.Len() - 1)
	}
	w.visited = map[string]bool{}
	w.visit(cfg.New(w.function.Body, w.mayReturn).Blocks[0], state{errors: map[*types.Var]Value{}}.with(w.result, Nil))
	if len(w.visited) > maxStates || code.Any(w.function.Body, w.maySetResult) {
		return nil
	}
	return w.exits
}

// maySetResult is false for a deferred call that only looks at the result, as to log it.
func (w *walker) maySetResult(deferred *ast.DeferStmt) bool {
	return len(w.AssignmentsTo(deferred, w.result)) > 0 ||
		code.Any(deferred, func(address *ast.UnaryExpr) bool { return address.Op == token.AND && w.Mentions(address, w.result) })
}

func (w *walker) mayReturn(call *ast.CallExpr) bool {
	return !code.StartsWith(w.CalleeName(call), "Panic", "Panicf", "Fatal", "Fatalf", "Fatalln", "Exit", "Exitf", "Fail", "Failf")
}

func (w *walker) visit(block *cfg.Block, s state) {
	key := fmt.Sprintf("%d %#v", block.Index, s)
	if w.visited[key] || len(w.visited) > maxStates {
		return
	}
	w.visited[key] = true
	if s.failed && block.Stmt == w.succeedsIn && (block.Kind == cfg.KindForDone || block.Kind == cfg.KindRangeDone) {
		return
	}
	loopHead := block.Kind == cfg.KindForLoop || block.Kind == cfg.KindRangeLoop
	if s.failed && loopHead && code.Within(w.write, block.Stmt) {
		s.Retrying = true
	}
	for _, node := range block.Nodes {
		if code.Within(w.write, node) {
			if s.failed {
				w.exits = append(w.exits, Exit{Facts: s.Facts})
				return
			}
			s.failed = true
		}
		if s = w.step(node, s); code.Is[*ast.ReturnStmt](node) {
			w.exit(node.(*ast.ReturnStmt), s)
			return
		}
	}
	if len(block.Succs) == 2 && len(block.Nodes) > 0 {
		if condition, ok := block.Nodes[len(block.Nodes)-1].(ast.Expr); ok && (!loopHead || !countsAttempts(condition)) {
			for i, outcome := range []bool{true, false} {
				for _, next := range w.assume(condition, outcome, s) {
					w.visit(block.Succs[i], next)
				}
			}
			return
		}
	}
	for _, next := range block.Succs {
		w.visit(next, s)
	}
}

// countsAttempts reports whether a for statement's condition is like "i < 5".
func countsAttempts(condition ast.Expr) bool {
	comparison, ok := condition.(*ast.BinaryExpr)
	return ok && slices.Contains([]token.Token{token.LSS, token.LEQ, token.GTR, token.GEQ}, comparison.Op)
}

func (w *walker) exit(statement *ast.ReturnStmt, s state) {
	if !s.failed {
		return
	}
	value := Unknown
	if n := len(statement.Results); w.result != nil && n == 0 {
		value = s.errors[w.result]
	} else if w.result != nil {
		value = w.evaluate(statement.Results[n-1], &s)
	}
	w.exits = append(w.exits, Exit{Facts: s.Facts, Return: statement, Error: value})
}
