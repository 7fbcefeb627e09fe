package checks

import (
	"go/ast"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

// sharedLists are the lists to which several controllers add. A strategic merge
// patch merges all but the first.
var sharedLists = []string{"Spec.Taints", "ObjectMeta.Finalizers", "ObjectMeta.OwnerReferences"}

const unlockedMessage = "this patch replaces all of %s and carries no resourceVersion, so it undoes what others added or removed since the read; use %s.Save"

func findUnlockedPatch(p *pass, patch *sites.Request) {
	if !patch.Is("Patch") || patch.Subresource != "" || len(patch.Args) < 3 || p.InTest(patch) {
		return
	}
	function := p.Declaration(patch.CallExpr)
	switch maker, _ := p.Resolve(function, patch.Args[2]).(*ast.CallExpr); {
	case patch.Typed:
		findRawList(p, function, patch, patch.Args[2:], "kretry")
	case maker == nil:
	case p.IsCallTo(maker, code.Client, "RawPatch"):
		findRawList(p, function, patch, maker.Args, "retryutil")
	case p.IsCallTo(maker, code.Client, "MergeFrom", "MergeFromWithOptions", "StrategicMergeFrom") && len(maker.Args) == 1:
		// The one option that these take is the lock.
		findEditedList(p, function, patch, maker)
	}
}

// findEditedList looks at a patch that maker works out from a copy of the object.
func findEditedList(p *pass, function ast.Node, patch *sites.Request, maker *ast.CallExpr) {
	lists := sharedLists
	if p.CalleeName(maker) == "StrategicMergeFrom" {
		lists = lists[:1]
	}
	object, before := p.Var(code.Bare(patch.Object)), p.RootVar(maker.Args[0])
	copied := findCopy(p, function, maker.Args[0], patch.Object)
	if object == nil || copied == nil {
		return
	}
	var edits []code.Use
	for _, use := range slices.Concat(p.Changes(function, object), p.Changes(function, before)) {
		switch {
		case use.Node.Pos() < copied.End() || !leadsTo(p, use.Node, patch):
		case use.Effect == code.Rebinds, use.SetsVersion(), givesVersion(p, use):
			return // If the two versions differ, the patch carries one.
		case p.Var(use.Ident) == object:
			edits = append(edits, p.Deep(use)...)
		}
	}
	i := slices.IndexFunc(edits, func(use code.Use) bool {
		// A list that is cleared, spelled out or taken from a field is meant to be replaced.
		meant := p.IsNil(use.Value) || code.Is[*ast.CompositeLit](use.Value) || code.Is[*ast.SelectorExpr](use.Value) || p.IsCallTo(use.Value, code.MetaV1)
		return use.Effect == code.Edits && slices.Contains(lists, strings.Join(use.Fields, ".")) && !meant
	})
	if i < 0 {
		return
	}
	finding := p.report(patch, unlockedMessage, edits[i].Fields[1], "retryutil")
	// Save stores no status, which the patch does for a kind without the subresource.
	if p.HasStatusSubresource(object.Type()) || !slices.ContainsFunc(edits, func(use code.Use) bool { return use.Section() == "Status" }) {
		finding.SuggestedFixes = saveInstead(p, patch, maker)
	}
}

// findCopy returns the deep copy by which either object was made from the other, or nil.
func findCopy(p *pass, function ast.Node, a, b ast.Expr) ast.Expr {
	for _, pair := range [][2]ast.Expr{{a, b}, {b, a}} {
		value := code.Bare(p.Resolve(function, code.Bare(pair[0])))
		if original := p.Original(value); original != value && p.Same(original, code.Bare(pair[1])) {
			return value
		}
	}
	return nil
}

// listKey matches a shared list as the key of a map, or in JSON whose value is filled in later.
var listKey = regexp.MustCompile(`(?:^|")(finalizers|ownerReferences|taints)(?:$|"\s*:[\s\["]*(?:%|$))`)

// findRawList looks at a patch that is spelled out. args begins with its type and its data.
func findRawList(p *pass, function ast.Node, patch *sites.Request, args []ast.Expr, remedy string) {
	mayLock := code.Any(function, func(expr ast.Expr) bool {
		return strings.Contains(p.Text(expr), "resourceVersion") || code.From(p.Named(expr), code.MetaV1, "ResourceVersion", "GetResourceVersion")
	})
	if mayLock || len(args) < 2 || !code.From(p.Named(args[0]), code.APITypes, "MergePatchType") {
		return
	}
	for _, source := range p.Sources(function, args[1]) {
		for _, literal := range code.All[*ast.BasicLit](source) {
			pair, _ := p.Parent(literal).(*ast.KeyValueExpr)
			if match := listKey.FindStringSubmatch(p.Text(literal)); match != nil && (pair == nil || !p.IsNil(pair.Value) && !code.Is[*ast.CompositeLit](pair.Value)) {
				p.report(patch, unlockedMessage, match[1], remedy)
				return
			}
		}
	}
}

// saveInstead offers retryutil.Save, if it can take the patch's arguments as they are.
func saveInstead(p *pass, patch *sites.Request, maker *ast.CallExpr) []analysis.SuggestedFix {
	if len(patch.Args) != 3 || p.CalleeName(maker) != "MergeFrom" || !p.IsWholeClient(patch) || p.Mock(patch) != "" {
		return nil
	}
	function, file := p.Declaration(patch.CallExpr), p.Edit(patch.CallExpr)
	before := p.Print(maker.Args[0])
	if named := p.Var(patch.Args[2]); named != nil {
		// The variable is to hold the copy in place of the patch.
		definition := p.Definition(function, named)
		if !code.Is[*ast.AssignStmt](definition.Node) || len(p.AllUses(function, named)) != 1 {
			return nil
		}
		file.Replace(maker.Pos(), maker.End(), before)
		before = named.Name()
		// The fixes of two patches know nothing of each other, and would make one name of two.
		if !code.Any(function, func(other *ast.CallExpr) bool {
			return p.Request(other).Is("Patch") && p.Request(other).Subresource == "" && p.Print(other.Args[len(other.Args)-1]) != named.Name()
		}) {
			before = p.FreeName(function, "before")
		}
		file.Replace(definition.Target.Pos(), definition.Target.End(), before)
	}
	arguments := []string{p.Print(patch.Args[0]), p.ClientPath(patch), before, p.Print(patch.Object)}
	file.Replace(patch.Pos(), patch.End(), file.Qualify(code.RetryUtil, "retryutil", patch)+"Save("+strings.Join(arguments, ", ")+")")
	return file.Fix("Store the edit with retryutil.Save")
}
