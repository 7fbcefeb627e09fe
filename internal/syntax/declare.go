package syntax

import (
	"go/ast"

	"k8s.io/gengo/v2/types"
)

// declare enters the file's declarations. Of two with one name, such as those
// for different platforms, the first is kept.
func (f *file) declare() {
	if f.pkg.Name == "" {
		f.pkg.Name = f.ast.Name.Name
	}
	f.readImports()
	ast.Inspect(f.ast, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			f.declareFunc(node)
		case *ast.TypeSpec:
			f.declareType(node)
		case *ast.ValueSpec:
			for _, name := range node.Names {
				f.add(name.Name, name)
			}
		}
		return false
	})
}

// add returns nil if the name is taken.
func (f *file) add(name string, at ast.Node) *Decl {
	decl := &Decl{Pos: f.fset.PositionFor(at.Pos(), false), File: f.src}
	switch first := f.pkg.Decls[name]; {
	case first == nil || name == "_":
		f.pkg.Decls[name] = decl
		return decl
	case f.src.IsOutput:
		f.pkg.Clashes[name] = first
	case first.File.IsOutput:
		f.pkg.Clashes[name] = decl
	}
	return nil
}

func (f *file) declareType(spec *ast.TypeSpec) {
	decl := f.add(spec.Name.Name, spec.Name)
	if decl == nil {
		return
	}
	decl.IsAlias, decl.IsGeneric = spec.Assign.IsValid(), spec.TypeParams != nil
	t := f.pkg.Type(spec.Name.Name)
	switch expr := ast.Unparen(spec.Type).(type) {
	case *ast.InterfaceType:
		t.Kind = types.Interface
		for _, field := range expr.Methods.List {
			if signature, ok := field.Type.(*ast.FuncType); ok && len(field.Names) == 1 {
				f.declareMethod(t, field.Names[0], signature)
			} else if embedded := f.typeOf(field.Type).Name; embedded.Package == f.pkg.Path {
				decl.Embeds = append(decl.Embeds, embedded.Name)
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
		owner.Methods[name.Name] = f.funcType(signature)
	}
	return decl
}

func (f *file) declareFunc(fn *ast.FuncDecl) {
	var decl *Decl
	if fn.Recv.NumFields() == 0 {
		decl = f.add(fn.Name.Name, fn.Name)
	} else if receiver := Deref(f.typeOf(fn.Recv.List[0].Type)); receiver.Name.Package == f.pkg.Path {
		if decl = f.declareMethod(receiver, fn.Name, fn.Type); decl != nil {
			f.pkg.Receivers[fn.Name.Name] = append(f.pkg.Receivers[fn.Name.Name], receiver)
		}
	}
	if decl != nil {
		decl.readBody(fn)
	}
}
