// Package code answers questions about type-checked Go code: what an expression
// names, where a variable is assigned, and how it is used.
package code

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// Package is one package's syntax and types.
type Package struct {
	*types.Info
	Fset  *token.FileSet
	Root  inspector.Cursor
	Files []*ast.File
}

// All returns the nodes of type N in root, including those in function literals.
func All[N ast.Node](root ast.Node) []N {
	var found []N
	for node := range ast.Preorder(root) {
		if n, ok := node.(N); ok {
			found = append(found, n)
		}
	}
	return found
}

// Own is like [All], but does not enter function literals.
func Own[N ast.Node](root ast.Node) []N {
	var found []N
	ast.Inspect(root, func(node ast.Node) bool {
		if n, ok := node.(N); ok {
			found = append(found, n)
		}
		return !Is[*ast.FuncLit](node)
	})
	return found
}

// Any reports whether a node of type N in root satisfies match.
func Any[N ast.Node](root ast.Node, match func(N) bool) bool {
	return slices.ContainsFunc(All[N](root), match)
}

// Is reports whether node has type N.
func Is[N ast.Node](node ast.Node) bool {
	_, ok := node.(N)
	return ok
}

// Positioned is a node or a declared object.
type Positioned interface{ Pos() token.Pos }

// Within reports whether inner begins inside any of outer.
func Within[N ast.Node](inner Positioned, outer ...N) bool {
	return slices.ContainsFunc(outer, func(node N) bool { return node.Pos() <= inner.Pos() && inner.Pos() < node.End() })
}

// Cursor finds node, which must be in the package.
func (p *Package) Cursor(node ast.Node) inspector.Cursor {
	cursor, _ := p.Root.FindNode(node)
	return cursor
}

// DeclaringStatement returns the [Package.Statement] that declares a local variable.
func (p *Package) DeclaringStatement(local *types.Var) ast.Stmt {
	name, _ := p.Root.FindByPos(local.Pos(), local.Pos()+token.Pos(len(local.Name())))
	return p.Statement(name.Node())
}

// Parent returns the node that holds node.
func (p *Package) Parent(node ast.Node) ast.Node { return p.Cursor(node).Parent().Node() }

// Declaration returns the top-level declaration that holds node.
func (p *Package) Declaration(node ast.Node) ast.Node {
	decls := p.FileAt(node.Pos()).Decls
	return decls[slices.IndexFunc(decls, func(decl ast.Decl) bool { return Within(node, decl) })]
}

// Statement returns the innermost statement of a block or a case that holds node, or nil.
func (p *Package) Statement(node ast.Node) ast.Stmt {
	for cursor := range p.Cursor(node).Enclosing() {
		if kind := cursor.ParentEdgeKind(); kind == edge.BlockStmt_List || kind == edge.CaseClause_Body || kind == edge.CommClause_Body {
			return cursor.Node().(ast.Stmt)
		}
	}
	return nil
}

// FileAt returns the file that holds pos.
func (p *Package) FileAt(pos token.Pos) *ast.File {
	return p.Files[slices.IndexFunc(p.Files, func(file *ast.File) bool { return file.FileStart <= pos && pos <= file.FileEnd })]
}

// Silenced reports whether the line of pos has a //nolint comment that covers
// linter. go vet knows no such comment, so the analyzers look for it themselves.
func (p *Package) Silenced(pos token.Pos, linter string) bool {
	nolint := regexp.MustCompile(`(?i)//\s*nolint(\s|$|:\s*([\w-]+\s*,\s*)*(all|` + linter + `)([^\w-]|$))`)
	line := p.Fset.File(pos).Line
	return slices.ContainsFunc(p.FileAt(pos).Comments, func(group *ast.CommentGroup) bool {
		return Any(group, func(comment *ast.Comment) bool {
			return line(comment.Pos()) == line(pos) && nolint.MatchString(comment.Text)
		})
	})
}

// InTest reports whether node is in a _test.go file.
func (p *Package) InTest(node ast.Node) bool {
	return strings.HasSuffix(p.Fset.File(node.Pos()).Name(), "_test.go")
}

// Var returns the variable that expr names, or nil.
func (p *Package) Var(expr ast.Expr) *types.Var {
	ident, ok := ast.Unparen(expr).(*ast.Ident)
	if !ok || ident.Name == "_" {
		return nil
	}
	v, _ := p.ObjectOf(ident).(*types.Var)
	return v
}

// Mentions reports whether node refers to v.
func (p *Package) Mentions(node ast.Node, v *types.Var) bool {
	return v != nil && Any(node, func(ident *ast.Ident) bool { return p.ObjectOf(ident) == v })
}

// IsNil reports whether expr is the literal nil.
func (p *Package) IsNil(expr ast.Expr) bool { return p.Types[expr].IsNil() }

// IsTrue reports whether expr is a constant that is true.
func (p *Package) IsTrue(expr ast.Expr) bool { return p.Types[expr].Value == constant.MakeBool(true) }

// Text returns the value of a constant string, or "".
func (p *Package) Text(expr ast.Expr) string {
	if value := p.Types[expr].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value)
	}
	return ""
}

// NilTested returns x for "x == nil" and "x != nil", and otherwise nil.
func (p *Package) NilTested(test *ast.BinaryExpr) ast.Expr {
	switch {
	case p.IsNil(test.Y):
		return test.X
	case p.IsNil(test.X):
		return test.Y
	}
	return nil
}

// Named returns what an identifier or a selector refers to, or nil.
func (p *Package) Named(expr ast.Expr) types.Object {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.Ident:
		return p.ObjectOf(expr)
	case *ast.SelectorExpr:
		return p.ObjectOf(expr.Sel)
	}
	return nil
}

// Callee returns the function, built-in or variable that expr calls, or nil.
func (p *Package) Callee(expr ast.Expr) types.Object {
	if call, ok := ast.Unparen(expr).(*ast.CallExpr); ok {
		return typeutil.Callee(p.Info, call)
	}
	return nil
}

// CalleeName returns the name of [Package.Callee], or "".
func (p *Package) CalleeName(expr ast.Expr) string {
	if callee := p.Callee(expr); callee != nil {
		return callee.Name()
	}
	return ""
}

// IsCallTo reports whether expr is a call of something that satisfies [From].
func (p *Package) IsCallTo(expr ast.Expr, path string, names ...string) bool {
	return From(p.Callee(expr), path, names...)
}

// Receiver returns x if expr is a method call x.f(), and otherwise nil.
func (p *Package) Receiver(expr ast.Expr) ast.Expr {
	if call, ok := ast.Unparen(expr).(*ast.CallExpr); ok {
		if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok && p.Selections[selector] != nil {
			return selector.X
		}
	}
	return nil
}

// From reports whether the package at path declares obj, under one of names if
// any are given. The path of built-ins is "".
func From(obj types.Object, path string, names ...string) bool {
	if obj == nil || len(names) > 0 && !slices.Contains(names, obj.Name()) {
		return false
	}
	return obj.Pkg() == nil && path == "" || obj.Pkg() != nil && obj.Pkg().Path() == path
}

// Same reports whether a and b are spelled alike and refer to the same things.
func (p *Package) Same(a, b ast.Expr) bool {
	return slices.EqualFunc(All[*ast.Ident](a), All[*ast.Ident](b), func(x, y *ast.Ident) bool {
		return p.ObjectOf(x) == p.ObjectOf(y)
	}) && slices.Equal(strings.Fields(p.Print(a)), strings.Fields(p.Print(b)))
}
