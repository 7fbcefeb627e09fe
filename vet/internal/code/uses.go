package code

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// An Effect is what a use of a variable does to the object in it.
type Effect int

const (
	// Reads leaves the object as it is.
	Reads Effect = iota
	// Rebinds puts another object in the variable.
	Rebinds
	// MayEdit hands a reference to other code.
	MayEdit
	// Edits changes the object.
	Edits
)

// A Use is one mention of a variable that holds an object.
type Use struct {
	Effect Effect
	// Ident is the mention itself.
	Ident *ast.Ident
	// Node is the assignment, call or expression that has the effect.
	Node ast.Node
	// Fields leads to the part that is used, as in ObjectMeta, Labels. It is
	// empty for the whole object.
	Fields []string
	// Value is what is assigned to that part, if anything.
	Value ast.Expr
}

// Section returns the top-level field that is used, or "" for the whole object.
func (u Use) Section() string {
	if len(u.Fields) == 0 {
		return ""
	}
	return u.Fields[0]
}

// Overlaps reports whether either use is of a part of what the other uses.
func (u Use) Overlaps(other Use) bool {
	n := min(len(u.Fields), len(other.Fields))
	return slices.Equal(u.Fields[:n], other.Fields[:n])
}

// IsAlias reports whether the use gives another name to the object or to a part of it.
func (u Use) IsAlias() bool { return u.Effect == MayEdit && !Is[*ast.CallExpr](u.Node) }

// Sets reports whether the use assigns exactly that part of the object.
func (u Use) Sets(fields ...string) bool {
	return u.Effect == Edits && u.Value != nil && slices.Equal(u.Fields, fields)
}

// SetsVersion reports whether the use assigns the resourceVersion, alone or as
// part of the metadata or of the whole object.
func (u Use) SetsVersion() bool {
	return u.Sets() || u.Sets("ObjectMeta") || u.Sets("ObjectMeta", "ResourceVersion")
}

// SetsIdentity is like [Use.SetsVersion], but also counts the name, namespace and UID.
func (u Use) SetsIdentity() bool {
	return u.SetsVersion() || u.Sets("ObjectMeta", "Name") || u.Sets("ObjectMeta", "Namespace") || u.Sets("ObjectMeta", "UID")
}

// AllUses returns the uses of v in root, apart from its declaration.
func (p *Package) AllUses(root ast.Node, v *types.Var) []Use {
	var uses []Use
	for cursor := range p.Cursor(root).Preorder((*ast.Ident)(nil)) {
		if ident := cursor.Node().(*ast.Ident); v != nil && p.Uses[ident] == v {
			if cursor.ParentEdgeKind() == edge.SelectorExpr_Sel {
				cursor = cursor.Parent() // v is a field.
			}
			use := p.follow(cursor, nil)
			use.Ident = ident
			uses = append(uses, use)
		}
	}
	return uses
}

// Changes returns those of [Package.AllUses] that do more than read.
func (p *Package) Changes(root ast.Node, v *types.Var) []Use {
	return slices.DeleteFunc(p.AllUses(root, v), func(use Use) bool { return use.Effect == Reads })
}

// follow climbs from a part of an object to the node that does something with it.
func (p *Package) follow(part inspector.Cursor, fields []string) Use {
	parent := part.Parent()
	use := Use{Node: parent.Node(), Fields: fields}
	switch part.ParentEdgeKind() {
	case edge.ParenExpr_X, edge.StarExpr_X, edge.IndexExpr_X, edge.SliceExpr_X, edge.TypeAssertExpr_X, edge.UnaryExpr_X:
		return p.follow(parent, fields)
	case edge.SelectorExpr_X:
		selector := parent.Node().(*ast.SelectorExpr)
		fields = append(fields, p.Embedded(selector)...)
		if p.Selections[selector].Kind() == types.FieldVal {
			return p.follow(parent, append(fields, selector.Sel.Name))
		}
		if parent.ParentEdgeKind() == edge.CallExpr_Fun {
			return p.followMethod(parent.Parent(), fields)
		}
	case edge.AssignStmt_Lhs:
		use.Effect, use.Value = Edits, AssignmentsOf(use.Node)[part.ParentEdgeIndex()].Value
		if len(fields) == 0 && p.Named(part.Node().(ast.Expr)) != nil {
			use.Effect = Rebinds
		}
		return use
	case edge.IncDecStmt_X, edge.RangeStmt_Key, edge.RangeStmt_Value:
		use.Effect = Edits
		return use
	case edge.BinaryExpr_X, edge.BinaryExpr_Y:
		return use
	case edge.CallExpr_Args:
		return p.followArgument(part, use)
	}
	if sharesMemory(p.TypeOf(part.Node().(ast.Expr))) {
		use.Effect = MayEdit
	}
	return use
}

func (p *Package) followMethod(cursor inspector.Cursor, fields []string) Use {
	call := cursor.Node().(*ast.CallExpr)
	name := p.CalleeName(call)
	ofMetadata := p.IsCallTo(call, MetaV1) || p.IsCallTo(call, MetaV1+"/unstructured") && !strings.HasSuffix(name, "Content")
	if ofMetadata && IsObject(p.TypeOf(p.Receiver(call))) && StartsWith(name, "Get", "Set") {
		// Any other section holds metadata of its own, as a pod template does.
		if len(fields) == 0 || fields[0] == "ObjectMeta" || fields[0] == "Unstructured" {
			fields = []string{"ObjectMeta"}
		}
		fields = append(fields, name[len("Get"):])
		if StartsWith(name, "Set") && len(call.Args) == 1 {
			return Use{Effect: Edits, Node: call, Fields: fields, Value: call.Args[0]}
		}
	}
	switch {
	case p.Reads(call), onlyReads(name):
		return Use{Node: call, Fields: fields}
	case StartsWith(name, "Get"):
		// The result may point into the object, but at no known field of it.
		use := p.follow(cursor, fields)
		if use.Effect == Edits && len(fields) == 0 {
			use = Use{Effect: MayEdit, Node: use.Node}
		}
		return use
	case p.copiesReceiver(call):
		return Use{Effect: MayEdit, Node: call, Fields: fields}
	}
	return Use{Effect: changeBy(name, fields), Node: call, Fields: fields}
}

// copiesReceiver reports whether a method works on a copy, as time.Time's Add does.
func (p *Package) copiesReceiver(call *ast.CallExpr) bool {
	method, ok := p.Callee(call).(*types.Func)
	return ok && !sharesMemory(method.Signature().Recv().Type())
}

func (p *Package) followArgument(argument inspector.Cursor, use Use) Use {
	call, expr := use.Node.(*ast.CallExpr), argument.Node().(ast.Expr)
	callee, name := p.Callee(call), p.CalleeName(call)
	address, _ := expr.(*ast.UnaryExpr)
	switch isUtil := (From(callee, ControllerUtil) || From(callee, ControllerRuntime)) && StartsWith(name, "Add", "Set", "Remove"); {
	case isUtil && strings.HasSuffix(name, "Finalizer") && argument.ParentEdgeIndex() == 0:
		use.Effect, use.Fields = Edits, append(use.Fields, "ObjectMeta", "Finalizers")
	case isUtil && strings.HasSuffix(name, "Reference"):
		// The owner comes first, and is only read.
		if argument.ParentEdgeIndex() == 1 {
			use.Effect, use.Fields = Edits, append(use.Fields, "ObjectMeta", "OwnerReferences")
		}
	case name == "DeepCopyInto":
		use.Effect, use.Value = Edits, p.Receiver(call)
	case From(callee, "", "delete", "clear", "copy") && argument.ParentEdgeIndex() == 0:
		use.Effect = Edits
	case From(callee, "", "append"):
		return p.follow(argument.Parent(), use.Fields)
	case From(callee, ""), onlyReads(name), IsHarmless(callee), !sharesMemory(p.TypeOf(expr)):
	case address != nil && address.Op == token.AND && argument.ParentEdgeIndex() == 0:
		use.Effect = changeBy(name, use.Fields)
	default:
		use.Effect = MayEdit
	}
	return use
}

// changeBy judges a function that gets a pointer to a field by its name, as with
// meta.SetStatusCondition(&w.Status.Conditions, c).
func changeBy(name string, fields []string) Effect {
	if len(fields) > 0 && StartsWith(name, "Set", "Add", "Remove", "Update") {
		return Edits
	}
	return MayEdit
}

func onlyReads(name string) bool {
	return StartsWith(name, "DeepCopy", "DeepEqual", "Equal", "Is", "Has", "Contains", "String", "ObjectKeyFromObject")
}

// IsHarmless reports whether callee only logs, records or formats what it gets, or
// derives a context.
func IsHarmless(callee types.Object) bool {
	return callee != nil && callee.Pkg() != nil && (StartsWith(callee.Name(), "Marshal", "Diff") ||
		slices.Contains([]string{"context", "fmt", "log", "logr", "slog", "klog", "zap", "logrus", "record", "events", "trace"}, callee.Pkg().Name()))
}

// Embedded returns the embedded fields through which selector reaches its field
// or method.
func (p *Package) Embedded(selector *ast.SelectorExpr) []string {
	selection := p.Selections[selector]
	var names []string
	t, path := selection.Recv(), selection.Index()
	for _, i := range path[:len(path)-1] {
		fields, ok := Pointee(t.Underlying()).Underlying().(*types.Struct)
		if !ok {
			break
		}
		names, t = append(names, fields.Field(i).Name()), fields.Field(i).Type()
	}
	return names
}
