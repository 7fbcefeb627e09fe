package syntax

import (
	"cmp"
	"go/ast"
	gotypes "go/types"
	"path"
	"regexp"
	"strconv"

	"k8s.io/gengo/v2/types"
)

// unsupported stands for the types that no method of interest mentions, such
// as functions, maps and slices of pointers. It equals no other type.
var unsupported = &types.Type{Name: types.Name{Name: "?"}, Kind: types.Unsupported}

// assumedName is the name that goimports expects of a package, such as yaml for
// "a/go-yaml.v3" and klog for "a/klog/v2". It gives any other import an alias.
var assumedName = regexp.MustCompile(`(?:^|/)(?:go-)?(\w+)[^/]*?(?:/v\d+)?$`)

// Deref returns what t points to, or t if it is no pointer.
func Deref(t *types.Type) *types.Type {
	if t.Kind == types.Pointer {
		return t.Elem
	}
	return t
}

// typeOf returns the Universe's one value for a type, so that types can be
// compared as pointers. An instance of a generic type is that generic type.
func (f *file) typeOf(expr ast.Expr) *types.Type {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.Ident:
		if _, predeclared := gotypes.Universe.Lookup(expr.Name).(*gotypes.TypeName); predeclared {
			return f.universe.Type(types.Name{Name: expr.Name})
		}
		return f.pkg.Type(expr.Name)
	case *ast.SelectorExpr:
		qualifier := gotypes.ExprString(expr.X)
		if importPath := cmp.Or(f.imports[qualifier], f.assumedImports[qualifier]); importPath != "" {
			return f.universe.Type(types.Name{Package: importPath, Name: expr.Sel.Name})
		}
	case *ast.StarExpr:
		return f.derived(types.Pointer, "*", f.typeOf(expr.X))
	case *ast.Ellipsis:
		return f.derived(types.Slice, "[]", f.typeOf(expr.Elt))
	case *ast.ArrayType:
		if expr.Len == nil {
			return f.derived(types.Slice, "[]", f.typeOf(expr.Elt))
		}
	case *ast.IndexExpr:
		return f.typeOf(expr.X)
	case *ast.IndexListExpr:
		return f.typeOf(expr.X)
	}
	return unsupported
}

func (f *file) derived(kind types.Kind, prefix string, elem *types.Type) *types.Type {
	if elem == unsupported || elem.Elem != nil {
		return unsupported
	}
	t := f.universe.Type(types.Name{Name: prefix + elem.String()})
	t.Kind, t.Elem = kind, elem
	return t
}

func (f *file) funcType(expr *ast.FuncType) *types.Type {
	signature := &types.Signature{Parameters: f.fields(expr.Params), Results: f.fields(expr.Results)}
	if params := expr.Params.List; len(params) > 0 {
		_, signature.Variadic = params[len(params)-1].Type.(*ast.Ellipsis)
	}
	return &types.Type{Name: types.Name{Name: "func"}, Kind: types.Func, Signature: signature}
}

func (f *file) fields(list *ast.FieldList) []*types.ParamResult {
	if list == nil {
		return nil
	}
	var fields []*types.ParamResult
	for _, field := range list.List {
		for range max(len(field.Names), 1) {
			fields = append(fields, &types.ParamResult{Type: f.typeOf(field.Type)})
		}
	}
	return fields
}

// readImports names the file's imports. client-gen names all of its own; for an
// unnamed one, the conventions of import paths say what the package is called.
func (f *file) readImports() {
	f.imports, f.assumedImports = map[string]string{}, map[string]string{}
	for _, spec := range f.ast.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value) // The parser has checked it.
		f.universe.AddImports(f.pkg.Path, importPath)
		name := path.Base(importPath)
		if spec.Name != nil {
			name = spec.Name.Name
		} else if match := assumedName.FindStringSubmatch(importPath); match != nil {
			f.assumedImports[match[1]] = importPath
		}
		if spec.Name != nil || f.imports[name] == "" {
			f.imports[name] = importPath
		}
	}
}
