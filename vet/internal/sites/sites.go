// Package sites finds what the checks and the rewriter look at: hand-written
// retry loops, requests to the API server, and calls of retry-gen's runtime.
package sites

import (
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/retry-gen/retry-gen/vet/internal/code"
)

// finder yields a [*Package]. It uses no facts, which would make the
// drivers run it on every dependency.
var finder = &analysis.Analyzer{
	Name:       "retrysites",
	Doc:        "find retry loops and calls of retry-gen's runtime",
	Requires:   []*analysis.Analyzer{inspect.Analyzer},
	ResultType: reflect.TypeFor[*Package](),
	Run:        run,
	// The driver has printed the errors already. Were this skipped, it would add a
	// line for every check and package.
	RunDespiteErrors: true,
}

// A Site is a [*Loop], a [*Call] or a [*Request].
type Site any

// Package is a package with the sites in it. Generated files have none.
type Package struct {
	*code.Package
	Pkg   *types.Package
	Sites []Site

	declarations map[types.Object]*ast.FuncDecl
	// statusKinds are the types whose status the package writes through the subresource.
	statusKinds map[types.Object]bool
}

// NewAnalyzer returns an analyzer that looks at a package's sites.
func NewAnalyzer(name, doc string, run func(*analysis.Pass, *Package) error) *analysis.Analyzer {
	return &analysis.Analyzer{
		Name:     name,
		Doc:      doc,
		URL:      "https://github.com/retry-gen/retry-gen/blob/main/docs/vet.md",
		Requires: []*analysis.Analyzer{finder},
		// A package that does not compile has no sites.
		RunDespiteErrors: true,
		Run:              func(pass *analysis.Pass) (any, error) { return nil, run(pass, pass.ResultOf[finder].(*Package)) },
	}
}

func run(pass *analysis.Pass) (any, error) {
	root := pass.ResultOf[inspect.Analyzer].(*inspector.Inspector).Root()
	p := &Package{
		Package:      &code.Package{Info: pass.TypesInfo, Fset: pass.Fset, Root: root, Files: pass.Files},
		Pkg:          pass.Pkg,
		declarations: map[types.Object]*ast.FuncDecl{},
		statusKinds:  map[types.Object]bool{},
	}
	if len(pass.TypeErrors) > 0 || p.lacksTypes() {
		return p, nil
	}
	files := slices.DeleteFunc(slices.Clone(pass.Files), ast.IsGenerated)
	for _, file := range files {
		for _, decl := range file.Decls {
			if function, ok := decl.(*ast.FuncDecl); ok && function.Body != nil {
				p.declarations[p.Defs[function.Name]] = function
			}
		}
	}
	for _, file := range files {
		for cursor := range p.Cursor(file).Preorder((*ast.CallExpr)(nil), (*ast.ForStmt)(nil), (*ast.RangeStmt)(nil)) {
			p.add(cursor.Node())
		}
	}
	return p, nil
}

// lacksTypes reports whether an error in an imported package has left gaps in
// this one's types, which is no error of its own.
func (p *Package) lacksTypes() bool {
	for cursor := range p.Root.Preorder((*ast.CallExpr)(nil), (*ast.SelectorExpr)(nil)) {
		if p.TypeOf(cursor.Node().(ast.Expr)) == nil {
			return true
		}
	}
	return false
}

func (p *Package) add(node ast.Node) {
	var statusKind types.Type
	if loop := p.loop(node); loop != nil {
		p.Sites = append(p.Sites, loop)
	} else if call := p.Call(node); call != nil {
		p.Sites = append(p.Sites, call)
		if call.Is("UpdateStatus", "SetStatus", "SaveStatus") {
			statusKind = call.Kind
		}
	} else if request := p.Request(node); request != nil {
		p.Sites = append(p.Sites, request)
		if request.Subresource == Status {
			statusKind = p.TypeOf(request.Object)
		}
	}
	// Tests are left out, so that a package has the same findings with and without them.
	if code.Member(statusKind, "Status") != nil && !p.InTest(node) {
		p.statusKinds[code.TypeName(statusKind)] = true
	}
}

// HasStatusSubresource reports whether the server is known to ignore kind's
// status in a plain update. A generated UpdateStatus method proves nothing,
// because client-gen writes one whether or not the CRD has the subresource.
func (p *Package) HasStatusSubresource(kind types.Type) bool {
	return IsBuiltIn(kind) || code.TypeName(kind) != nil && p.statusKinds[code.TypeName(kind)]
}

// IsBuiltIn reports whether kind is one of Kubernetes' own.
func IsBuiltIn(kind types.Type) bool {
	name := code.TypeName(kind)
	return name != nil && name.Pkg() != nil && strings.HasPrefix(name.Pkg().Path(), "k8s.io/api/")
}

// A Func is a function literal or a declared function.
type Func struct {
	Node      ast.Node
	Signature *types.Signature
	Body      *ast.BlockStmt
}

// ErrorResult returns the last result if it is an error, and otherwise nil.
func (f *Func) ErrorResult() *types.Var {
	if results := f.Signature.Results(); code.EndsInError(results) {
		return results.At(results.Len() - 1)
	}
	return nil
}

func (p *Package) asFunc(node ast.Node) *Func {
	switch node := node.(type) {
	case *ast.FuncLit:
		return &Func{node, p.TypeOf(node).(*types.Signature), node.Body}
	case *ast.FuncDecl:
		return &Func{node, p.Defs[node.Name].Type().(*types.Signature), node.Body}
	}
	return nil
}

// Func returns the function that expr denotes, or nil if its body is not in the
// package or cannot be told. It is nil for T.method too, whose arguments are not the method's parameters.
func (p *Package) Func(expr ast.Expr) *Func {
	selector, isSelector := ast.Unparen(expr).(*ast.SelectorExpr)
	if decl := p.declarations[p.Named(expr)]; decl != nil && (!isSelector || !p.Types[selector.X].IsType()) {
		return p.asFunc(decl)
	}
	if p.Var(expr) != nil {
		expr = p.Resolve(p.Declaration(expr), expr)
	}
	return p.asFunc(ast.Unparen(expr))
}

// Deep returns use, followed by what a function of the package does to the object if use passes it whole.
func (p *Package) Deep(use code.Use) []code.Use {
	call, ok := use.Node.(*ast.CallExpr)
	if !ok || len(use.Fields) > 0 || p.Func(call.Fun) == nil {
		return []code.Use{use}
	}
	helper := p.Func(call.Fun)
	param := helper.Signature.Recv()
	if i := slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return code.Within(use.Ident, arg) }); i >= 0 {
		param = helper.Signature.Params().At(min(i, helper.Signature.Params().Len()-1))
	}
	return append([]code.Use{use}, p.Changes(helper.Body, param)...)
}

// ReachesUnnamed reports whether root may get at the object in the outer variable v without
// naming v: through a function that it calls, or through another variable for that object.
func (p *Package) ReachesUnnamed(root ast.Node, v *types.Var) bool {
	throughAlias := func(assignment code.Assignment) bool {
		target, value := p.Var(assignment.Target), p.Var(code.Bare(assignment.Value))
		return target == v && p.Mentions(root, value) || value == v && p.Mentions(root, target)
	}
	throughCall := func(call *ast.CallExpr) bool {
		if function := p.Func(call.Fun); function != nil {
			return p.Mentions(function.Body, v)
		}
		return p.Var(call.Fun) != nil && !code.From(code.TypeName(p.TypeOf(call.Fun)), "context")
	}
	return !code.Within(v, root) && (code.Any(root, throughCall) || slices.ContainsFunc(code.Assignments(p.Declaration(root)), throughAlias))
}

// Enclosing returns the innermost function around node, or nil.
func (p *Package) Enclosing(node ast.Node) *Func {
	for cursor := range p.Cursor(node).Enclosing((*ast.FuncLit)(nil), (*ast.FuncDecl)(nil)) {
		return p.asFunc(cursor.Node())
	}
	return nil
}
