package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/checks"
	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

// A plan is a loop that has been taken apart. What is left of its function
// literal when the dropped statements are gone becomes the mutate.
type plan struct {
	*sites.Package
	call    *ast.CallExpr
	literal *ast.FuncLit
	// declaration is the top-level declaration that holds the loop.
	declaration ast.Node
	// plans is this plan and the earlier ones for that declaration.
	plans []*plan

	get, update *sites.Request
	// The literal begins with declarations, the Get with the handling of its error, and the rest.
	setup, read, edit []ast.Stmt
	// write is the update with the handling of its error.
	write []ast.Stmt
	// ignoresNotFound means that a missing object ends the loop successfully.
	ignoresNotFound bool
	// skips is the returns that end the loop successfully with no write.
	skips []*ast.ReturnStmt

	// object is the variable that is edited and written. original is the one that was read, if that is another.
	object, original *types.Var
	// name is what the new code declares it as. It is "" if retryutil is given the
	// very object that the loop read into.
	name string

	// dropped is the statements that the rewrite deletes, and substitutes what it puts in the place of some.
	dropped     []ast.Stmt
	substitutes map[ast.Stmt]string
	// front is the new call's arguments, and the declarations that move in front of it.
	front []ast.Node
	// names is what all the plans declare in front of their calls.
	names []string
}

// newPlan's error says why the loop is left alone. earlier is the plans for
// other loops in the file.
func newPlan(p *sites.Package, loop *sites.Loop, earlier []*plan) (*plan, error) {
	call, _ := loop.Node.(*ast.CallExpr)
	switch check := checks.FirstFinding(p, loop); {
	case check != "":
		return nil, fmt.Errorf("retry-vet's %s check finds a bug in it; mend that first", check)
	case code.Any(p.FileAt(loop.Node.Pos()), func(spec *ast.ImportSpec) bool { return spec.Name != nil && spec.Name.Name == "." }):
		return nil, errors.New("its file has a dot import, which a rewrite could leave unused")
	case loop.Form != sites.Retry:
		return nil, errors.New("it is not a call of RetryOnConflict or OnError")
	case loop.Retriable != nil && !code.From(p.Named(loop.Retriable), code.APIErrors, "IsConflict"):
		return nil, errors.New("it has its own test of which errors to retry")
	case !code.Is[*ast.FuncLit](call.Args[len(call.Args)-1]):
		return nil, errors.New("its function is not a literal")
	}
	l := &plan{Package: p, call: call, literal: p.Parent(loop.Body).(*ast.FuncLit), declaration: p.Declaration(call), substitutes: map[ast.Stmt]string{}}
	l.plans = []*plan{l}
	if n := len(earlier); n > 0 && earlier[n-1].declaration == l.declaration {
		l.plans, l.names = append(l.plans, earlier[n-1].plans...), slices.Clone(earlier[n-1].names)
	}
	for _, step := range []func() error{
		l.findRequests, l.findHandlers, l.findObject, l.placeDeclarations, l.checkSetup, l.checkArguments,
		l.checkCalls, l.checkEdits, l.findSkips, l.checkErrorVariables, l.checkResult,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if mock := p.Mock(call); mock != "" {
		return nil, fmt.Errorf("the package's tests can use the mock %s, and retry-gen calls more than Get and Update; move them to a fake client first", mock)
	}
	return l, nil
}

func (l *plan) findRequests() error {
	requests := l.Requests(l.literal.Body)
	writes := slices.DeleteFunc(slices.Clone(requests), func(r *sites.Request) bool { return !r.Writes() })
	if len(writes) > 1 {
		return errors.New("it makes more than one write")
	}
	if len(writes) == 0 || writes[0].Verb != "Update" || writes[0].Object == nil {
		return errors.New("it does not call a client's Update or UpdateStatus itself")
	}
	switch l.get, l.update = requests[0], writes[0]; {
	case l.get.Verb != "Get":
		return errors.New("it does not begin with a client's Get")
	case l.get.Subresource != "" || l.update.Subresource != "" && l.update.Subresource != sites.Status || l.get.Typed != l.update.Typed:
		return errors.New("it uses a subresource other than status")
	case !code.From(l.Named(l.call.Args[0]), code.Retry, "DefaultRetry", "DefaultBackoff"):
		return errors.New("it has a backoff of its own")
	}
	return nil
}

// keeps reports whether a node, or a variable's declaration, survives the rewrite where it stands.
func (l *plan) keeps(node code.Positioned) bool { return !code.Within(node, l.dropped...) }

// survives reports whether node is still somewhere in the file after its rewrites.
func (l *plan) survives(node code.Positioned) bool {
	return !slices.ContainsFunc(l.plans, func(other *plan) bool { return !other.keeps(node) && !code.Within(node, other.front...) })
}

// survivingUses returns the uses of v in root that survive the rewrites.
func (l *plan) survivingUses(root ast.Node, v *types.Var) []code.Use {
	return slices.DeleteFunc(l.AllUses(root, v), func(use code.Use) bool { return !l.survives(use.Ident) })
}
