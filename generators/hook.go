package generators

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/expansion"
	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

// The methods reach WidgetInterface through client-gen's hook: it embeds
// WidgetExpansion, which is made to embed WidgetRetryExpansion. WidgetExpansion
// is declared by exactly one of the user, our stub and client-gen's placeholder.

// hook makes the kind's interface embed ours, or says what the user must change.
func (t *target) hook(kind *clientset.Kind) error {
	pkg := t.pkg
	typed, hook, ours := kind.Interface.Name.Name, kind.Name+expansion.Suffix, kind.Name+expansion.RetrySuffix
	users, atStub := pkg.Decls[hook], pkg.Source.File(source.StubFile(kind.Name))
	switch owner, isHook := hookOwner(pkg, ours); {
	case isHook: // The hook of a kind JobRetry has the name of our interface for Job.
		return problem.At(kind.Pos, "%s belongs to the kind %s, so retry-gen cannot declare it for %s; "+
			"pass --exclude %s, or write a wrapper with --output-dir", ours, owner, kind.Name, kind.ID)
	case pkg.Embeds(typed, ours) && (users != nil || !pkg.Embeds(typed, hook)):
		return nil
	case !pkg.Embeds(typed, hook):
		return problem.At(kind.Pos, "%s does not embed %s, so no method can be added to it; "+
			"run client-gen again, or write a wrapper with --output-dir", typed, hook)
	case users != nil && !pkg.IsInterface(pkg.Types[hook]):
		return problem.At(users.Pos, "%s is hand-written and lacks the retry methods; make it an interface that embeds %s", hook, ours)
	case users != nil:
		return t.embed(users.File, kind, problem.At(users.Pos, "%s is hand-written and lacks the retry methods; add the line %q to it", hook, ours))
	case atStub != nil && !atStub.IsOutput:
		return t.embed(atStub, kind,
			problem.In(atStub.Path, "is hand-written, so client-gen expects it to declare %s; add \"type %s interface{ %s }\" to it", hook, hook, ours))
	}
	t.addFile(source.StubFile(kind.Name), "stub.tmpl", kind.Name)
	return nil
}

// hookOwner returns the kind whose hook has the given name, if there is one. A user's
// JobRetryInterface that embeds our interface for Job is not that of a kind JobRetry.
func hookOwner(pkg *syntax.Package, name string) (kind string, ok bool) {
	kind, ok = strings.CutSuffix(name, expansion.Suffix)
	typed := kind + clientset.InterfaceSuffix
	return kind, ok && pkg.Embeds(typed, name) && (pkg.Decls[typed].File.ByClientGen || !strings.HasSuffix(name, expansion.RetrySuffix))
}

// embed makes the change to a hand-written file that byHand asks for, if the flags allow it.
func (t *target) embed(file *source.File, kind *clientset.Kind, byHand error) (err error) {
	if !t.EditExpansions {
		return fmt.Errorf("%w, or pass --edit-expansions", byHand)
	}
	file.IsEdited = true
	file.New, err = expansion.Embed(file.New, kind.Name)
	return err
}

// unhookedKinds returns the kinds whose hooks nothing declares after the run. It also
// warns of the user's interfaces that embed one of ours which is gone.
func (t *target) unhookedKinds(after *syntax.Package) (kinds []string) {
	for _, name := range slices.Sorted(maps.Keys(after.Decls)) {
		for _, embedded := range after.Decls[name].Embeds {
			if after.Decls[embedded] != nil {
				continue
			}
			if kind, ok := hookOwner(after, embedded); ok {
				kinds = append(kinds, kind)
			} else if strings.HasSuffix(embedded, expansion.RetrySuffix) {
				t.warn(problem.At(after.Decls[name].Pos, "this hand-written interface embeds %s, which is no longer generated; delete that line", embedded))
			}
		}
	}
	return kinds
}

// writePlaceholders leaves generated_expansion.go as client-gen's next run would write it.
func (t *target) writePlaceholders(kinds []string) (err error) {
	file := t.pkg.ExpansionsFile
	if file == nil && len(kinds) == 0 {
		return nil
	}
	if file == nil {
		file = t.pkg.Source.Open(source.ExpansionsFile)
	}
	if file.New == nil {
		file.New = fmt.Appendf(t.header.Above(header.ClientGenMarker), "package %s\n", t.pkg.Name)
	}
	file.New, err = expansion.Rewrite(file.New, kinds)
	return err
}
