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
	loop    *sites.Loop
	call    *ast.CallExpr
	literal *ast.FuncLit
	// declaration is the top-level declaration that holds the loop.
	declaration ast.Node
	// plans is this plan and the earlier ones for its file.
	plans []*plan

	get, update *sites.Request
	// read and write are those requests with the handling of their errors.
	read, write handled
	// setup is the declarations before the Get.
	setup []ast.Stmt
	// moved is those of them that the new call needs in front of it.
	moved []ast.Stmt
	// dropped is the statements that the rewrite deletes or replaces.
	dropped []ast.Stmt

	// object is the variable that is edited and written.
	object *types.Var
	// hoisted is the name under which object is declared in front of the loop for
	// retryutil, or "" if it is a parameter or outlives the loop already.
	hoisted string
	// selfCopy is "object := original.DeepCopy()", if that follows the Get.
	selfCopy ast.Stmt
	original *types.Var

	// skips is the returns that end the loop successfully with no write.
	skips []*ast.ReturnStmt
	// redeclare is the Get's error variable, if the mutate needs one of its own.
	redeclare *types.Var
}

// newPlan's error says why the loop is left alone. earlier is the plans for
// other loops in the file.
func newPlan(p *sites.Package, loop *sites.Loop, earlier []*plan) (*plan, error) {
	if check := checks.FirstFinding(p, loop); check != "" {
		return nil, fmt.Errorf("retry-vet's %s check finds a bug in it; mend that first", check)
	}
	if code.Any(p.FileAt(loop.Node.Pos()), func(spec *ast.ImportSpec) bool { return spec.Name != nil && spec.Name.Name == "." }) {
		return nil, errors.New("its file has a dot import, which a rewrite could leave unused")
	}
	if loop.Form != sites.Retry {
		return nil, errors.New("it is not a call of RetryOnConflict or OnError")
	}
	if loop.Retriable != nil && !code.From(p.Named(loop.Retriable), code.APIErrors, "IsConflict") {
		return nil, errors.New("it has its own test of which errors to retry")
	}
	l := &plan{Package: p, loop: loop, call: loop.Node.(*ast.CallExpr), declaration: p.Declaration(loop.Node)}
	l.plans = append(slices.Clone(earlier), l)
	var ok bool
	if l.literal, ok = l.call.Args[len(l.call.Args)-1].(*ast.FuncLit); !ok {
		return nil, errors.New("its function is not a literal")
	}
	for _, step := range []func() error{
		l.findRequests, l.checkBackoff, l.findHandlers, l.findObject, l.findSetup, l.checkArguments,
		l.checkCalls, l.checkEdits, l.findSkips, l.checkErrorVariables, l.checkResult, l.checkUnused, l.checkMocks,
	} {
		if err := step(); err != nil {
			return nil, err
		}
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
	l.get, l.update = requests[0], writes[0]
	if l.get.Verb != "Get" {
		return errors.New("it does not begin with a client's Get")
	}
	if l.get.Subresource != "" || l.update.Subresource != "" && l.update.Subresource != sites.Status || l.get.Typed != l.update.Typed {
		return errors.New("it uses a subresource other than status")
	}
	return nil
}

func (l *plan) checkBackoff() error {
	if !code.From(l.Named(l.call.Args[0]), code.Retry, "DefaultRetry", "DefaultBackoff") {
		return errors.New("it has a backoff of its own")
	}
	return nil
}

func (l *plan) checkMocks() error {
	if mock := l.Mock(l.call); mock != "" {
		return fmt.Errorf("the package's tests can use the mock %s, and retry-gen calls more than Get and Update; move them to a fake client first", mock)
	}
	return nil
}

// keeps reports whether a node, or a variable's declaration, survives the rewrite where it stands.
func (l *plan) keeps(node code.Positioned) bool {
	return !slices.ContainsFunc(l.dropped, func(statement ast.Stmt) bool { return code.Within(node, statement) })
}

// keptMentions returns the places in root that name v and survive the rewrite.
func (l *plan) keptMentions(root ast.Node, v *types.Var) []*ast.Ident {
	var mentions []*ast.Ident
	for ident := range code.All[*ast.Ident](root) {
		if v != nil && l.Uses[ident] == v && l.keeps(ident) {
			mentions = append(mentions, ident)
		}
	}
	return mentions
}
