package sites

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// Status is the name of the status subresource.
const Status = "status"

// A Request is a call of a typed, dynamic or controller-runtime client.
type Request struct {
	*ast.CallExpr
	// Verb is Get, List, Create, Update, Patch, Apply or Delete.
	Verb string
	// Subresource is "" for the resource itself, and "?" if it cannot be told.
	Subresource string
	// Typed is false for controller-runtime.
	Typed bool
	// Method selects the method from the client: c.Status in c.Status().Update.
	Method *ast.SelectorExpr
	// Object is the argument that is an object, if there is one.
	Object ast.Expr
}

// Writes reports whether the request changes anything.
func (r *Request) Writes() bool { return r.Verb != "Get" && r.Verb != "List" }

// Is reports whether r, which may be nil, has that verb.
func (r *Request) Is(verb string) bool { return r != nil && r.Verb == verb }

var verbs = []string{"Get", "List", "Create", "Update", "Patch", "Apply", "Delete"}

// Request recognises a client's method by its name and by the type of its
// options, so that wrappers and narrow interfaces count too. It returns nil for
// any other node.
func (p *Package) Request(node ast.Node) *Request {
	call, ok := node.(*ast.CallExpr)
	if !ok || p.Receiver(call) == nil || len(call.Args) < 2 {
		return nil
	}
	method := ast.Unparen(call.Fun).(*ast.SelectorExpr)
	i := slices.IndexFunc(verbs, func(verb string) bool { return strings.HasPrefix(method.Sel.Name, verb) })
	signature, ok := p.TypeOf(method).(*types.Signature)
	if i < 0 || !ok {
		return nil
	}
	r := &Request{CallExpr: call, Verb: verbs[i], Subresource: strings.ToLower(method.Sel.Name[len(verbs[i]):]), Method: method}
	if i := slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return code.IsObject(p.TypeOf(arg)) }); i >= 0 {
		r.Object = call.Args[i]
	}
	switch option := variadicType(signature); {
	case code.From(option, code.Client, r.Verb+"Option", "DeleteAllOfOption"):
	case code.From(option, code.Client, "SubResource"+r.Verb+"Option"):
		r.Subresource = "?"
		if getter, ok := method.X.(*ast.CallExpr); ok && p.Receiver(getter) != nil {
			r.Method = ast.Unparen(getter.Fun).(*ast.SelectorExpr)
			if r.Method.Sel.Name == "Status" || len(getter.Args) == 1 && p.Text(getter.Args[0]) == Status {
				r.Subresource = Status
			}
		}
	case slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		return code.From(code.TypeName(p.TypeOf(arg)), code.MetaV1, r.Verb+"Options")
	}):
		r.Typed = true
		if signature.Variadic() && len(call.Args) >= signature.Params().Len() {
			r.Subresource = cmp.Or(p.Text(call.Args[len(call.Args)-1]), "?")
		}
	default:
		return nil
	}
	return r
}

// variadicType returns the declaration of T in a signature that ends in ...T, or nil.
func variadicType(signature *types.Signature) types.Object {
	if signature.Variadic() {
		if options, ok := signature.Params().At(signature.Params().Len() - 1).Type().(*types.Slice); ok {
			return code.TypeName(options.Elem())
		}
	}
	return nil
}

// ClientPath spells out r's client, with the embedded fields that the source leaves
// out: r.Get and r.Client.Get both give r.Client.
func (p *Package) ClientPath(r *Request) string {
	return strings.Join(append([]string{p.Print(r.Method.X)}, p.Embedded(r.Method)...), ".")
}

// IsWholeClient reports whether [Package.ClientPath] can be passed as a client.Client.
func (p *Package) IsWholeClient(r *Request) bool {
	client, err := types.Eval(p.Fset, p.Pkg, r.Pos(), p.ClientPath(r))
	return err == nil && code.From(code.TypeName(client.Type), code.Client, "Client", "WithWatch")
}

// Requests returns the requests in body, without those of its function literals.
func (p *Package) Requests(body ast.Node) []*Request {
	var requests []*Request
	for _, call := range code.Own[*ast.CallExpr](body) {
		if request := p.Request(call); request != nil {
			requests = append(requests, request)
		}
	}
	return requests
}

// Updates returns the [Package.Requests] that replace an object.
func (p *Package) Updates(body ast.Node) []*Request {
	return slices.DeleteFunc(p.Requests(body), func(r *Request) bool { return r.Verb != "Update" || r.Object == nil })
}

// Writes reports whether call writes to the server, itself or through one
// function of the package.
func (p *Package) Writes(call *ast.CallExpr) bool {
	if request := p.Request(call); request != nil {
		return request.Writes()
	}
	if p.Call(call) != nil || p.CreatesOrUpdates(call) {
		return true
	}
	helper := p.Func(call.Fun)
	return helper != nil && slices.ContainsFunc(p.Requests(helper.Body), (*Request).Writes)
}

// CreatesOrUpdates reports whether call is one of controllerutil's functions
// that read and write an object.
func (p *Package) CreatesOrUpdates(call *ast.CallExpr) bool {
	return p.IsCallTo(call, code.ControllerUtil, "CreateOrUpdate", "CreateOrPatch") || p.IsCallTo(call, code.ControllerRuntime, "CreateOrUpdate", "CreateOrPatch")
}
