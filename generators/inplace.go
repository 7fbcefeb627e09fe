package generators

import (
	"path/filepath"
	"slices"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/expansion"
	"github.com/retry-gen/retry-gen/internal/locate"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

func (r *run) planInPlace(clientsets []input) {
	for _, cs := range clientsets {
		if !slices.ContainsFunc(cs.Groups, func(group *clientset.Group) bool { return group.Package.Source.HasOutput() }) {
			r.FirstInPlace = r.FirstInPlace || anyMethods(cs.Kinds)
		}
		for _, group := range cs.Groups {
			// A clientset put together by hand may borrow a group from another, or from the module cache.
			err := checkChangeable(group.Package.Path, group.Package.Dir)
			if err == nil && !r.isTarget(group.Package.Dir) {
				r.addTarget(group.Package, cs).planTyped(group)
				r.refuse(r.planFake(cs, group))
			} else if anyMethods(group.Kinds) {
				r.refuse(err)
			}
		}
	}
	for _, cs := range clientsets {
		dirs, err := locate.Directories(filepath.Join(cs.Dir, clientset.TypedDir))
		r.refuse(err)
		for _, dir := range slices.DeleteFunc(dirs, r.isTarget) {
			r.refuse(r.planDropped(cs, dir))
		}
	}
}

func (r *run) isTarget(dir string) bool {
	return slices.ContainsFunc(r.targets, func(t *target) bool { return t.pkg.Dir == dir })
}

func (t *target) planTyped(group *clientset.Group) {
	data := fileData{Defaults: t.inPlaceDefaults()}
	for _, kind := range group.Kinds {
		if ours := kind.Name + expansion.RetrySuffix; len(kind.Methods) > 0 {
			t.bind(&data, kind)
			t.refuse(t.hook(kind))
		} else if !t.Clean && t.pkg.Decls[ours] == nil && t.pkg.Embeds(kind.Interface.Name.Name, ours) {
			// The user's code still embeds our interface, so it stays, empty.
			data.Kinds = append(data.Kinds, kindData{Kind: kind, Declares: ours})
		}
	}
	t.addKinds(source.MethodsFile, "inplace.tmpl", data)
	t.addWriters(source.WritersFile, fileData{Group: group, Defaults: data.Defaults})
}

func (r *run) planFake(cs input, group *clientset.Group) error {
	dir, err := locate.Canonical(filepath.Join(group.Package.Dir, "fake"))
	if err != nil || !locate.Exists(dir) {
		return err
	}
	fake, err := syntax.LoadDir(cs.Universe, group.Package.Path+"/fake", dir)
	if err != nil {
		return err
	}
	t, data := r.addTarget(fake, cs), fileData{Fake: true, Defaults: r.inPlaceDefaults()}
	for _, kind := range group.Kinds {
		switch {
		case len(kind.Methods) == 0:
		case clientset.FindGetter(fake, kind) == nil:
			r.Notes = append(r.Notes, problem.In(dir, "%s has no fake here", kind.ID).Error())
		default:
			t.bind(&data, kind)
		}
	}
	t.addKinds(source.MethodsFile, "inplace.tmpl", data)
	return nil
}

// planDropped removes the output of a group that the clientset no longer has. Such a
// group may still have client-gen's files, which need their placeholders back.
func (r *run) planDropped(cs input, path string) error {
	dir, err := source.ReadDir(path)
	if err != nil || !dir.HasOutput() {
		return err
	}
	pkg, err := syntax.Load(cs.Universe, path, dir) // Nothing imports it, so any unique path will do.
	if err == nil {
		r.addTarget(pkg, cs)
	}
	return err
}

// bind adds the kind to a file, with the struct that gets its methods in this package.
func (t *target) bind(file *fileData, kind *clientset.Kind) {
	typed, client := kind.Interface.Name.Name, clientset.FindClient(t.pkg, kind)
	if client == nil {
		t.refuse(problem.At(kind.Pos, "the struct behind %s cannot be found in %s by following the getter %s; run client-gen again, "+
			"pass --exclude %s, or write a wrapper with --output-dir", typed, problem.Path(t.pkg.Dir), kind.Getter, kind.ID))
		return
	}
	for _, method := range kind.Methods {
		if decl := t.pkg.Decls[typed+"."+method.Name]; decl != nil {
			t.refuse(nameTaken(typed+"."+method.Name, decl))
		}
	}
	file.Kinds = append(file.Kinds, kindData{Kind: kind, Declares: kind.Name + expansion.RetrySuffix, Client: client, Defaults: file.Defaults})
}
