package sites

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// An Endpoint is the part of a resource to which a request goes.
type Endpoint int

const (
	// Other is another subresource, or an endpoint that cannot be told.
	Other Endpoint = iota
	// Main is the resource itself.
	Main
	// Status is the status subresource.
	Status
)

// A Request is a call of a typed, dynamic or controller-runtime client.
type Request struct {
	*ast.CallExpr
	// Verb is Get, List, Create, Update, Patch, Apply or Delete.
	Verb     string
	Endpoint Endpoint
	// Typed is false for controller-runtime.
	Typed bool
	// Method selects the method from the client: c.Status in c.Status().Update.
	Method *ast.SelectorExpr
	// Object is the argument that is an object, if there is one.
	Object ast.Expr
}

// Writes reports whether the request changes anything.
func (r *Request) Writes() bool { return r.Verb != "Get" && r.Verb != "List" }

var verbs = []string{"Get", "List", "Create", "Update", "Patch", "Apply", "Delete"}

// Request recognises a client's method by its name and by the type of its
// options, so that wrappers and narrow interfaces count too. It returns nil for
// any other call.
func (p *Package) Request(call *ast.CallExpr) *Request {
	method, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr)
	if !ok {
		return nil
	}
	i := slices.IndexFunc(verbs, func(verb string) bool { return strings.HasPrefix(method.Sel.Name, verb) })
	signature, ok := p.TypeOf(method).(*types.Signature)
	if i < 0 || !ok || p.Selections[method] == nil || len(call.Args) < 2 {
		return nil
	}
	r := &Request{CallExpr: call, Verb: verbs[i], Method: method}
	if i := slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return code.IsObject(p.TypeOf(arg)) }); i >= 0 {
		r.Object = call.Args[i]
	}
	suffix := strings.TrimPrefix(method.Sel.Name, r.Verb)
	switch option := variadicType(signature); {
	case code.From(option, code.Client, r.Verb+"Option", "DeleteAllOfOption"):
		r.Endpoint = endpointNamed(suffix)
	case code.From(option, code.Client, "SubResource"+r.Verb+"Option"):
		p.findSubresource(r)
	case slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		return code.From(code.TypeName(p.TypeOf(arg)), code.MetaV1, r.Verb+"Options")
	}):
		r.Typed, r.Endpoint = true, endpointNamed(suffix)
		if signature.Variadic() && len(call.Args) >= signature.Params().Len() {
			r.Endpoint = p.subresource(call.Args[len(call.Args)-1])
		}
	default:
		return nil
	}
	return r
}

func (p *Package) findSubresource(r *Request) {
	getter, ok := ast.Unparen(r.Method.X).(*ast.CallExpr)
	if !ok || p.Receiver(getter) == nil {
		return
	}
	r.Method = ast.Unparen(getter.Fun).(*ast.SelectorExpr)
	switch name := r.Method.Sel.Name; {
	case name == "Status":
		r.Endpoint = Status
	case name == "SubResource" && len(getter.Args) == 1:
		r.Endpoint = p.subresource(getter.Args[0])
	}
}

func (p *Package) subresource(name ast.Expr) Endpoint {
	if text, _ := p.Text(name); text == "status" {
		return Status
	}
	return Other
}

// endpointNamed judges by what follows the verb in a method's name.
func endpointNamed(suffix string) Endpoint {
	switch suffix {
	case "":
		return Main
	case "Status":
		return Status
	}
	return Other
}

// variadicType returns the declaration of T in a signature that ends in ...T, or nil.
func variadicType(signature *types.Signature) types.Object {
	if !signature.Variadic() {
		return nil
	}
	if options, ok := signature.Params().At(signature.Params().Len() - 1).Type().(*types.Slice); ok {
		return code.TypeName(options.Elem())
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
	t := p.TypeOf(r.Method.X)
	for _, field := range p.Embedded(r.Method) {
		member, _, _ := types.LookupFieldOrMethod(t, true, p.Pkg, field)
		if member == nil {
			return false
		}
		t = member.Type()
	}
	return code.From(code.TypeName(t), code.Client, "Client", "WithWatch")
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
	named := p.Callee(call)
	names := []string{"CreateOrUpdate", "CreateOrPatch"}
	return code.From(named, code.ControllerUtil, names...) || code.From(named, code.ControllerRuntime, names...)
}
