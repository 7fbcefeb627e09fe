package syntax

import (
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"strings"

	"k8s.io/gengo/v2/types"
)

// ExpansionSuffix follows a kind's name in the name of its expansion interface.
const ExpansionSuffix = "Expansion"

// IsInterface reports whether t is an interface that the package declares.
func (p *Package) IsInterface(t *types.Type) bool {
	return t.Name.Package == p.Path && t.Kind == types.Interface
}

// Embeds reports whether the package's interface outer embeds its type inner,
// directly or not. inner need not be declared.
func (p *Package) Embeds(outer, inner string) bool {
	return slices.Contains(p.withEmbedded(outer), inner)
}

// withEmbedded lists an interface, and then all names of this package that it
// embeds, directly or not.
func (p *Package) withEmbedded(outer string) []string {
	names, seen := []string{outer}, map[string]bool{outer: true}
	for i := 0; i < len(names); i++ {
		decl := p.Decls[names[i]]
		if decl == nil {
			continue
		}
		for _, embedded := range decl.Embeds {
			if name := embedded.Name; name.Package == p.Path && !seen[name.Name] {
				names, seen[name.Name] = append(names, name.Name), true
			}
		}
	}
	return names
}

// flattenInterfaces gives each interface the methods of those that it embeds
// from its own package, as gengo does.
func (p *Package) flattenInterfaces() {
	for _, outer := range slices.Sorted(maps.Keys(p.Types)) {
		if !p.IsInterface(p.Types[outer]) {
			continue
		}
		methods := map[string]*types.Type{}
		for _, inner := range p.withEmbedded(outer) {
			for name, method := range p.Types[inner].Methods {
				if methods[name] == nil {
					methods[name], p.Decls[outer+"."+name] = method, p.Decls[inner+"."+name]
				}
			}
		}
		p.Types[outer].Methods = methods
	}
}

// PlaceholderKind returns "Widget" if decl is "type WidgetExpansion interface{}",
// which client-gen writes for a kind without a widget_expansion.go. Otherwise it returns "".
func PlaceholderKind(decl ast.Decl) string {
	group, ok := decl.(*ast.GenDecl)
	if !ok || group.Tok != token.TYPE || group.Lparen.IsValid() {
		return ""
	}
	spec := group.Specs[0].(*ast.TypeSpec)
	body, ok := spec.Type.(*ast.InterfaceType)
	kind, named := strings.CutSuffix(spec.Name.Name, ExpansionSuffix)
	if !ok || !named || body.Methods.NumFields() > 0 || spec.TypeParams != nil || spec.Assign.IsValid() {
		return ""
	}
	return kind
}

// holdsOnlyPlaceholders reports whether file has nothing else in it. A file with a
// package comment does not count: client-gen's doc.go has no declarations either.
func holdsOnlyPlaceholders(file *ast.File) bool {
	return file.Doc == nil && !slices.ContainsFunc(file.Decls, func(decl ast.Decl) bool { return PlaceholderKind(decl) == "" })
}
