package checks

import (
	"go/ast"
	"slices"

	"github.com/retry-gen/retry-gen/vet/internal/code"
	"github.com/retry-gen/retry-gen/vet/internal/sites"
)

func findStaleMetadata(p *pass, loop *sites.Loop) {
	for _, update := range p.Updates(loop.Body) {
		// The last assignment or read decides which version is sent.
		versions := slices.DeleteFunc(p.Changes(loop.Body, p.RootVar(update.Object)), func(use code.Use) bool {
			return use.Node == update.CallExpr || !mayRefresh(p, p.RootVar(update.Object), use) || !leadsTo(p, use.Node, update)
		})
		if len(versions) == 0 {
			continue
		}
		// A version that is copied alone is a precondition that the author chose.
		last := versions[len(versions)-1]
		if !last.Sets() && !last.Sets("ObjectMeta") {
			continue
		}
		if outer := staleOrigin(p, loop.Body, last.Node, last.Value); outer != nil {
			p.report(last.Node,
				"this replaces the fresh resourceVersion with that of %s, so the update conflicts every time or overwrites others' changes; copy only the fields that you own",
				outer.Name())
		}
	}
}

// leadsTo reports whether to can run after from in one attempt: it comes later,
// in no other branch of the same statement, and from's branch does not return.
func leadsTo(p *pass, from, to ast.Node) bool {
	for cursor := range p.Cursor(from).Enclosing() {
		switch node := cursor.Node(); {
		case code.Within(to, node):
			test, isIf := node.(*ast.IfStmt)
			first, _ := cursor.FirstChild()
			isSwitch := code.Is[*ast.CaseClause](first.Node()) || code.Is[*ast.CommClause](first.Node())
			return from.Pos() < to.Pos() && !isSwitch && (!isIf || !code.Within(from, test.Body))
		case code.Is[*ast.BlockStmt](node), code.Is[*ast.CaseClause](node), code.Is[*ast.CommClause](node):
			if last, _ := cursor.LastChild(); code.Is[*ast.ReturnStmt](last.Node()) || code.Is[*ast.BranchStmt](last.Node()) {
				return false
			}
		}
	}
	return false
}
