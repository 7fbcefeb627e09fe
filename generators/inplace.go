package generators

import (
	"path/filepath"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

func (p *plan) planInPlace(in *input) {
	for _, typed := range in.typed {
		wanted := filter(typed.Kinds, p.selected.wants)
		if typed.unchangeable != nil {
			if len(wanted) > 0 {
				p.refuse(typed.unchangeable)
			}
			continue
		}
		p.count(wanted)
		if len(wanted) > 0 && typed.clientset.earlier == nil {
			p.result.FirstInPlace = true
		}
		p.planTyped(typed)
		if typed.fake != nil {
			p.planFake(typed, wanted)
		}
	}
	// A dropped group may still have client-gen's files, which need their placeholders back.
	for _, pkg := range in.abandoned {
		planned := &packagePlan{dir: pkg.Source, existing: pkg, edits: map[string][]byte{}}
		p.packages = append(p.packages, planned)
		p.warnOfLostEmbeds(pkg, nil)
		p.refuse(planned.planPlaceholders(hookedKinds(pkg)))
	}
	for _, cs := range in.clientsets {
		p.result.roots = append(p.result.roots, filepath.Join(cs.Location.Dir, clientset.TypedDir))
	}
}

func (p *plan) planTyped(typed *typedPackage) {
	pkg := typed.Package
	planned := p.addPackage(pkg, typed.clientset, typed.Kinds)
	var declared []*clientset.Kind
	var unhooked []string
	clients := map[*clientset.Kind]*clientset.Client{}
	for _, kind := range typed.Kinds {
		if p.selected.wants(kind) {
			declared, clients[kind] = append(declared, kind), p.clientOf(pkg, kind)
			p.refuse(p.planHook(planned, kind))
			continue
		}
		unhooked = append(unhooked, kind.Name)
		if p.keepsEmbedding(pkg, kind.Name) {
			declared = append(declared, kind)
		}
	}
	p.planWriters(planned, source.WritersFile, genWriters{group: typed.Group, defaults: p.opts.inPlaceDefaults()})
	p.planMethods(planned, declared, clients, false)
	p.warnOfLeftovers(typed)
	p.warnOfLostEmbeds(pkg, declared)
	p.refuse(planned.planPlaceholders(unhooked))
}

func (p *plan) planFake(typed *typedPackage, wanted []*clientset.Kind) {
	var kinds []*clientset.Kind
	clients := map[*clientset.Kind]*clientset.Client{}
	for _, kind := range wanted {
		if clientset.FindGetter(typed.fake, kind) != nil {
			kinds, clients[kind] = append(kinds, kind), p.clientOf(typed.fake, kind)
		} else {
			p.result.Notes = append(p.result.Notes, problem.In(typed.fake.Dir, "%s has no fake here", kind.ID).Error())
		}
	}
	p.planMethods(p.addPackage(typed.fake, typed.clientset, kinds), kinds, clients, true)
}

func (p *plan) planMethods(planned *packagePlan, kinds []*clientset.Kind, clients map[*clientset.Kind]*clientset.Client, fake bool) {
	if len(kinds) == 0 {
		return
	}
	if name := p.opts.inPlaceDefaults(); name != "" {
		planned.names[name]++
	}
	p.refuse(planned.checkNames("retry-gen", "rename it")...)
	planned.generators = append(planned.generators, &genMethods{
		goFile: newGoFile(planned, source.MethodsFile, kinds, methodLocals), opts: p.opts, clients: clients, fake: fake,
	})
}

// clientOf returns the struct that gets the kind's methods in pkg. It stops the
// run if there is none, or if one of their names is taken.
func (p *plan) clientOf(pkg *syntax.Package, kind *clientset.Kind) *clientset.Client {
	client := clientset.FindClient(pkg, kind)
	if client == nil {
		pos := kind.Pos
		if getter := clientset.FindGetter(pkg, kind); getter != nil {
			pos = getter.Pos
		}
		p.refuse(problem.At(pos, "the struct behind %s cannot be found by following the getter %s; "+
			"run client-gen again, pass --exclude %s, or write a wrapper with --output-dir", kind.Interface.Name.Name, kind.Getter, kind.ID))
		return nil
	}
	names := []string{bindingMethod}
	for _, method := range kind.Methods {
		names = append(names, method.Name)
	}
	for _, name := range names {
		for _, owner := range []string{kind.Interface.Name.Name, client.Name} {
			if decl := pkg.Decls[owner+"."+name]; decl != nil {
				p.refuse(problem.At(decl.Pos, "%s already has %s, which retry-gen would declare; rename or remove it, or pass --exclude %s",
					owner, name, kind.ID))
			}
		}
	}
	return client
}
