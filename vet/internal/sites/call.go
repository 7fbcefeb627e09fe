package sites

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// A Call is a call of retry-gen's runtime: a generated method, a writer, kretry,
// the controller-runtime adapter or retryutil.
type Call struct {
	*ast.CallExpr
	Name string
	// Kind is the type of the object.
	Kind types.Type
	// Mutate is nil if the call has none, or its body is out of sight.
	Mutate *Func
	// Subject is the variable that Mutate must edit: its parameter, or the object
	// that retryutil was given. For a writer it may be the status. It is nil if there is no such variable.
	Subject *types.Var
}

// IsEntryPoint recognises the type of every entry point by what they share: it
// takes ...kretry.CallOption and returns an error.
func IsEntryPoint(t types.Type) bool {
	signature, ok := t.(*types.Signature)
	return ok && code.From(variadicType(signature), code.Kretry, "CallOption") && code.EndsInError(signature.Results())
}

// Call returns nil unless node calls an entry point.
func (p *Package) Call(node ast.Node) *Call {
	expr, ok := node.(*ast.CallExpr)
	if !ok || !IsEntryPoint(p.TypeOf(expr.Fun)) {
		return nil
	}
	signature := p.TypeOf(expr.Fun).(*types.Signature)
	call := &Call{CallExpr: expr, Name: p.CalleeName(expr), Kind: signature.Results().At(0).Type()}
	if strings.HasPrefix(call.Name, "Save") && len(expr.Args) > 2 {
		call.Kind = p.TypeOf(expr.Args[2])
	}
	for i, arg := range expr.Args {
		mutate, ok := p.TypeOf(arg).Underlying().(*types.Signature)
		if !ok || !code.EndsInError(mutate.Results()) {
			continue
		}
		call.Mutate = p.Func(arg)
		switch {
		case call.Name == "Delete":
			// Its function is a check, which runs as often as a mutate but has nothing to edit.
		case mutate.Params().Len() == 0 && i > 0:
			object := code.Bare(expr.Args[i-1])
			call.Kind = p.TypeOf(object)
			if call.Mutate != nil && code.Is[*ast.FuncLit](call.Mutate.Node) {
				call.Subject = p.Var(object)
			}
		case mutate.Params().Len() == 1 && call.Mutate != nil:
			call.Subject = call.Mutate.Signature.Params().At(0)
		}
	}
	return call
}

// Is reports whether the call has one of names, or is a generated method for one.
func (c *Call) Is(names ...string) bool {
	return slices.Contains(names, strings.TrimSuffix(c.Name, "WithRetry"))
}

// Changes returns what the call's mutate does to its subject. Fields start at
// the object, even if the subject is its status.
func (c *Call) Changes(p *Package) []code.Use {
	if c.Subject == nil {
		return nil
	}
	uses := p.Changes(c.Mutate.Body, c.Subject)
	if !code.IsObject(c.Subject.Type()) {
		for i := range uses {
			uses[i].Fields = append([]string{"Status"}, uses[i].Fields...)
		}
	}
	return uses
}
