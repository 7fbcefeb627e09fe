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

const firstInPlace = `note: the clientset's interfaces gain methods. That affects other code:
  - they bypass a decorator that embeds an interface and overrides Update, such as a dry-run guard
  - mocks and other implementations do not compile until they have them too
  - whoever imports the clientset depends on retry-gen's module
  To avoid all three, undo this with --clean, and write a wrapper with --output-dir DIR.`

func (r *run) planInPlace() error {
	clientsets, err := r.readClientsets()
	if err != nil {
		return err
	}
	for _, cs := range clientsets {
		hasOutput := slices.ContainsFunc(cs.Groups, func(group *clientset.Group) bool { return group.Package.Source.HasOutput() })
		if !hasOutput && anyMethods(cs.Kinds) && !slices.Contains(r.messages, firstInPlace) {
			r.messages = append(r.messages, firstInPlace)
		}
		for _, group := range cs.Groups {
			// A clientset put together by hand may borrow a group from another, or from the module cache.
			err := checkChangeable(group.Package.Path, group.Package.Dir)
			if err == nil && !r.isTarget(group.Package.Dir) {
				r.refuse(r.planGroup(cs, group))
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
	return nil
}

func (r *run) isTarget(dir string) bool {
	return slices.ContainsFunc(r.targets, func(t *target) bool { return t.pkg.Dir == dir })
}

// planGroup plans a typed package, and its fake if it has one.
func (r *run) planGroup(cs input, group *clientset.Group) error {
	data := fileData{Group: group}
	if slices.ContainsFunc([]string{"initial-interval", "max-interval", "max-elapsed", "max-attempts"}, r.given) {
		data.Defaults = "retryDefaults"
	}
	typed := r.addTarget(group.Package, cs)
	typed.addMethods(data)
	typed.addWriters(source.WritersFile, data)
	dir, err := locate.Canonical(filepath.Join(group.Package.Dir, "fake"))
	if err != nil || !locate.Exists(dir) {
		return err
	}
	fake, err := syntax.LoadDir(cs.Universe, group.Package.Path+"/fake", dir)
	if err == nil {
		data.Fake = true
		r.addTarget(fake, cs).addMethods(data)
	}
	return err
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

// addMethods adds the file that puts the methods on this package's clients.
func (t *target) addMethods(data fileData) {
	for _, kind := range data.Group.Kinds {
		typed, ours, client := kind.Interface.Name.Name, kind.Name+expansion.RetrySuffix, clientset.FindClient(t.pkg, kind)
		switch {
		case len(kind.Methods) == 0:
			// If the user's code still embeds our interface, it stays, empty.
			if !t.Clean && t.pkg.Decls[ours] == nil && t.pkg.Embeds(typed, ours) {
				data.Kinds = append(data.Kinds, kindData{Kind: kind, Declares: ours})
			}
		case data.Fake && clientset.FindGetter(t.pkg, kind) == nil:
			t.note(problem.In(t.pkg.Dir, "%s has no fake here", kind.ID).Error())
		case client == nil:
			t.refuse(problem.At(kind.Pos, "the struct behind %s cannot be found in %s by following the getter %s; run client-gen again, "+
				"pass --exclude %s, or write a wrapper with --output-dir", typed, problem.Path(t.pkg.Dir), kind.Getter, kind.ID))
		default:
			data.Kinds = append(data.Kinds, kindData{Kind: kind, Declares: ours, Client: client, Defaults: data.Defaults})
			if !data.Fake {
				t.refuse(t.hook(kind))
			}
		}
	}
	t.addKinds(source.MethodsFile, "inplace.tmpl", data)
}
