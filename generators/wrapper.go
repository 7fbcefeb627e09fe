package generators

import (
	"fmt"
	"go/token"
	"path"
	"path/filepath"
	"slices"

	"k8s.io/gengo/v2/namer"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/locate"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

func (r *run) planWrapper() error {
	dir, err := findOutputDir(r.OutputDir)
	if err != nil {
		return err
	}
	if r.Clean {
		return r.removeWrapper(dir)
	}
	clientsets, err := r.readClientsets()
	if err != nil {
		return err
	}
	if len(clientsets) > 1 {
		return fmt.Errorf("--output-dir holds the wrapper of one clientset, not of %d; run retry-gen once for each", len(clientsets))
	}
	cs := clientsets[0]
	if importPath := locate.InModule(dir).ImportPath; cs.Universe[importPath] != nil && importPath != "" {
		return problem.In(dir, "is the clientset or is imported by it, so a wrapper there would be an import cycle; give --output-dir a directory of its own")
	}
	pkg, err := syntax.LoadDir(cs.Universe, dir, dir) // Nothing here imports it, so any unique path will do.
	if err != nil {
		return err
	}
	if pkg.Name == "" {
		pkg.Name = r.wrapperName()
	}
	t := r.addTarget(pkg, cs)
	t.addFile(source.MethodsFile, "wrapper clientset", cs.Interface)
	for _, group := range cs.Groups {
		t.wrapGroup(group)
	}
	return nil
}

// wrapGroup adds the group's files. All groups share the package, so names start with the group's.
func (t *target) wrapGroup(group *clientset.Group) {
	data := fileData{Group: group}
	for _, kind := range group.Kinds {
		// A method that the original has is only a warning: the user may not own the clientset.
		kind.Methods = slices.DeleteFunc(kind.Methods, func(method clientset.Method) bool {
			decl := group.Package.Decls[kind.Interface.Name.Name+"."+method.Name]
			if decl != nil {
				t.warn(problem.At(decl.Pos, "%s already has %s, so the wrapper passes that through instead of declaring its own; "+
					"for retry-gen's behaviour, call the functions of package kretry", kind.Interface.Name.Name, method.Name))
			}
			return decl != nil
		})
		if len(kind.Methods) > 0 {
			data.Kinds = append(data.Kinds, kindData{
				Kind: kind, Declares: group.Getter + kind.Interface.Name.Name, Defaults: "c.clientset.defaults",
				Client: &clientset.Client{Name: namer.IL(group.Getter) + kind.Getter, Namespace: "c.namespace", Identity: "c.clientset.Interface"},
			})
		}
	}
	t.addKinds(source.GroupFile(group.ID), "wrapper group", data)

	writers := fileData{Group: group, Prefix: group.Getter, Defaults: "New(nil).defaults"}
	// Only the client of a wrapped group can carry the options that were given to New.
	if len(data.Kinds) > 0 {
		writers.DefaultsFunc = "defaultsOf" + group.Getter
		writers.Defaults = writers.DefaultsFunc + "(client)"
	}
	t.addWriters(source.GroupFile(group.ID+"/writers"), writers)
}

func (r *run) removeWrapper(path string) error {
	dir, err := source.ReadDir(path)
	if err == nil {
		r.changes, err = dir.Changes("")
	}
	return err
}

// wrapperName returns the package name of a wrapper that has its directory to itself.
func (o *Options) wrapperName() string {
	element := path.Base(o.OutputPackage)
	if o.OutputPackage == "" {
		dir, _ := filepath.Abs(o.OutputDir) // findOutputDir has resolved it.
		element = filepath.Base(dir)
	}
	if !token.IsIdentifier(element) || element == "_" || element == "main" {
		return identifier(element)
	}
	return element
}
