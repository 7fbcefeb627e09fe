package code

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// An Assignment is one target of an assignment or of a var declaration.
type Assignment struct {
	Node   ast.Node
	Target ast.Expr
	// Value is nil in "var x T". In "x, y := f()" it is the call, for both.
	Value ast.Expr
}

// AssignmentsOf takes node apart, if it is an assignment or a var declaration.
func AssignmentsOf(node ast.Node) []Assignment {
	var targets, values []ast.Expr
	switch node := node.(type) {
	case *ast.AssignStmt:
		targets, values = node.Lhs, node.Rhs
	case *ast.ValueSpec:
		values = node.Values
		for _, name := range node.Names {
			targets = append(targets, name)
		}
	}
	assignments := make([]Assignment, len(targets))
	for i, target := range targets {
		assignments[i] = Assignment{Node: node, Target: target}
		if len(values) > 0 {
			assignments[i].Value = values[min(i, len(values)-1)]
		}
	}
	return assignments
}

// Assignments returns every assignment in root, in the order of the source.
func Assignments(root ast.Node) []Assignment {
	var all []Assignment
	for node := range ast.Preorder(root) {
		all = append(all, AssignmentsOf(node)...)
	}
	return all
}

// AssignmentsTo returns the assignments in root whose target is v itself.
func (p *Package) AssignmentsTo(root ast.Node, v *types.Var) []Assignment {
	return slices.DeleteFunc(Assignments(root), func(assignment Assignment) bool { return v == nil || p.Var(assignment.Target) != v })
}

// Definition returns the declaration of v, if it is in root and nothing else
// there assigns v. Otherwise it returns the zero value.
func (p *Package) Definition(root ast.Node, v *types.Var) Assignment {
	if all := p.AssignmentsTo(root, v); len(all) == 1 && all[0].Target.Pos() == v.Pos() {
		return all[0]
	}
	return Assignment{}
}

// Resolve returns the value of expr's [Package.Definition] if it has one, and otherwise expr.
func (p *Package) Resolve(root ast.Node, expr ast.Expr) ast.Expr {
	return cmp.Or(p.Definition(root, p.Var(expr)).Value, expr)
}

// Sources returns node, the definitions in root of the variables that it mentions, and so on.
func (p *Package) Sources(root, node ast.Node) []ast.Node {
	sources := []ast.Node{node}
	for i := 0; i < len(sources); i++ {
		for _, ident := range All[*ast.Ident](sources[i]) {
			if value := p.Resolve(root, ident); value != ident && !slices.Contains(sources, ast.Node(value)) {
				sources = append(sources, value)
			}
		}
	}
	return sources
}

// ErrorTarget returns the variable to which call's error is assigned, or nil.
func (p *Package) ErrorTarget(call ast.Node) *types.Var {
	for _, assignment := range AssignmentsOf(p.Parent(call)) {
		if v := p.Var(assignment.Target); assignment.Value == call && v != nil && IsError(v.Type()) {
			return v
		}
	}
	return nil
}

// Bare strips from expr what does not change which object it denotes: &, *,
// parentheses and type assertions.
func Bare(expr ast.Expr) ast.Expr {
	switch e := expr.(type) {
	case *ast.ParenExpr:
		return Bare(e.X)
	case *ast.StarExpr:
		return Bare(e.X)
	case *ast.TypeAssertExpr:
		return Bare(e.X)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return Bare(e.X)
		}
	}
	return expr
}

// Original is like [Bare], but also looks through deep copies.
func (p *Package) Original(expr ast.Expr) ast.Expr {
	expr = Bare(expr)
	if name := p.CalleeName(expr); (name == "DeepCopy" || name == "DeepCopyObject") && p.Receiver(expr) != nil {
		return p.Original(p.Receiver(expr))
	}
	return expr
}

// RootVar returns the variable of which expr is a part or a copy, or nil.
func (p *Package) RootVar(expr ast.Expr) *types.Var {
	switch e := p.Original(expr).(type) {
	case *ast.SelectorExpr:
		return p.RootVar(e.X)
	case *ast.IndexExpr:
		return p.RootVar(e.X)
	case *ast.CallExpr:
		if p.IsCallTo(e, MetaV1) && p.Receiver(e) != nil {
			return p.RootVar(p.Receiver(e))
		}
	case *ast.Ident:
		return p.Var(e)
	}
	return nil
}

// Lineage returns expr's [Package.RootVar], then the variable from which that is
// defined in body, and so on for as long as there is just one.
func (p *Package) Lineage(body ast.Node, expr ast.Expr) []*types.Var {
	v := p.RootVar(expr)
	if v == nil {
		return nil
	}
	return append([]*types.Var{v}, p.Lineage(body, p.Definition(body, v).Value)...)
}

// Comparisons returns the places in root that compare or type-assert v.
// Comparisons with nil are left out.
func (p *Package) Comparisons(root ast.Node, v *types.Var) []ast.Node {
	var found []ast.Node
	for _, use := range p.AllUses(root, v) {
		switch parent := p.Parent(use.Ident).(type) {
		case *ast.BinaryExpr:
			if p.NilTested(parent) == nil {
				found = append(found, parent)
			}
		case *ast.TypeAssertExpr:
			found = append(found, parent)
		case *ast.SwitchStmt:
			for _, clause := range parent.Body.List {
				for _, value := range clause.(*ast.CaseClause).List {
					if !p.IsNil(value) {
						found = append(found, value)
					}
				}
			}
		}
	}
	return found
}
