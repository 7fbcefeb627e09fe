package flow

import (
	"go/ast"
	"go/token"
	"regexp"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// evaluate returns what is known about the error that expr yields. It records
// in path the call that flattens the failure.
func (w *walker) evaluate(expr ast.Expr, path *Path) Value {
	switch call, ok := ast.Unparen(expr).(*ast.CallExpr); {
	case expr == nil, w.IsNil(expr):
		return Nil
	case !ok:
		return path.errors[w.Var(expr)]
	case call == w.request:
		return w.outcome
	case w.IsCallTo(call, code.Client, "IgnoreNotFound") && w.evaluate(call.Args[0], path) == NotFound:
		return Nil
	case w.PassesError(call):
		return w.evaluate(call.Args[0], path)
	case w.MakesError(call):
		return w.evaluateMessage(call, path)
	case path.sent && w.Reads(call) && !w.mentionsFailure(call, *path):
		return Reread
	}
	return Unknown
}

func (w *walker) evaluateMessage(call *ast.CallExpr, path *Path) Value {
	if !w.mentionsFailure(call, *path) {
		return NonNil
	}
	if format := w.Text(call.Args[0]); w.IsCallTo(call, "fmt") {
		if format == "" || reordering.MatchString(format) {
			return Unknown
		}
		for i, verb := range Verbs(format, call) {
			if format[verb] == 'w' && w.mentionsFailure(call.Args[i+1], *path) {
				return w.evaluate(call.Args[i+1], path)
			}
		}
	}
	path.Flattener = call
	return Flattened
}

var (
	directive = regexp.MustCompile(`%[-+# 0-9.]*[a-zA-Z%]`)
	// reordering matches an explicit index or a *, with which the nth verb need not take the nth operand.
	reordering = regexp.MustCompile(`%[-+# 0-9.]*[*\[]`)
)

// Verbs returns, for each operand that follows the format in call, the offset of its verb's letter.
func Verbs(format string, call *ast.CallExpr) []int {
	var offsets []int
	for _, match := range directive.FindAllStringIndex(format, -1) {
		if letter := match[1] - 1; format[letter] != '%' {
			offsets = append(offsets, letter)
		}
	}
	return offsets[:min(len(offsets), len(call.Args)-1)]
}

// branch goes on with yes if condition can be true, and with no if it can be false.
func (w *walker) branch(condition ast.Expr, path Path, yes, no func(Path)) {
	unary, _ := ast.Unparen(condition).(*ast.UnaryExpr)
	binary, _ := ast.Unparen(condition).(*ast.BinaryExpr)
	call, _ := ast.Unparen(condition).(*ast.CallExpr)
	right := func(path Path) { w.branch(binary.Y, path, yes, no) }
	switch {
	case unary != nil && unary.Op == token.NOT:
		w.branch(unary.X, path, no, yes)
	case binary != nil && binary.Op == token.LAND:
		w.branch(binary.X, path, right, no)
	case binary != nil && binary.Op == token.LOR:
		w.branch(binary.X, path, yes, right)
	case binary != nil && code.IsError(w.TypeOf(w.NilTested(binary))):
		if binary.Op == token.NEQ {
			yes, no = no, yes
		}
		w.branchOnNil(w.NilTested(binary), path, yes, no)
	case w.IsCallTo(condition, code.APIErrors) && len(call.Args) > 0:
		w.branchOnReason(call, path, yes, no)
	default:
		path.Deliberate = path.Deliberate || path.sent
		yes(path)
		no(path)
	}
}

func (w *walker) branchOnNil(tested ast.Expr, path Path, isNil, notNil func(Path)) {
	switch value := w.evaluate(tested, &path); value {
	case Nil:
		isNil(path)
	case Unknown, Reread:
		path.Deliberate = path.Deliberate || path.sent && w.Var(tested) == nil && value == Unknown
		isNil(path.with(w.Var(tested), Nil))
		notNil(path.with(w.Var(tested), NonNil))
	default:
		notNil(path)
	}
}

// branchOnReason handles a predicate of the API's errors package, such as IsNotFound.
func (w *walker) branchOnReason(predicate *ast.CallExpr, path Path, yes, no func(Path)) {
	switch value, name := w.evaluate(predicate.Args[0], &path), w.CalleeName(predicate); {
	case value == Conflict && name == "IsConflict", value == NotFound && name == "IsNotFound":
		path.Recognized = true
		yes(path)
	case value == Nil, value > Failure, value == Failure && (name == "IsConflict" || name == "IsNotFound"):
		no(path)
	default:
		no(path)
		path.Deliberate = path.Deliberate || path.sent
		yes(path)
	}
}
