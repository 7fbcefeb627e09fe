package rewrite

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/flow"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

// checkCalls refuses what would behave differently inside a mutate, whose
// errors are never retried.
func (l *plan) checkCalls() error {
	if len(code.Own[*ast.DeferStmt](l.literal.Body))+len(code.Own[*ast.LabeledStmt](l.literal.Body)) > 0 {
		return errors.New("it has a defer or a label")
	}
	for _, call := range code.All[*ast.CallExpr](l.literal.Body) {
		if l.keeps(call) && l.mayWrite(call, map[ast.Node]bool{}) {
			return errors.New("it calls " + types.ExprString(call.Fun) + ", which may write or return a conflict")
		}
	}
	return nil
}

// mayWrite looks into the package's own functions, each once.
func (l *plan) mayWrite(call *ast.CallExpr, seen map[ast.Node]bool) bool {
	if request := l.Request(call); request != nil {
		return request.Writes()
	}
	helper := l.Func(call.Fun)
	if helper == nil {
		return l.Writes(call) || l.hasClientAtHand(call) || l.IsCallTo(call, code.APIErrors, "NewConflict")
	}
	if seen[helper.Node] {
		return false
	}
	seen[helper.Node] = true
	return code.Any(helper.Body, func(inner *ast.CallExpr) bool { return l.mayWrite(inner, seen) })
}

// hasClientAtHand reports whether call can fail, and gets a context or a client.
func (l *plan) hasClientAtHand(call *ast.CallExpr) bool {
	if !code.EndsInError(l.TypeOf(call)) {
		return false
	}
	if receiver := l.Receiver(call); receiver != nil && !code.IsObject(l.TypeOf(receiver)) {
		fields, ok := code.Pointee(l.TypeOf(receiver)).Underlying().(*types.Struct)
		if !ok || slices.ContainsFunc(slices.Collect(fields.Fields()), func(field *types.Var) bool { return code.ReachesServer(field.Type()) }) {
			return true
		}
	}
	return l.GetsClient(call)
}

func (l *plan) checkEdits() error {
	changes := slices.DeleteFunc(l.Changes(l.literal.Body, l.object), func(use code.Use) bool { return !l.keeps(use.Node) })
	if len(changes) == 0 {
		return errors.New("it edits nothing, and retry-gen would skip the write")
	}
	for _, use := range changes {
		switch section := use.Section(); {
		case use.Effect == code.Rebinds:
			return errors.New("it assigns another object to " + l.object.Name())
		case use.SetsIdentity():
			return errors.New("it assigns the whole object, its metadata or its identity")
		case section == "" && l.Request(use.Node) != nil:
			return errors.New("it reads the object twice")
		case use.IsAlias() && (section == "" || l.takesAddress(use.Node)) && l.escapes(use.Node):
			return errors.New("it keeps a pointer to the object")
		case use.Effect == code.Edits && section != "" && section != "Object" && (section == "Status") != (l.update.Subresource == sites.Status):
			return errors.New("it edits " + section + ", which this write may not store")
		}
	}
	return nil
}

// takesAddress reports whether node takes the address of a part of the object.
func (l *plan) takesAddress(node ast.Node) bool {
	return code.Any(node, func(address *ast.UnaryExpr) bool { return address.Op == token.AND && l.RootVar(address) == l.object })
}

// escapes reports whether node may store a pointer in something that outlives an attempt.
func (l *plan) escapes(node ast.Node) bool {
	assignments := code.AssignmentsOf(node)
	return l.name != "" && (len(assignments) == 0 || slices.ContainsFunc(assignments, func(assignment code.Assignment) bool {
		target := l.Var(assignment.Target)
		return target == nil || !code.Within(target, l.literal)
	}))
}

// findSkips sorts the returns that are kept. In a mutate, nil asks for the write,
// so each must be known to be nil or not.
func (l *plan) findSkips() error {
	returned := map[*ast.ReturnStmt][]flow.Value{}
	for _, path := range flow.Paths(l.Package, l.call, l.get.CallExpr, flow.Nil) {
		returned[path.Return] = slices.Compact(append(returned[path.Return], path.Error))
	}
	for _, statement := range code.Own[*ast.ReturnStmt](l.literal.Body) {
		switch {
		case code.Within(statement, l.read...) && returned[statement] != nil:
			return errors.New("it does more with the Get's error than return it")
		case !l.keeps(statement):
		case len(statement.Results) == 1 && l.IsNil(statement.Results[0]):
			l.skips = append(l.skips, statement)
		case l.ignoresNotFound:
			return errors.New("it ignores NotFound, which an error of its own could be too")
		case !slices.Equal(returned[statement], []flow.Value{flow.NonNil}) && (len(statement.Results) == 0 || !l.isErrorValue(statement.Results[0])):
			return errors.New("it returns, without writing, an error that may be nil")
		}
	}
	return nil
}

// isErrorValue reports whether result is a sentinel, a literal or a new API error.
func (l *plan) isErrorValue(result ast.Expr) bool {
	if v, ok := l.Named(result).(*types.Var); ok {
		return v.Kind() == types.PackageVar && code.StartsWith(v.Name(), "Err") && v.Name() != "err"
	}
	return code.Is[*ast.CompositeLit](code.Bare(result)) || l.IsCallTo(result, code.APIErrors) && code.StartsWith(l.CalleeName(result), "New")
}
