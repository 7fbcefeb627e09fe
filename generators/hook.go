package generators

import (
	"fmt"
	"maps"
	"path/filepath"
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

// usersExpansion returns the user's declaration of the kind's hook, or nil.
func usersExpansion(pkg *syntax.Package, kind string) *syntax.Decl {
	if decl := pkg.Decls[kind+expansion.Suffix]; decl != nil && !decl.Placeholder {
		return decl
	}
	return nil
}

// isHook reports whether name is the expansion of one of client-gen's kinds. A kind
// JobRetry has JobRetryExpansion, which is also what retry-gen would declare for Job.
func isHook(pkg *syntax.Package, name string) bool {
	decl := pkg.Decls[strings.TrimSuffix(name, expansion.Suffix)+clientset.InterfaceSuffix]
	return decl != nil && decl.ByClientGen
}

// planHook makes the kind's interface embed ours, or says what the user must change.
func (p *plan) planHook(planned *packagePlan, kind *clientset.Kind) error {
	pkg := planned.Package
	typed, hook, ours := kind.Interface.Name.Name, kind.Name+expansion.Suffix, kind.Name+expansion.RetrySuffix
	atStub := pkg.Source.File(source.StubFile(kind.Name))
	switch users := usersExpansion(pkg, kind.Name); {
	case isHook(pkg, ours):
		return problem.At(kind.Pos, "%s belongs to the kind %s, so retry-gen cannot declare it for %s; "+
			"pass --exclude %s, or write a wrapper with --output-dir", ours, strings.TrimSuffix(ours, expansion.Suffix), kind.Name, kind.ID)
	case pkg.Embeds(typed, ours) && (users != nil || !pkg.Embeds(typed, hook)):
		return nil
	case !pkg.Embeds(typed, hook):
		return problem.At(kind.Pos, "%s does not embed %s, so no method can be added to it; "+
			"run client-gen again, or write a wrapper with --output-dir", typed, hook)
	case users != nil && !pkg.IsInterface(pkg.Types[hook]):
		return problem.At(users.Pos, "%s is hand-written and lacks the retry methods; make it an interface that embeds %s", hook, ours)
	case users != nil:
		return p.planEmbed(planned, filepath.Base(users.Pos.Filename), kind,
			problem.At(users.Pos, "%s is hand-written and lacks the retry methods; add the line %q to it", hook, ours))
	case atStub != nil && !atStub.IsOutput:
		return p.planEmbed(planned, filepath.Base(atStub.Path), kind,
			problem.In(atStub.Path, "is hand-written, so client-gen expects it to declare %s; add \"type %s interface{ %s }\" to it", hook, hook, ours))
	}
	addFile(planned, source.StubFile(kind.Name), "stub.tmpl", kind.Name)
	return nil
}

// planEmbed makes the change to a hand-written file that byHand asks for, if the flags allow it.
func (p *plan) planEmbed(planned *packagePlan, name string, kind *clientset.Kind, byHand error) (err error) {
	if !p.opts.EditExpansions {
		return fmt.Errorf("%w, or pass --edit-expansions", byHand)
	}
	if planned.contents[name] == nil {
		p.result.Edit = append(p.result.Edit, filepath.Join(planned.Dir, name))
	}
	planned.contents[name], err = expansion.Embed(planned.content(name), kind.Name)
	return err
}

// content returns a file's content after the edits so far, or nil if it is missing.
func (p *packagePlan) content(name string) []byte {
	if file := p.Source.File(name); file != nil && p.contents[name] == nil {
		return file.Content
	}
	return p.contents[name]
}

// warnOfLostEmbeds points to the user's interfaces that embed one of ours which
// this run does not declare.
func (p *plan) warnOfLostEmbeds(planned *packagePlan) {
	pkg := planned.Package
	why := "whose kind gets no methods here any more"
	if p.opts.Clean {
		why = "which --clean removes"
	}
	for _, name := range slices.Sorted(maps.Keys(pkg.Types)) {
		decl := pkg.Decls[name]
		if decl == nil {
			continue
		}
		for _, embedded := range decl.Embeds {
			ours := embedded.Name.Name
			if embedded.Name.Package == pkg.Path && strings.HasSuffix(ours, expansion.RetrySuffix) &&
				planned.names[ours] == 0 && pkg.Decls[ours] == nil && !isHook(pkg, ours) {
				p.warn(problem.At(decl.Pos, "this hand-written interface embeds %s, %s; delete that line", ours, why))
			}
		}
	}
}

// planPlaceholders leaves generated_expansion.go as client-gen's next run would
// write it. unhooked are the kinds for which this run neither needs nor writes a hook.
func (p *packagePlan) planPlaceholders(unhooked []string) (err error) {
	pkg := p.Package
	kinds := slices.DeleteFunc(slices.Clone(unhooked), func(kind string) bool {
		return usersExpansion(pkg, kind) != nil || !pkg.Embeds(kind+clientset.InterfaceSuffix, kind+expansion.Suffix)
	})
	name := source.ExpansionsFile
	if pkg.ExpansionsFile != nil {
		name = filepath.Base(pkg.ExpansionsFile.Path)
	} else if len(kinds) == 0 {
		return nil
	}
	src := p.content(name)
	if src == nil {
		src = fmt.Appendf(p.header.Above(header.ClientGenMarker), "package %s\n", pkg.Name)
	}
	if p.contents[name], err = expansion.Rewrite(src, kinds); err != nil {
		return problem.In(filepath.Join(pkg.Dir, name), "the file does not parse: %w; run client-gen again", err)
	}
	return nil
}

// hookedKinds returns the kinds whose interfaces in pkg embed an expansion, including
// those that the group has no getter for.
func hookedKinds(pkg *syntax.Package) []string {
	var kinds []string
	for name := range pkg.Types {
		if kind, ok := strings.CutSuffix(name, clientset.InterfaceSuffix); ok && pkg.Embeds(name, kind+expansion.Suffix) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}
