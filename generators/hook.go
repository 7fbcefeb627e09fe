package generators

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/expansion"
	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/syntax"
	"github.com/retry-gen/retry-gen/internal/tree"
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

// isHook reports whether name is the hook of one of client-gen's kinds, whoever
// declares it. That of a kind JobRetry has the name of our interface for Job.
func isHook(pkg *syntax.Package, name string) bool {
	decl := pkg.Decls[strings.TrimSuffix(name, expansion.Suffix)+clientset.InterfaceSuffix]
	return decl != nil && decl.ByClientGen
}

// checkHook reports whether the kind needs a stub, or what the user must change.
func checkHook(pkg *syntax.Package, kind *clientset.Kind) (needsStub bool, err error) {
	typed, hook, ours := kind.Interface.Name.Name, kind.Name+expansion.Suffix, kind.Name+retryExpansionSuffix
	stubPath := filepath.Join(pkg.Dir, stubName(kind.Name))
	switch users := usersExpansion(pkg, kind.Name); {
	case isHook(pkg, ours):
		return false, problem.At(pkg.Decls[typed].Pos, "%s belongs to the kind %s, so retry-gen cannot declare it for %s; "+
			"pass --exclude %s, or write a wrapper with --output-dir", ours, strings.TrimSuffix(ours, expansion.Suffix), kind.Name, kind.ID)
	case pkg.Decls[ours] != nil:
		return false, problem.At(pkg.Decls[ours].Pos, "%s is a name that retry-gen would declare; rename it, or pass --exclude %s", ours, kind.ID)
	case pkg.Embeds(typed, ours) && (users != nil || !pkg.Embeds(typed, hook)):
		return false, nil
	case !pkg.Embeds(typed, hook):
		return false, problem.At(pkg.Decls[typed].Pos, "%s does not embed %s, so no method can be added to it; "+
			"run client-gen again, or write a wrapper with --output-dir", typed, hook)
	case users != nil:
		return false, problem.At(users.Pos, "%s is hand-written and lacks the retry methods; add the line %q to it", hook, ours)
	case pkg.Files[stubPath]:
		return false, problem.In(stubPath, "is hand-written, so client-gen expects it to declare %s; add \"type %s interface{ %s }\" to it", hook, hook, ours)
	}
	return true, nil
}

// keepsEmbedding reports whether a kind that gets no methods still needs our
// interface declared, because the user's code embeds it. --clean cannot leave it.
func (r *run) keepsEmbedding(pkg *syntax.Package, kind string) bool {
	ours := kind + retryExpansionSuffix
	return !r.opts.Clean && pkg.Decls[ours] == nil && pkg.Embeds(kind+clientset.InterfaceSuffix, ours)
}

// warnOfLostEmbeds points to the user's interfaces that embed one of ours which
// this run declares for none of the given kinds.
func (r *run) warnOfLostEmbeds(pkg *syntax.Package, declared []*clientset.Kind) {
	kept := map[string]bool{}
	for _, kind := range declared {
		kept[kind.Name+retryExpansionSuffix] = true
	}
	why := "whose kind gets no methods here any more; delete that line, or the file"
	if r.opts.Clean {
		why = "which --clean removes; delete that line"
	}
	for _, name := range slices.Sorted(maps.Keys(pkg.Types)) {
		decl := pkg.Decls[name]
		if decl == nil {
			continue
		}
		for _, embedded := range decl.Embeds {
			ours := embedded.Name.Name
			if embedded.Name.Package == pkg.Path && strings.HasSuffix(ours, retryExpansionSuffix) &&
				!kept[ours] && pkg.Decls[ours] == nil && !isHook(pkg, ours) {
				r.warn(problem.At(decl.Pos, "this hand-written interface embeds %s, %s", ours, why))
			}
		}
	}
}

// planPlaceholders leaves generated_expansion.go as client-gen would now write
// it. unhooked are the kinds for which this run neither needs nor writes a hook.
func (r *run) planPlaceholders(pkg *syntax.Package, unhooked []string) error {
	kinds := slices.DeleteFunc(slices.Clone(unhooked), func(kind string) bool {
		return usersExpansion(pkg, kind) != nil || !pkg.Embeds(kind+clientset.InterfaceSuffix, kind+expansion.Suffix)
	})
	path := pkg.ExpansionsFile
	if path == "" {
		if len(kinds) == 0 {
			return nil
		}
		path = filepath.Join(pkg.Dir, tree.ExpansionsFile)
	}
	old, err := tree.ReadSource(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	src := old
	if tree.IsBlank(old) {
		if src, err = emptyExpansionsFile(pkg); err != nil {
			return err
		}
	}
	rewritten, err := expansion.Rewrite(src, kinds)
	if err != nil {
		return problem.In(path, "the file does not parse: %w; run client-gen again", err)
	}
	return r.plan.Edit(path, old, rewritten)
}

// emptyExpansionsFile stands in for a generated_expansion.go that was lost. It
// takes the header from another of client-gen's files.
func emptyExpansionsFile(pkg *syntax.Package) ([]byte, error) {
	var licence header.Header
	for _, path := range slices.Sorted(maps.Keys(pkg.Files)) {
		src, err := tree.ReadSource(path)
		if err != nil {
			return nil, err
		}
		if header.IsMarked(src, header.ClientGenMarker) {
			if licence, err = header.Licence(path, src); err != nil {
				return nil, err
			}
			break
		}
	}
	return fmt.Appendf(licence.Above(header.ClientGenMarker), "package %s\n", pkg.Name), nil
}

// hookedKinds returns the kinds whose interfaces pkg declares, live or not.
func hookedKinds(pkg *syntax.Package) []string {
	var kinds []string
	for name := range pkg.Types {
		if kind, ok := strings.CutSuffix(name, clientset.InterfaceSuffix); ok && pkg.Embeds(name, kind+expansion.Suffix) {
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return kinds
}

// warnOfLeftovers points to the files of deleted kinds, which client-gen leaves
// behind when it is run without kube_codegen.sh.
func (r *run) warnOfLeftovers(p *typedPackage) {
	live := map[string]bool{}
	for _, kind := range p.Kinds {
		live[kind.Name] = true
	}
	for _, kind := range hookedKinds(p.Package) {
		if decl := p.Package.Decls[kind+clientset.InterfaceSuffix]; !live[kind] && decl.ByClientGen {
			r.warn(problem.At(decl.Pos, "%s is no longer a kind of %s, but client-gen left this file behind; delete it and its fake", kind, p.ID))
		}
	}
}
