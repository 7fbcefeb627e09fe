package generators

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/locate"
	"github.com/retry-gen/retry-gen/internal/parallel"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/syntax"
	"github.com/retry-gen/retry-gen/internal/tree"
)

// A typedPackage is a group that is being changed in place.
type typedPackage struct {
	*clientset.Group
	clientset *clientset.Clientset
	header    header.Header
	// fake is nil if the clientset was generated without fakes.
	fake *syntax.Package
}

func (r *run) planInPlace(ctx context.Context, clientsets []*clientset.Clientset) error {
	var packages []*typedPackage
	var errs []error
	// live has the directories in use. Clientsets may share them.
	live := map[string]bool{}
	for _, cs := range clientsets {
		head, err := r.headerFor(cs, earlierOutput(cs))
		errs = append(errs, err)
		for _, group := range cs.Groups {
			if live[group.Package.Dir] {
				continue
			}
			live[group.Package.Dir] = true
			// A clientset put together by hand may borrow a group from another module.
			if err := checkOwned(ctx, group.Package.Path, group.Package.Dir); err == nil {
				packages = append(packages, &typedPackage{Group: group, clientset: cs, header: head})
			} else if len(r.wanted(group)) > 0 {
				errs = append(errs, err)
			}
		}
		if !r.opts.Clean {
			r.warn(locate.RuntimeAdvice(ctx, cs.Location.Dir))
		}
	}
	if err := errors.Join(errors.Join(errs...), parallel.Each(packages, (*typedPackage).loadFake)); err != nil {
		return err
	}

	for _, pkg := range packages {
		errs = append(errs, r.planReal(pkg))
		if pkg.fake != nil {
			live[pkg.fake.Dir] = true
			errs = append(errs, r.planFake(pkg))
		}
	}
	for _, cs := range clientsets {
		errs = append(errs, r.sweep(cs, live))
	}
	return errors.Join(errs...)
}

// earlierOutput returns the path of one of our files in the clientset, or "".
func earlierOutput(cs *clientset.Clientset) string {
	for _, group := range cs.Groups {
		for _, path := range group.Package.Ours {
			if filepath.Base(path) == tree.MethodsFile {
				return path
			}
		}
	}
	return ""
}

func (p *typedPackage) loadFake() error {
	dir, err := locate.Canonical(filepath.Join(p.Package.Dir, "fake"))
	if err != nil {
		return err
	}
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		p.fake, err = p.clientset.Load(p.Package.Path+"/fake", dir)
		return err
	}
	return nil
}

func (p *typedPackage) destination(pkg *syntax.Package) *destination {
	return &destination{
		name: pkg.Name, path: pkg.Path, dir: pkg.Dir, header: p.header, universe: p.clientset.Universe,
		declares: func(name string) bool { return pkg.Decls[name] != nil },
	}
}

func (r *run) planReal(p *typedPackage) error {
	pkg, dest := p.Package, p.destination(p.Package)
	r.prune(pkg)
	r.count(r.wanted(p.Group))

	var errs []error
	var declared []*clientset.Kind
	var unhooked []string
	clients := map[*clientset.Kind]*clientset.Client{}
	for _, kind := range p.Kinds {
		if !r.wants(kind) {
			unhooked = append(unhooked, kind.Name)
			if r.keepsEmbedding(pkg, kind.Name) {
				declared = append(declared, kind)
			}
			continue
		}
		declared = append(declared, kind)
		client, err := checkedClient(pkg, kind)
		clients[kind] = client
		needsStub, hookErr := checkHook(pkg, kind)
		errs = append(errs, err, hookErr)
		if needsStub {
			stubbed := []*clientset.Kind{kind}
			r.outputs = append(r.outputs, output{dest, &genStub{newGoFile(dest, stubName(kind.Name), stubbed)}, stubbed})
		}
	}
	if len(declared) > 0 {
		errs = append(errs, r.checkDefaultsName(pkg))
		r.outputs = append(r.outputs, output{dest, &genMethods{
			goFile: newGoFile(dest, tree.MethodsFile, declared), opts: &r.opts, clients: clients,
		}, declared})
	}
	r.warnOfLeftovers(p)
	r.warnOfLostEmbeds(pkg, declared)
	return errors.Join(errors.Join(errs...), r.planPlaceholders(pkg, unhooked))
}

func (r *run) planFake(p *typedPackage) error {
	r.prune(p.fake)
	var errs []error
	var kinds []*clientset.Kind
	clients := map[*clientset.Kind]*clientset.Client{}
	for _, kind := range r.wanted(p.Group) {
		if _, found := clientset.FindGetter(p.fake, kind); !found {
			r.result.Notes = append(r.result.Notes, problem.In(p.fake.Dir, "%s has no fake here", kind.ID).Error())
			continue
		}
		client, err := checkedClient(p.fake, kind)
		kinds, clients[kind], errs = append(kinds, kind), client, append(errs, err)
	}
	if len(kinds) > 0 {
		dest := p.destination(p.fake)
		errs = append(errs, r.checkDefaultsName(p.fake))
		r.outputs = append(r.outputs, output{dest, &genMethods{
			goFile: newGoFile(dest, tree.MethodsFile, kinds), opts: &r.opts, clients: clients, fake: true,
		}, kinds})
	}
	return errors.Join(errs...)
}

// prune asks for our files in pkg to be removed, unless this run writes them.
func (r *run) prune(pkg *syntax.Package) {
	r.plan.Prune(pkg.Ours...)
	r.fragments = append(r.fragments, pkg.Fragments...)
}

// checkedClient returns the struct that gets the kind's methods in pkg, if none
// of their names is taken there.
func checkedClient(pkg *syntax.Package, kind *clientset.Kind) (*clientset.Client, error) {
	client := clientset.FindClient(pkg, kind)
	if client == nil {
		pos, found := clientset.FindGetter(pkg, kind)
		if !found {
			pos = pkg.Decls[kind.Interface.Name.Name].Pos
		}
		return nil, problem.At(pos, "the struct behind %s cannot be found by following the getter %s; "+
			"run client-gen again, pass --exclude %s, or write a wrapper with --output-dir", kind.Interface.Name.Name, kind.Getter, kind.ID)
	}
	names := []string{bindingMethod}
	for _, method := range kind.Methods {
		names = append(names, method.Name)
	}
	var errs []error
	for _, name := range names {
		for _, owner := range []string{kind.Interface.Name.Name, client.Name} {
			if decl := pkg.Decls[owner+"."+name]; decl != nil {
				errs = append(errs, problem.At(decl.Pos, "%s already has %s, which retry-gen would declare; rename or remove it, or pass --exclude %s",
					owner, name, kind.ID))
			}
		}
	}
	return client, errors.Join(errs...)
}

func (r *run) checkDefaultsName(pkg *syntax.Package) error {
	if decl := pkg.Decls[defaultsVariable]; decl != nil && r.opts.hasPolicy() {
		return problem.At(decl.Pos, "%s is a name that retry-gen would declare; rename it", defaultsVariable)
	}
	return nil
}

func stubName(kind string) string {
	return strings.ToLower(kind) + tree.StubSuffix
}
