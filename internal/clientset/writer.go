package clientset

import (
	"go/token"
	"slices"
	"strings"

	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

// A Writer has what a kind's writer needs to know besides its Verbs.
type Writer struct {
	// Delete reports whether the client has that method.
	Delete bool
	// HasGetterInterface reports whether client-gen declared an interface such as WidgetsGetter.
	HasGetterInterface bool
	// Status is nil if the writer has neither UpdateStatus nor SetStatus.
	Status *Status
}

// A Status describes the field of that name.
type Status struct {
	// Type is the field's type, or what it points to.
	Type      *types.Type
	IsPointer bool
	// HasDeepCopyInto reports whether Type declares that method.
	HasDeepCopyInto bool
}

// ReadWriter sets the kind's Writer. For a kind with a status, that takes reading its API package.
func (k *Kind) ReadWriter() (err error) {
	pkg, getter, remove := k.group.Package, k.Getter+"Getter", k.Interface.Methods["Delete"]
	writer := &Writer{
		Delete:             k.Has("Get") && remove != nil && signatureOf(remove, k.Object) == signatures["Delete"],
		HasGetterInterface: pkg.Embeds(k.group.Interface.Name.Name, getter) && pkg.Decls[getter+"."+k.Getter] != nil,
	}
	noStatus := "the client has no UpdateStatus"
	if k.Has("UpdateStatus") {
		if writer.Status, noStatus, err = k.clientset.statusOf(k.Object.Elem); err != nil {
			return problem.At(k.Pos, "the status of %s cannot be read: %w", k.ID, err)
		}
	}
	switch {
	case !k.Has("Get"):
		k.note(k.Pos, "%s gets no writer: the client has no Get", k.ID)
		return nil
	case !k.Has("Update") && writer.Status == nil:
		k.note(k.Pos, "%s gets no writer: the client has no Update, and %s", k.ID, noStatus)
		return nil
	case !k.Has("Update"):
		k.note(k.Pos, "%s: the writer has no Update or CreateOrUpdate: the client has no Update", k.ID)
	case !k.Has("Create"):
		k.note(k.Pos, "%s: the writer has no CreateOrUpdate: the client has no Create", k.ID)
	}
	if writer.Status == nil {
		k.note(k.Pos, "%s: the writer has no UpdateStatus or SetStatus: %s", k.ID, noStatus)
	}
	if !writer.Delete {
		k.note(k.Pos, "%s: the writer has no Delete: the client has none with client-gen's signature", k.ID)
	}
	k.Writer = writer
	return nil
}

// statusOf returns the Status field of an API type, or why a writer cannot use it.
func (cs *Clientset) statusOf(object *types.Type) (status *Status, obstacle string, err error) {
	// Gateway API defines the kinds of one version as those of another.
	definition, _, err := cs.resolve(object, func(*syntax.Decl) bool { return true })
	if err != nil {
		return nil, "", err
	}
	i := slices.IndexFunc(definition.Members, func(field types.Member) bool { return field.Name == "Status" })
	if i < 0 {
		return nil, object.Name.Name + " has no field Status", nil
	}
	field := definition.Members[i].Type
	status = &Status{Type: syntax.Deref(field), IsPointer: field.Kind == types.Pointer}
	if status.Type.Kind == types.Builtin {
		return status, "", nil
	}
	// A defined type has only the methods that are declared for it.
	named, decl, err := cs.resolve(status.Type, func(decl *syntax.Decl) bool { return decl.IsAlias })
	if err != nil {
		return nil, "", err
	}
	name := status.Type.Name
	isInternal := name.Package != object.Name.Package && strings.Contains(name.Package+"/", "/internal/")
	if decl == nil || decl.IsGeneric && named == status.Type || !token.IsExported(name.Name) || isInternal {
		return nil, "the type of " + object.Name.Name + ".Status has no plain name that another package can use", nil
	}
	status.HasDeepCopyInto = named.Methods["DeepCopyInto"] != nil
	return status, "", nil
}

// resolve goes from A to B for each "type A B" or "type A = B" that follow accepts.
// It returns the last type, and its declaration if it has one.
func (cs *Clientset) resolve(t *types.Type, follow func(*syntax.Decl) bool) (_ *types.Type, decl *syntax.Decl, _ error) {
	for seen := map[*types.Type]bool{}; t.Name.Package != "" && !seen[t]; t = t.Underlying {
		seen[t] = true
		pkg, err := cs.load(t.Name.Package)
		if err != nil {
			return nil, nil, err
		}
		if decl = pkg.Decls[t.Name.Name]; decl == nil || t.Underlying == nil || !follow(decl) {
			return t, decl, nil
		}
	}
	return t, nil, nil
}
