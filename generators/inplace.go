package generators

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/expansion"
	"github.com/retry-gen/retry-gen/internal/locate"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

// bindingMethod is the one unexported method that the templates declare.
const bindingMethod = "retryBinding"

func (p *plan) planInPlace(ctx context.Context, clientsets []*input) {
	// seen has the directories that have been planned. Clientsets may share them.
	seen := map[string]bool{}
	for _, cs := range clientsets {
		if !p.opts.Clean && !slices.ContainsFunc(cs.Groups, func(group *clientset.Group) bool { return hasOutput(group.Package.Source) }) {
			p.result.FirstInPlace = p.result.FirstInPlace || slices.ContainsFunc(cs.Kinds(), p.wants)
		}
		for _, group := range cs.Groups {
			pkg := group.Package
			// A clientset put together by hand may borrow a group from the module cache.
			if err := checkChangeable(ctx, pkg.Path, pkg.Dir); err != nil {
				if slices.ContainsFunc(group.Kinds, p.wants) {
					p.refuse(err)
				}
			} else if !seen[pkg.Dir] {
				p.planTyped(cs, group)
				fakeDir, err := p.planFake(cs, group)
				p.refuse(err)
				seen[pkg.Dir], seen[fakeDir] = true, true
			}
		}
	}
	for _, cs := range clientsets {
		dirs, err := locate.Directories(filepath.Join(cs.Location.Dir, clientset.TypedDir))
		p.refuse(err)
		for _, dir := range dirs {
			if !seen[dir] {
				p.refuse(p.planDropped(cs, dir))
			}
		}
	}
}

func hasOutput(dir *source.Dir) bool {
	return slices.ContainsFunc(dir.Files, func(file *source.File) bool { return file.IsOutput })
}

func (p *plan) planTyped(cs *input, group *clientset.Group) {
	planned := p.addPackage(group.Package, cs)
	data := methodsData{}
	unhooked := hookedKinds(group.Package)
	for _, kind := range group.Kinds {
		if p.wants(kind) {
			data.Kinds = append(data.Kinds, p.bind(planned, kind))
			p.refuse(p.planHook(planned, kind))
			unhooked = slices.DeleteFunc(unhooked, func(name string) bool { return name == kind.Name })
			continue
		}
		// The user's code may still embed our interface. --clean removes it all the same.
		if ours := kind.Name + expansion.RetrySuffix; !p.opts.Clean && planned.Decls[ours] == nil && planned.Embeds(kind.Interface.Name.Name, ours) {
			data.Kinds = append(data.Kinds, kindData{Kind: &clientset.Kind{Name: kind.Name}, Declares: ours})
		}
	}
	for _, kind := range data.Kinds {
		planned.declare(kind.Declares)
	}
	p.planWriters(planned, source.WritersFile, group, writersData{Defaults: p.opts.inPlaceDefaults()})
	planned.addMethods(data)
	p.warnOfLostEmbeds(planned)
	p.refuse(planned.planPlaceholders(unhooked))
}

// planFake returns the directory of the group's fakes, which need not exist.
func (p *plan) planFake(cs *input, group *clientset.Group) (string, error) {
	path, err := locate.Canonical(filepath.Join(group.Package.Dir, "fake"))
	if err != nil || !locate.Exists(path) {
		return path, err
	}
	fake, err := syntax.LoadDir(cs.Universe, group.Package.Path+"/fake", path)
	if err != nil {
		return path, err
	}
	planned, data := p.addPackage(fake, cs), methodsData{Fake: true}
	for _, kind := range filter(group.Kinds, p.wants) {
		if clientset.FindGetter(fake, kind) != nil {
			data.Kinds = append(data.Kinds, p.bind(planned, kind))
		} else {
			p.result.Notes = append(p.result.Notes, problem.In(path, "%s has no fake here", kind.ID).Error())
		}
	}
	planned.addMethods(data)
	return path, nil
}

// planDropped removes the output of a group that the clientset no longer has. Such a
// group may still have client-gen's files, which need their placeholders back.
func (p *plan) planDropped(cs *input, path string) error {
	dir, err := source.ReadDir(path)
	if err != nil || !hasOutput(dir) {
		return err
	}
	pkg, err := syntax.Load(cs.Universe, path, dir) // Nothing imports it, so any unique path will do.
	if err != nil {
		return err
	}
	planned := p.addPackage(pkg, cs)
	p.warnOfLostEmbeds(planned)
	return planned.planPlaceholders(hookedKinds(pkg))
}

func (p *packagePlan) addMethods(data methodsData) {
	if len(data.Kinds) == 0 {
		return
	}
	if data.Defaults = p.opts.inPlaceDefaults(); data.Defaults != "" {
		p.declare(data.Defaults)
	}
	addFile(p, source.MethodsFile, "inplace.tmpl", data)
}

// bind finds the struct that gets the kind's methods in a package, and stops the run if there is none.
func (p *plan) bind(planned *packagePlan, kind *clientset.Kind) kindData {
	data := kindData{Kind: kind, Declares: kind.Name + expansion.RetrySuffix, Defaults: p.opts.inPlaceDefaults()}
	if data.Client = clientset.FindClient(planned.Package, kind); data.Client == nil {
		p.refuse(problem.At(kind.Pos, "the struct behind %s cannot be found in %s by following the getter %s; run client-gen again, "+
			"pass --exclude %s, or write a wrapper with --output-dir", kind.Interface.Name.Name, problem.Path(planned.Dir), kind.Getter, kind.ID))
		return data
	}
	planned.declare(data.Client.Name + "." + bindingMethod)
	for _, method := range kind.Methods {
		planned.declare(data.Client.Name+"."+method.Name, kind.Interface.Name.Name+"."+method.Name)
	}
	return data
}
