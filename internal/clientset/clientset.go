// Package clientset reads what a clientset offers: its groups, their kinds, and
// the methods that each kind should get. Both modes of output share this model.
package clientset

import (
	"context"
	"errors"
	"go/token"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/locate"
	"github.com/retry-gen/retry-gen/internal/parallel"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

// InterfaceSuffix ends the name of each interface that client-gen declares.
const InterfaceSuffix = "Interface"

// A Clientset is the package that has Interface, with a getter for each group.
type Clientset struct {
	Location  locate.Package
	Package   *syntax.Package
	Universe  types.Universe
	Interface *types.Type
	Pos       token.Position
	Groups    []*Group

	loader   *syntax.Loader
	packages map[string]*syntax.Package
}

// A Group is one version of an API group: a typed package.
type Group struct {
	// ID is the end of the package's path: "apps/v1".
	ID        string
	Getter    string
	Interface *types.Type
	Package   *syntax.Package
	Kinds     []*Kind
}

// A Kind is a getter of a group, and the interface that it returns.
type Kind struct {
	// Name is "Deployment", and ID "apps/v1.Deployment".
	Name, ID   string
	Getter     string
	Namespaced bool
	Interface  *types.Type
	Pos        token.Position
	// Object is the pointer type that Get returns. For a kind without Get it is
	// that of its first subresource, and Verbs is empty.
	Object *types.Type
	// Verbs lists the interface's methods that the runtime can call.
	Verbs []string
	// Methods lists the methods to generate.
	Methods []Method
	// Notes say what was passed over, and why.
	Notes []string
}

// Read reads the clientset at a location.
func Read(ctx context.Context, location locate.Package) (*Clientset, error) {
	loader := syntax.NewLoader()
	cs := &Clientset{Location: location, Universe: loader.Universe, loader: loader, packages: map[string]*syntax.Package{}}
	top, err := cs.load(location)
	if err != nil {
		return nil, err
	}
	cs.Package, cs.packages[top.Path], cs.Interface = top, top, top.Type(InterfaceSuffix)
	if top.IsInterface(cs.Interface) {
		cs.Pos = top.Decls[InterfaceSuffix].Pos
		if err := cs.findGroups(); err != nil {
			return nil, err
		}
	}
	if len(cs.Groups) == 0 {
		return nil, notAClientset(top)
	}
	err = parallel.Each(cs.Groups, func(group *Group) error {
		found, err := location.Import(ctx, group.Interface.Name.Package)
		if err != nil {
			return problem.At(top.Decls[InterfaceSuffix+"."+group.Getter].Pos, "the package of %s is missing: %w", group.Getter, err)
		}
		group.Package, err = cs.load(found)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, group := range cs.Groups {
		cs.packages[group.Package.Path] = group.Package
	}
	var errs []error
	for _, group := range cs.Groups {
		errs = append(errs, cs.findKinds(ctx, group))
	}
	return cs, errors.Join(errs...)
}

// Load parses another package into the clientset's Universe. It may be called
// concurrently for different packages.
func (cs *Clientset) Load(importPath string, dir *source.Dir) (*syntax.Package, error) {
	return cs.loader.Load(importPath, dir)
}

func (cs *Clientset) load(location locate.Package) (*syntax.Package, error) {
	dir, err := source.ReadDir(location.Dir)
	if err != nil {
		return nil, err
	}
	return cs.Load(location.ImportPath, dir)
}

// loadImports adds to cs.packages those that it lacks.
func (cs *Clientset) loadImports(ctx context.Context, importPaths ...string) error {
	missing := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(importPaths))), func(path string) bool { return cs.packages[path] != nil })
	found, err := cs.Location.Imports(ctx, missing)
	if err != nil {
		return err
	}
	loaded, err := parallel.Map(missing, func(path string) (*syntax.Package, error) { return cs.load(found[path]) })
	for i, path := range missing {
		cs.packages[path] = loaded[i]
	}
	return err
}

// Kinds returns the kinds of all groups.
func (cs *Clientset) Kinds() []*Kind {
	var kinds []*Kind
	for _, group := range cs.Groups {
		kinds = append(kinds, group.Kinds...)
	}
	return kinds
}

func (cs *Clientset) findGroups() error {
	byID := map[string]*Group{}
	for _, getter := range slices.Sorted(maps.Keys(cs.Interface.Methods)) {
		signature := cs.Interface.Methods[getter].Signature
		if !token.IsExported(getter) || len(signature.Parameters) != 0 || len(signature.Results) != 1 {
			continue
		}
		result := signature.Results[0].Type
		pkg := result.Name.Package
		named := result.Name.Name == getter+InterfaceSuffix
		if pkg == cs.Interface.Name.Package || getter == "Discovery" || !named && !strings.Contains(pkg, "/typed/") {
			continue
		}
		group := &Group{ID: path.Base(path.Dir(pkg)) + "/" + path.Base(pkg), Getter: getter, Interface: result}
		switch other := byID[group.ID]; {
		case other == nil:
			byID[group.ID] = group
			cs.Groups = append(cs.Groups, group)
		case other.Interface != result:
			return problem.At(cs.Pos, "%s and %s are both the group %s, so their kinds cannot be told apart; move one to a clientset of its own",
				other.Getter, getter, group.ID)
		case named: // The other is a deprecated shorthand, such as Core for CoreV1.
			other.Getter = getter
		}
	}
	return nil
}

func (cs *Clientset) findKinds(ctx context.Context, group *Group) error {
	pkg := group.Package
	if !pkg.IsInterface(group.Interface) {
		return problem.In(pkg.Dir, "does not declare the interface %s, which the clientset's %s returns; run client-gen again",
			group.Interface.Name.Name, group.Getter)
	}
	decl := pkg.Decls[group.Interface.Name.Name]
	for _, embedded := range decl.Embeds {
		if embedded.Name.Package == pkg.Path && pkg.Decls[embedded.Name.Name] == nil {
			return problem.At(decl.Pos, "%s embeds %s, which is not declared; run client-gen again", group.Interface.Name.Name, embedded.Name.Name)
		}
	}
	seen := map[*types.Type]bool{}
	var errs []error
	for _, getter := range slices.Sorted(maps.Keys(group.Interface.Methods)) {
		kind := kindOf(group, getter)
		if kind == nil || seen[kind.Interface] {
			continue
		}
		seen[kind.Interface] = true
		group.Kinds = append(group.Kinds, kind)
		errs = append(errs, cs.findMethods(ctx, pkg, kind))
	}
	return errors.Join(errs...)
}

// kindOf returns nil if the group's method is not the getter of a kind.
func kindOf(group *Group, getter string) *Kind {
	signature := group.Interface.Methods[getter].Signature
	namespaced := len(signature.Parameters) == 1 && signature.Parameters[0].Type == types.String
	if !token.IsExported(getter) || len(signature.Results) != 1 || len(signature.Parameters) > 0 && !namespaced {
		return nil
	}
	result := signature.Results[0].Type
	name, ok := strings.CutSuffix(result.Name.Name, InterfaceSuffix)
	if !ok || !token.IsExported(name) || !group.Package.IsInterface(result) {
		return nil
	}
	return &Kind{
		Name: name, ID: group.ID + "." + name, Getter: getter, Namespaced: namespaced, Interface: result,
		Pos: group.Package.Decls[result.Name.Name].Pos,
	}
}

func (k *Kind) note(pos token.Position, format string, args ...any) {
	k.Notes = append(k.Notes, problem.At(pos, format, args...).Error())
}
