package syntax

import (
	"go/ast"
	"go/token"
	"maps"
	"slices"

	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/expansion"
)

// declare enters the file's declarations. Of two with one name, such as those
// for different platforms, the first is kept.
func (f *file) declare() {
	if f.pkg.Name == "" {
		f.pkg.Name = f.ast.Name.Name
	}
	f.readImports()
	for _, decl := range f.ast.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			f.declareFunc(decl)
		case *ast.GenDecl:
			f.declareSpecs(decl)
		}
	}
}

func (f *file) position(node ast.Node) token.Position {
	return f.fset.PositionFor(node.Pos(), false)
}

// add returns nil if the name is taken.
func (f *file) add(name string, at ast.Node) *Decl {
	if f.pkg.Decls[name] != nil {
		return nil
	}
	decl := &Decl{Pos: f.position(at), ByClientGen: f.byClientGen}
	f.pkg.Decls[name] = decl
	return decl
}

func (f *file) declareSpecs(group *ast.GenDecl) {
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.ValueSpec:
			for _, name := range spec.Names {
				f.add(name.Name, name)
			}
		case *ast.TypeSpec:
			if decl := f.add(spec.Name.Name, spec.Name); decl != nil {
				decl.Placeholder = f.holdsPlaceholders && expansion.PlaceholderKind(group) != ""
				decl.IsAlias, decl.IsGeneric = spec.Assign.IsValid(), spec.TypeParams != nil
				f.declareType(spec, decl)
			}
		}
	}
}

func (f *file) declareType(spec *ast.TypeSpec, decl *Decl) {
	t := f.pkg.Type(spec.Name.Name)
	switch expr := ast.Unparen(spec.Type).(type) {
	case *ast.InterfaceType:
		t.Kind = types.Interface
		for _, field := range expr.Methods.List {
			if signature, ok := field.Type.(*ast.FuncType); ok && len(field.Names) == 1 {
				f.declareMethod(t, field.Names[0], signature)
			} else {
				decl.Embeds = append(decl.Embeds, f.typeOf(field.Type))
			}
		}
	case *ast.StructType:
		t.Kind = types.Struct
		for _, field := range expr.Fields.List {
			f.declareField(t, field)
		}
	default:
		t.Kind, t.Underlying = types.Alias, f.typeOf(expr)
	}
}

func (f *file) declareField(owner *types.Type, field *ast.Field) {
	t := f.typeOf(field.Type)
	if len(field.Names) == 0 {
		name := Deref(t).Name.Name
		f.add(owner.Name.Name+"."+name, field)
		owner.Members = append(owner.Members, types.Member{Name: name, Type: t, Embedded: true})
	}
	for _, name := range field.Names {
		f.add(owner.Name.Name+"."+name.Name, name)
		owner.Members = append(owner.Members, types.Member{Name: name.Name, Type: t})
	}
}

func (f *file) declareMethod(owner *types.Type, name *ast.Ident, signature *ast.FuncType) *Decl {
	decl := f.add(owner.Name.Name+"."+name.Name, name)
	if decl != nil {
		if owner.Methods == nil {
			owner.Methods = map[string]*types.Type{}
		}
		owner.Methods[name.Name] = f.funcType(signature, 0)
	}
	return decl
}

func (f *file) declareFunc(fn *ast.FuncDecl) {
	var decl *Decl
	if fn.Recv.NumFields() == 0 {
		if decl = f.add(fn.Name.Name, fn.Name); decl != nil {
			f.pkg.Function(fn.Name.Name).Underlying = f.funcType(fn.Type, 0)
		}
	} else if receiver := Deref(f.typeOf(fn.Recv.List[0].Type)); receiver.Name.Package == f.pkg.Path {
		if decl = f.declareMethod(receiver, fn.Name, fn.Type); decl != nil {
			f.pkg.Receivers[fn.Name.Name] = append(f.pkg.Receivers[fn.Name.Name], receiver)
		}
	}
	if decl != nil {
		decl.Body = summarize(fn)
	}
}

// flattenInterfaces gives each interface the methods of those that it embeds
// from its own package, as gengo does.
func flattenInterfaces(pkg *Package) {
	visited := map[*types.Type]bool{}
	var flatten func(t *types.Type)
	flatten = func(t *types.Type) {
		if visited[t] {
			return
		}
		visited[t] = true
		for _, embedded := range pkg.Decls[t.Name.Name].Embeds {
			if !pkg.IsInterface(embedded) {
				continue
			}
			flatten(embedded)
			if t.Methods == nil {
				t.Methods = map[string]*types.Type{}
			}
			for name, method := range embedded.Methods {
				if t.Methods[name] == nil {
					t.Methods[name] = method
					pkg.Decls[t.Name.Name+"."+name] = pkg.Decls[embedded.Name.Name+"."+name]
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pkg.Types)) {
		if t := pkg.Types[name]; pkg.IsInterface(t) {
			flatten(t)
		}
	}
}

// IsInterface reports whether t is an interface that the package declares.
func (p *Package) IsInterface(t *types.Type) bool {
	return t.Name.Package == p.Path && t.Kind == types.Interface
}

// Embeds reports whether the package's interface outer embeds its type inner,
// directly or not. inner need not be declared.
func (p *Package) Embeds(outer, inner string) bool {
	seen := map[string]bool{outer: true}
	for queue := []string{outer}; len(queue) > 0; queue = queue[1:] {
		decl := p.Decls[queue[0]]
		if decl == nil {
			continue
		}
		for _, embedded := range decl.Embeds {
			if name := embedded.Name; name.Package == p.Path && !seen[name.Name] {
				seen[name.Name] = true
				queue = append(queue, name.Name)
			}
		}
	}
	return seen[inner]
}
