// Package flow follows the error of a failed write through a function, to find
// out what the function then returns.
package flow

import (
	"fmt"
	"go/ast"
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
	// Repeated means that the path came back to the write.
	Repeated bool

	failed, tested bool
}

// An Exit is the end of one path on which the write failed.
type Exit struct {
	Facts
	// Return is nil if the path is Repeated.
	Return *ast.ReturnStmt
	Error  Value
	// Flattener is the call that made a Flattened error.
	Flattener *ast.CallExpr
}

type state struct {
	Facts
	errors    map[*types.Var]Value
	flattener *ast.CallExpr
}

func (s state) with(v *types.Var, value Value) state {
	s.errors = maps.Clone(s.errors)
	s.errors[v] = value
	if value == Unknown {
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
	visited     map[string]bool
	exits       []Exit
}

// maxStates bounds the work on a function with very many error variables.
const maxStates = 20000

// Exits returns the ways in which function ends after write has failed. It
// returns none if a deferred call could change the result. resultTarget is the
// variable to which the function's error is finally assigned, or nil.
func Exits(p *sites.Package, function *sites.Func, write *ast.CallExpr, resultTarget *types.Var) []Exit {
	w := &walker{Package: p, function: function, write: write, overwritten: resultTarget, visited: map[string]bool{}}
	start := state{errors: map[*types.Var]Value{}}
	if results := function.Signature.Results(); code.EndsInError(results) {
		w.result = results.At(results.Len() - 1)
		start = start.with(w.result, Nil)
	}
	if code.Any(function.Body, func(deferred *ast.DeferStmt) bool { return p.Mentions(deferred, w.result) }) {
		return nil
	}
	w.visit(cfg.New(function.Body, w.mayReturn).Blocks[0], start)
	if len(w.visited) > maxStates {
		return nil
	}
	return w.exits
}

func (w *walker) mayReturn(call *ast.CallExpr) bool {
	return !code.StartsWith(w.CalleeName(call), "Panic", "Panicf", "Fatal", "Fatalf", "Fatalln", "Exit", "Exitf", "Fail", "Failf")
}

func (w *walker) visit(block *cfg.Block, s state) {
	key := fmt.Sprintf("%d %v %p %v", block.Index, s.Facts, s.flattener, byPosition(s.errors))
	if w.visited[key] || len(w.visited) > maxStates {
		return
	}
	w.visited[key] = true
	loopHead := block.Kind == cfg.KindForLoop || block.Kind == cfg.KindRangeLoop
	if s.failed && loopHead && code.Within(w.write, block.Stmt) {
		s.Retrying = true
	}
	for _, node := range block.Nodes {
		if code.Within(w.write, node) {
			if s.failed {
				s.Repeated = true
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
	if len(block.Succs) == 2 && len(block.Nodes) > 0 && !loopHead {
		if condition, ok := block.Nodes[len(block.Nodes)-1].(ast.Expr); ok {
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

func byPosition(errors map[*types.Var]Value) map[int]Value {
	positions := map[int]Value{}
	for v, value := range errors {
		positions[int(v.Pos())] = value
	}
	return positions
}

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
			s.flattener = before.flattener
		}
		local := tracked && (code.Within(target, w.function.Node) || target == w.overwritten)
		if !local && (tracked && value >= Failure || assignment.Value != nil && w.mentionsFailure(assignment.Value, before)) {
			s.Deliberate = true
		}
	}
	if send, ok := node.(*ast.SendStmt); ok && w.mentionsFailure(send, s) {
		s.Deliberate = true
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
	return slices.ContainsFunc(slices.Collect(code.All[*ast.Ident](node)), func(ident *ast.Ident) bool {
		return s.errors[w.Var(ident)] >= Failure
	})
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
	w.exits = append(w.exits, Exit{Facts: s.Facts, Return: statement, Error: value, Flattener: s.flattener})
}
