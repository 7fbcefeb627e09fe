package syntax

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/gengo/v2/types"
)

// IsInterface reports whether t is an interface that the package declares.
func (p *Package) IsInterface(t *types.Type) bool {
	return t.Name.Package == p.Path && t.Kind == types.Interface
}

// Embeds reports whether the package's interface outer embeds its type inner,
// directly or not. inner need not be declared.
func (p *Package) Embeds(outer, inner string) bool {
	return slices.Contains(p.WithEmbedded(outer), inner)
}

// WithEmbedded lists an interface, and then all names of this package that it
// embeds, directly or not.
func (p *Package) WithEmbedded(outer string) []string {
	names, seen := []string{outer}, map[string]bool{outer: true}
	for i := 0; i < len(names); i++ {
		for _, embedded := range cmp.Or(p.Decls[names[i]], &Decl{}).Embeds {
			if !seen[embedded] {
				names, seen[embedded] = append(names, embedded), true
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
		for _, inner := range p.WithEmbedded(outer) {
			for name, method := range p.Types[inner].Methods {
				if methods[name] == nil {
					methods[name], p.Decls[outer+"."+name] = method, p.Decls[inner+"."+name]
				}
			}
		}
		p.Types[outer].Methods = methods
	}
}
