package generators

import (
	"go/token"
	"path"
	"path/filepath"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
)

func (p *plan) planWrapper(cs *inputClientset, out *outputDir) {
	switch dir := out.source.Path; {
	case dir == cs.Location.Dir:
		p.refuse(insideClientset(dir))
		return
	case cs.Universe[out.existing.Path] != nil:
		p.refuse(problem.In(dir, "is imported by the clientset, so a wrapper there would be an import cycle; give --output-dir a directory of its own"))
		return
	}
	planned := p.addPackage(out.existing, cs, cs.Kinds())
	if planned.name == "" {
		planned.name = p.opts.wrapperName()
	}
	planned.names["Clientset"], planned.names["New"] = 1, 1
	planned.generators = append(planned.generators, &genWrapper{newGoFile(planned, source.MethodsFile, nil, methodLocals), p.opts, cs.Interface})
	for _, group := range cs.Groups {
		kinds := p.wrappedKinds(group)
		writers := genWriters{group: group, prefix: group.Getter, defaults: "New(nil).defaults"}
		// Only the client of a wrapped group can carry the options that were given to New.
		if len(kinds) > 0 {
			writers.defaultsFunc = "defaultsOf" + group.Getter
			writers.defaults = writers.defaultsFunc + "(client)"
		}
		p.planWriters(planned, source.GroupWritersFile(group.ID), writers)
		if len(kinds) == 0 {
			continue
		}
		p.count(kinds)
		planned.names[groupClientName(group)]++
		planned.names["Clientset."+group.Getter]++
		for _, kind := range kinds {
			planned.names[kindInterfaceName(group, kind)]++
			planned.names[kindStructName(group, kind)]++
			planned.names[groupClientName(group)+"."+kind.Getter]++
		}
		planned.generators = append(planned.generators, &genWrapperGroup{newGoFile(planned, source.GroupFile(group.ID), kinds, methodLocals), group})
	}
	p.refuse(planned.checkNames("the wrapper", "rename it, or choose another --output-dir")...)
}

func (p *plan) planWrapperRemoval(out *outputDir) {
	p.packages = append(p.packages, &packagePlan{dir: out.source})
	// Removing the directory behind a link would leave the link dangling.
	if !out.isLink {
		p.result.roots = []string{filepath.Dir(out.source.Path)}
	}
}

// wrappedKinds returns copies of the group's selected kinds, less the methods that
// the original interface has. That is only a warning: the user may not own the clientset.
func (p *plan) wrappedKinds(group *clientset.Group) []*clientset.Kind {
	var kinds []*clientset.Kind
	for _, kind := range filter(group.Kinds, p.selected.wants) {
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
		dir, _ := filepath.Abs(o.OutputDir) // readOutputDir has resolved it.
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
