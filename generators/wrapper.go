package generators

import (
	"context"
	"go/token"
	"path"
	"path/filepath"

	"k8s.io/gengo/v2/namer"
	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/locate"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

func (p *plan) planWrapper(ctx context.Context, cs *input) error {
	dir, err := findOutputDir(ctx, p.opts.OutputDir)
	if err != nil {
		return err
	}
	importPath := locate.InModule(ctx, dir).ImportPath
	if cs.Universe[importPath] != nil && importPath != "" {
		return problem.In(dir, "is the clientset or is imported by it, so a wrapper there would be an import cycle; give --output-dir a directory of its own")
	}
	pkg, err := syntax.LoadDir(cs.Universe, dir, dir) // Nothing here imports it, so any unique path will do.
	if err != nil {
		return err
	}
	if pkg.Name == "" {
		pkg.Name = p.opts.wrapperName()
	}

	planned := p.addPackage(pkg, cs)
	planned.declare("Clientset", "New")
	addFile(planned, source.MethodsFile, "wrapper clientset", cs.Interface)
	for _, group := range cs.Groups {
		writers := writersData{Group: group.Getter, Defaults: "New(nil).defaults"}
		// Only the client of a wrapped group can carry the options that were given to New.
		if kinds := p.wrappedKinds(group); len(kinds) > 0 {
			planned.wrapGroup(group, kinds)
			writers.DefaultsFunc = "defaultsOf" + group.Getter
			writers.Defaults = writers.DefaultsFunc + "(client)"
		}
		p.planWriters(planned, source.GroupFile(group.ID+"/writers"), group, writers)
	}
	return nil
}

// wrapGroup adds the group's file. All groups share the package, so names start with the group's.
func (p *packagePlan) wrapGroup(group *clientset.Group, kinds []*clientset.Kind) {
	data := groupData{Group: group}
	p.declare(group.Getter+"Client", "Clientset."+group.Getter)
	for _, kind := range kinds {
		wrapped := kindData{
			Kind: kind, Declares: group.Getter + kind.Interface.Name.Name, Defaults: "c.clientset.defaults",
			Client: &clientset.Client{Name: namer.IL(group.Getter) + kind.Getter, Namespace: "namespace", Identity: "clientset.Interface"},
		}
		p.declare(wrapped.Declares, wrapped.Client.Name, group.Getter+"Client."+kind.Getter)
		data.Wrapped = append(data.Wrapped, wrapped)
	}
	addFile(p, source.GroupFile(group.ID), "wrapper group", data)
}

func (p *plan) planWrapperRemoval(ctx context.Context) error {
	path, err := findOutputDir(ctx, p.opts.OutputDir)
	if err != nil {
		return err
	}
	dir, err := source.ReadDir(path)
	if err != nil {
		return err
	}
	p.addPackage(&syntax.Package{Package: &types.Package{}, Source: dir}, &input{})
	return nil
}

// wrappedKinds returns copies of the group's selected kinds, less the methods that
// the original interface has. That is only a warning: the user may not own the clientset.
func (p *plan) wrappedKinds(group *clientset.Group) []*clientset.Kind {
	var kinds []*clientset.Kind
	for _, kind := range filter(group.Kinds, p.wants) {
		wrapped := *kind
		wrapped.Methods = nil
		for _, method := range kind.Methods {
			if decl := group.Package.Decls[kind.Interface.Name.Name+"."+method.Name]; decl != nil {
				p.warn(problem.At(decl.Pos, "%s already has %s, so the wrapper passes that through instead of declaring its own; "+
					"for retry-gen's behaviour, call the functions of package kretry", kind.Interface.Name.Name, method.Name))
			} else {
				wrapped.Methods = append(wrapped.Methods, method)
			}
		}
		kinds = append(kinds, &wrapped)
	}
	return filter(kinds, hasMethods)
}

// wrapperName returns the package name of a wrapper that has its directory to itself.
func (o *Options) wrapperName() string {
	element := path.Base(o.OutputPackage)
	if o.OutputPackage == "" {
		dir, _ := filepath.Abs(o.OutputDir) // findOutputDir has resolved it.
		element = filepath.Base(dir)
	}
	if !token.IsIdentifier(element) || element == "_" {
		element = identifier(element)
	}
	if element == "main" { // Package main cannot be imported.
		return "pkgmain"
	}
	return element
}
