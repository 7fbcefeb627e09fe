package syntax

import (
	"go/ast"
	gotypes "go/types"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/gengo/v2/types"
)

// maxDepth bounds the nesting of a type. Each level's name contains all those
// below it, so a very deep type would take quadratic memory.
const maxDepth = 16

// unsupported stands for the types that no method of interest mentions, such
// as functions, channels and arrays. It equals no other type.
var unsupported = &types.Type{Name: types.Name{Name: "?"}, Kind: types.Unsupported}

var majorVersion = regexp.MustCompile(`[/.]v\d+$`)

// Deref returns what t points to, or t if it is no pointer.
func Deref(t *types.Type) *types.Type {
	if t.Kind == types.Pointer {
		return t.Elem
	}
	return t
}

func (f *file) typeOf(expr ast.Expr) *types.Type {
	return f.nestedType(expr, 0)
}

// nestedType returns the Universe's one value for a type, so that types can be
// compared as pointers. An instance of a generic type is that generic type.
func (f *file) nestedType(expr ast.Expr, depth int) *types.Type {
	if depth++; depth > maxDepth {
		return unsupported
	}
	switch expr := ast.Unparen(expr).(type) {
	case *ast.Ident:
		if _, predeclared := gotypes.Universe.Lookup(expr.Name).(*gotypes.TypeName); predeclared {
			return f.universe.Type(types.Name{Name: expr.Name})
		}
		return f.pkg.Type(expr.Name)
	case *ast.SelectorExpr:
		if qualifier, ok := expr.X.(*ast.Ident); ok {
			if importPath := f.importPath(qualifier.Name); importPath != "" {
				return f.universe.Type(types.Name{Package: importPath, Name: expr.Sel.Name})
			}
		}
	case *ast.StarExpr:
		return f.derived(types.Pointer, "*", f.nestedType(expr.X, depth))
	case *ast.Ellipsis:
		return f.derived(types.Slice, "[]", f.nestedType(expr.Elt, depth))
	case *ast.ArrayType:
		if expr.Len == nil {
			return f.derived(types.Slice, "[]", f.nestedType(expr.Elt, depth))
		}
	case *ast.MapType:
		if key := f.nestedType(expr.Key, depth); key != unsupported {
			t := f.derived(types.Map, "map["+key.String()+"]", f.nestedType(expr.Value, depth))
			if t.Kind == types.Map {
				t.Key = key
			}
			return t
		}
	case *ast.IndexExpr:
		return f.nestedType(expr.X, depth)
	case *ast.IndexListExpr:
		return f.nestedType(expr.X, depth)
	}
	return unsupported
}

func (f *file) derived(kind types.Kind, prefix string, elem *types.Type) *types.Type {
	if elem == unsupported {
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
	fields := make([]*types.ParamResult, 0, list.NumFields())
	for _, field := range list.List {
		t := f.typeOf(field.Type)
		if len(field.Names) == 0 {
			fields = append(fields, &types.ParamResult{Type: t})
		}
		for _, name := range field.Names {
			fields = append(fields, &types.ParamResult{Name: name.Name, Type: t})
		}
	}
	return fields
}

// readImports names the file's imports. client-gen names all of its own; for an
// unnamed one, the conventions of import paths say what the package is called.
func (f *file) readImports() {
	f.imports = map[string]string{}
	for _, spec := range f.ast.Imports {
		f.universe.AddImports(f.pkg.Path, pathOf(spec))
		if spec.Name != nil {
			f.nameImport(spec.Name.Name, spec)
		}
	}
	for _, spec := range f.ast.Imports {
		if spec.Name == nil {
			f.nameImport(path.Base(pathOf(spec)), spec)
		}
	}
}

func (f *file) nameImport(name string, spec *ast.ImportSpec) {
	if f.imports[name] == "" {
		f.imports[name] = pathOf(spec)
		if _, known := f.pkg.ImportNames[name]; !known {
			f.pkg.ImportNames[name] = f.position(spec)
		}
	}
}

// importPath returns "" if it cannot tell which import is meant.
func (f *file) importPath(qualifier string) string {
	importPath, known := f.imports[qualifier]
	if !known {
		importPath = f.guessImport(qualifier)
		f.imports[qualifier] = importPath
	}
	return importPath
}

// guessImport finds the unnamed import of a package that is not called after
// its directory: one whose path has the name in it, such as "go-yaml.v3", or
// else the only one that the file seems not to use.
func (f *file) guessImport(qualifier string) string {
	if f.qualifiers == nil {
		f.qualifiers = map[string]bool{}
		ast.Inspect(f.ast, func(node ast.Node) bool {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				if name, ok := selector.X.(*ast.Ident); ok {
					f.qualifiers[name.Name] = true
				}
			}
			return true
		})
	}
	var unused []string
	for _, spec := range f.ast.Imports {
		if spec.Name == nil && !f.qualifiers[path.Base(pathOf(spec))] {
			unused = append(unused, pathOf(spec))
		}
	}
	if len(unused) > 1 {
		unused = slices.DeleteFunc(unused, func(importPath string) bool {
			base := path.Base(majorVersion.ReplaceAllString(importPath, ""))
			return !strings.Contains(strings.ReplaceAll(base, "-", ""), qualifier)
		})
	}
	if len(unused) != 1 {
		return ""
	}
	return unused[0]
}

func pathOf(spec *ast.ImportSpec) string {
	importPath, _ := strconv.Unquote(spec.Path.Value) // The parser has checked it.
	return importPath
}
