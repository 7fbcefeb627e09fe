// Package clientset reads what a clientset offers: its groups, their kinds, and
// the methods that each kind should get. Both modes of output share this model.
package clientset

import (
	"errors"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/locate"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

const (
	// InterfaceSuffix ends the name of each interface that client-gen declares.
	InterfaceSuffix = "Interface"
	// TypedDir is the directory of a clientset that holds its groups.
	TypedDir = "typed"
)

// A Clientset is the package that has Interface, with a getter for each group.
type Clientset struct {
	locate.Package
	// Decl is the declaration of Interface.
	*syntax.Decl
	Interface *types.Type
	Universe  types.Universe
	Groups    []*Group
	// Kinds has the kinds of all groups.
	Kinds []*Kind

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
	// Writer is nil until [Kind.ReadWriter] finds that the kind can have one.
	Writer *Writer
	// Notes say what was passed over, and why.
	Notes []string

	clientset *Clientset
	group     *Group
}

// HasLayout reports whether dir is laid out like a clientset.
func HasLayout(dir string) bool {
	files, _ := fs.Glob(os.DirFS(dir), "*.go") // The pattern is valid.
	return len(files) > 0 && locate.Exists(filepath.Join(dir, TypedDir))
}

// Read reads the clientset at a location. Any other package gives one without Groups.
func Read(location locate.Package) (*Clientset, error) {
	cs := &Clientset{Package: location, Universe: types.Universe{}, packages: map[string]*syntax.Package{}}
	pkg, err := cs.load(location.ImportPath)
	if err != nil {
		return nil, err
	}
	if cs.Interface = pkg.Type(InterfaceSuffix); pkg.IsInterface(cs.Interface) {
		cs.Decl = pkg.Decls[InterfaceSuffix]
		if err := cs.findGroups(); err != nil {
			return nil, err
		}
	}
	var errs []error
	for _, group := range cs.Groups {
		if group.Package, err = cs.load(group.Interface.Name.Package); err == nil {
			err = cs.findKinds(group)
		}
		errs = append(errs, err)
	}
	return cs, errors.Join(errs...)
}

// load returns a package that the clientset imports, and reads it the first time.
func (cs *Clientset) load(importPath string) (*syntax.Package, error) {
	if pkg := cs.packages[importPath]; pkg != nil {
		return pkg, nil
	}
	dir, err := cs.DirOf(importPath)
	if err == nil {
		cs.packages[importPath], err = syntax.LoadDir(cs.Universe, importPath, dir)
	}
	return cs.packages[importPath], err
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
		if other := byID[group.ID]; other != nil && other.Interface != result {
			return problem.At(cs.Pos, "%s and %s are both the group %s, so their kinds cannot be told apart; move one to a clientset of its own",
				other.Getter, getter, group.ID)
		}
		byID[group.ID] = group // CoreV1 replaces a deprecated shorthand such as Core, which sorts first.
	}
	cs.Groups = slices.SortedFunc(maps.Values(byID), func(a, b *Group) int { return strings.Compare(a.Getter, b.Getter) })
	return nil
}

func (cs *Clientset) findKinds(group *Group) error {
	pkg := group.Package
	for _, name := range pkg.WithEmbedded(group.Interface.Name.Name) {
		if pkg.Decls[name] == nil {
			return problem.In(pkg.Dir, "does not declare %s, which the clientset's %s needs; run client-gen again", name, group.Getter)
		}
	}
	var errs []error
	for _, getter := range slices.Sorted(maps.Keys(group.Interface.Methods)) {
		kind := cs.kindOf(group, getter)
		if kind != nil && !slices.ContainsFunc(group.Kinds, func(other *Kind) bool { return other.Interface == kind.Interface }) {
			group.Kinds, cs.Kinds = append(group.Kinds, kind), append(cs.Kinds, kind)
			errs = append(errs, kind.findMethods())
		}
	}
	return errors.Join(errs...)
}

// kindOf returns nil if the group's method is not the getter of a kind.
func (cs *Clientset) kindOf(group *Group, getter string) *Kind {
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
		Pos: group.Package.Decls[result.Name.Name].Pos, clientset: cs, group: group,
	}
}

// Has reports whether all of verbs are among the kind's Verbs.
func (k *Kind) Has(verbs ...string) bool {
	return !slices.ContainsFunc(verbs, func(verb string) bool { return !slices.Contains(k.Verbs, verb) })
}

func (k *Kind) note(pos token.Position, format string, args ...any) {
	k.Notes = append(k.Notes, problem.At(pos, format, args...).Error())
}
