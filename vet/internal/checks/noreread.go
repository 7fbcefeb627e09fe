package checks

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/flow"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

func findMissingRereads(p *pass, loop *sites.Loop) {
	for _, write := range code.Own[*ast.CallExpr](loop.Body) {
		object := sentUnread(p, write)
		if object == nil || !retriesConflict(p, loop, write) {
			continue
		}
		outer := staleOrigin(p, loop.Body, write, object)
		if outer == nil || neverRead(p, p.Declaration(loop.Node), outer, write) {
			continue
		}
		if predicate := p.Func(loop.Retriable); predicate != nil && p.Mentions(predicate.Body, outer) {
			continue
		}
		p.report(write,
			"every attempt sends the resourceVersion that %s had before the loop, so one conflict repeats until the loop gives up; read the object again in each attempt",
			types.ExprString(code.Bare(object)))
	}
}

// sentUnread returns the argument of call that it sends in an update as it is,
// itself or through one function of the package. It is nil if there is none.
func sentUnread(p *pass, call *ast.CallExpr) ast.Expr {
	if request := p.Request(call); request.Is("Update") {
		return request.Object
	}
	if helper := p.Func(call.Fun); helper != nil {
		for _, update := range p.Updates(helper.Body) {
			origin := staleOrigin(p, helper.Body, update.CallExpr, update.Object)
			i := slices.Index(slices.Collect(helper.Signature.Params().Variables()), origin)
			if i >= 0 && i < len(call.Args) && code.IsObject(origin.Type()) {
				return call.Args[i]
			}
		}
	}
	return nil
}

func retriesConflict(p *pass, loop *sites.Loop, write *ast.CallExpr) bool {
	return slices.ContainsFunc(paths(p, loop, write, flow.Conflict), func(path flow.Path) bool {
		switch loop.Form {
		case sites.For:
			return path.Repeats()
		case sites.Poll:
			return path.Error == flow.Nil && !endsPoll(p, path)
		}
		return path.Error == flow.Conflict && p.NeedsConflictError(loop) || path.Error >= flow.Flattened && p.RetriesEverything(loop)
	})
}

// staleOrigin returns the variable outside body from which object comes, if
// nothing in body but write could give it a newer resourceVersion.
func staleOrigin(p *pass, body *ast.BlockStmt, write ast.Node, object ast.Expr) *types.Var {
	lineage := p.Lineage(body, object)
	if len(lineage) == 0 || code.Within(lineage[len(lineage)-1], body) {
		return nil
	}
	origin := lineage[len(lineage)-1]
	for _, v := range lineage {
		for _, use := range p.Changes(body, v) {
			if use.Node != write && use.Value != write && mayRefresh(p, v, use) {
				return nil
			}
		}
	}
	if p.ReachesUnnamed(body, origin) {
		return nil
	}
	return origin
}

func mayRefresh(p *pass, v *types.Var, use code.Use) bool {
	if use.Effect == code.Rebinds || use.SetsVersion() || !code.IsObject(v.Type()) || slices.Contains(use.Fields, "Object") {
		return true
	}
	if use.Effect == code.Edits || use.Section() != "" && !slices.Equal(use.Fields, []string{"ObjectMeta"}) {
		return false
	}
	call, ok := use.Node.(*ast.CallExpr)
	if !ok {
		return true // The object has gained another name.
	}
	if helper := p.Func(call.Fun); helper != nil {
		return code.Any(helper.Body, func(inner *ast.CallExpr) bool { return mayRead(p, inner) }) || len(use.Fields) > 0 ||
			slices.ContainsFunc(p.Deep(use), code.Use.SetsVersion)
	}
	_, isFunc := p.Callee(call).(*types.Func)
	return !isFunc || mayRead(p, call)
}

// mayRead reports whether call could fetch an object: it gets a context or a
// client, or it can fail.
func mayRead(p *pass, call *ast.CallExpr) bool {
	if code.IsHarmless(p.Callee(call)) || p.IsCallTo(call, code.ControllerUtil) && !p.CreatesOrUpdates(call) {
		return false
	}
	return code.EndsInError(p.TypeOf(call)) && !p.MakesError(call) || p.GetsClient(call)
}

// neverRead reports whether v is built by the function itself, so that it has no
// resourceVersion and its update is unconditional.
func neverRead(p *pass, function ast.Node, v *types.Var, write *ast.CallExpr) bool {
	definition := p.Definition(function, v)
	if definition.Node == nil || code.EndsInError(p.TypeOf(definition.Value)) {
		return slices.ContainsFunc(p.Changes(function, v), func(use code.Use) bool {
			return use.Sets("ObjectMeta", "ResourceVersion") && p.Types[use.Value].Value != nil
		})
	}
	if p.RootVar(definition.Value) != nil {
		return neverRead(p, function, p.RootVar(definition.Value), write)
	}
	return !slices.ContainsFunc(p.Changes(function, v), func(use code.Use) bool { return use.Node != write && givesVersion(p, use) })
}

// givesVersion reports whether use copies a version into an object, or passes it to a
// request or to retry-gen, itself or through one function of the package.
func givesVersion(p *pass, use code.Use) bool {
	return slices.ContainsFunc(p.Deep(use), func(use code.Use) bool {
		isSpelledOut := code.Is[*ast.CompositeLit](use.Value) || p.Types[use.Value].Value != nil
		return use.SetsVersion() && !isSpelledOut || p.Request(use.Node) != nil || p.Call(use.Node) != nil
	})
}
