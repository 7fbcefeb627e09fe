package flow

import (
	"go/ast"
	"go/token"
	"regexp"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// evaluate returns what is known about the error that expr yields. It records
// in s the call that flattens the failure.
func (w *walker) evaluate(expr ast.Expr, s *state) Value {
	call, ok := ast.Unparen(expr).(*ast.CallExpr)
	switch {
	case w.IsNil(expr):
		return Nil
	case !ok:
		return s.errors[w.Var(expr)]
	case call == w.write && w.succeedsIn != nil:
		return Nil
	case call == w.write:
		return Failure
	case w.PassesError(call):
		return w.evaluate(call.Args[0], s)
	case w.MakesError(call):
		return w.evaluateMessage(call, s)
	case s.failed && w.isRead(call) && !w.mentionsFailure(call, *s):
		return Reread
	}
	return Unknown
}

func (w *walker) evaluateMessage(call *ast.CallExpr, s *state) Value {
	if !w.mentionsFailure(call, *s) {
		return NonNil
	}
	if format := w.Text(call.Args[0]); w.IsCallTo(call, "fmt") {
		if format == "" || reordering.MatchString(format) {
			return Unknown
		}
		for i, verb := range Verbs(format) {
			if format[verb] == 'w' && i+1 < len(call.Args) && w.mentionsFailure(call.Args[i+1], *s) {
				return w.evaluate(call.Args[i+1], s)
			}
		}
	}
	s.Flattener = call
	return Flattened
}

var (
	directive = regexp.MustCompile(`%[-+# 0-9.]*[a-zA-Z%]`)
	// reordering matches an explicit index or a *, with which the nth verb need not take the nth operand.
	reordering = regexp.MustCompile(`%[-+# 0-9.]*[*\[]`)
)

// Verbs returns, for each operand of a format, the offset of its verb's letter.
func Verbs(format string) []int {
	var offsets []int
	for _, match := range directive.FindAllStringIndex(format, -1) {
		if letter := match[1] - 1; format[letter] != '%' {
			offsets = append(offsets, letter)
		}
	}
	return offsets
}

// assume returns the states in which condition has that outcome: none if it cannot.
func (w *walker) assume(condition ast.Expr, outcome bool, s state) []state {
	switch e := ast.Unparen(condition).(type) {
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			return w.assume(e.X, !outcome, s)
		}
	case *ast.BinaryExpr:
		if e.Op == token.LAND || e.Op == token.LOR {
			return w.assumeLogical(e, outcome, s)
		}
		if tested := w.NilTested(e); tested != nil && code.IsError(w.TypeOf(tested)) {
			return w.assumeNil(tested, (e.Op == token.EQL) == outcome, s)
		}
	case *ast.CallExpr:
		if w.IsCallTo(e, code.APIErrors) && len(e.Args) > 0 {
			return w.assumeReason(e, outcome, s)
		}
	}
	if s.failed && (s.tested || s.Retrying || w.mentionsFailure(condition, s)) {
		s.Deliberate = true
	}
	return []state{s}
}

func (w *walker) assumeLogical(e *ast.BinaryExpr, outcome bool, s state) []state {
	decisive := e.Op == token.LOR
	var states []state
	if outcome == decisive {
		states = w.assume(e.X, decisive, s)
	}
	for _, undecided := range w.assume(e.X, !decisive, s) {
		states = slices.Concat(states, w.assume(e.Y, outcome, undecided))
	}
	return states
}

func (w *walker) assumeNil(tested ast.Expr, isNil bool, s state) []state {
	switch value := w.evaluate(tested, &s); value {
	case Unknown, Reread:
		s.Deliberate = s.Deliberate || s.failed && w.Var(tested) == nil && value == Unknown
		if s = s.with(w.Var(tested), NonNil); isNil {
			s = s.with(w.Var(tested), Nil)
		}
	default:
		if isNil != (value == Nil) {
			return nil
		}
		s.tested = s.tested || value >= Failure
	}
	return []state{s}
}

// assumeReason handles a predicate of the API's errors package, such as IsNotFound.
func (w *walker) assumeReason(predicate *ast.CallExpr, outcome bool, s state) []state {
	value := w.evaluate(predicate.Args[0], &s)
	aboutConflict := w.CalleeName(predicate) == "IsConflict"
	switch {
	case value == Nil && outcome:
		return nil
	case value == Failure && aboutConflict:
		if outcome && s.NoConflict || !outcome && s.Conflict {
			return nil
		}
		s.Conflict, s.NoConflict, s.tested = outcome, !outcome, true
	case value == Failure && outcome:
		if s.Conflict {
			return nil
		}
		s.NoConflict, s.Deliberate = true, true
	case outcome:
		s.Deliberate = s.Deliberate || s.failed
	}
	return []state{s}
}
