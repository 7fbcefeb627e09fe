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
	// Status is the type of that field, or what it points to. It is nil if the
	// writer has neither UpdateStatus nor SetStatus.
	Status                                 *types.Type
	StatusIsPointer, StatusHasDeepCopyInto bool
}

// ReadWriter sets the kind's Writer. For a kind with a status, that takes reading its API package.
func (k *Kind) ReadWriter() error {
	writer := &Writer{}
	if k.Has("UpdateStatus") {
		if err := k.readStatus(writer); err != nil {
			return problem.At(k.Pos, "the status of %s cannot be read: %w", k.ID, err)
		}
	}
	if !k.Has("Update") && writer.Status == nil {
		k.note(k.Pos, "%s gets no writer: that needs Get, and either Update or a status to update", k.ID)
		return nil
	}
	pkg, getter, remove := k.group.Package, k.Getter+"Getter", k.Interface.Methods["Delete"]
	writer.Delete = remove != nil && signatureOf(remove, k.Object) == signatures["Delete"]
	writer.HasGetterInterface = pkg.Embeds(k.group.Interface.Name.Name, getter) && pkg.Decls[getter+"."+k.Getter] != nil
	for _, verb := range []string{"Create", "Update", "UpdateStatus", "Delete"} {
		if !k.Has(verb) && (verb != "Delete" || !writer.Delete) {
			k.note(k.Pos, "%s: the writer has no method that needs %s: the client has none with client-gen's signature", k.ID, verb)
		}
	}
	k.Writer = writer
	return nil
}

// readStatus describes the Status field of the kind's type, or notes why a writer cannot use it.
func (k *Kind) readStatus(writer *Writer) error {
	// Gateway API defines the kinds of one version as those of another.
	definition, _, err := k.clientset.resolve(k.Object.Elem, func(*syntax.Decl) bool { return true })
	if err != nil {
		return err
	}
	i := slices.IndexFunc(definition.Members, func(field types.Member) bool { return field.Name == "Status" })
	if i < 0 {
		k.note(k.Pos, "%s gets no writer for its status: it has no field Status", k.ID)
		return nil
	}
	field := definition.Members[i].Type
	status := syntax.Deref(field)
	// A defined type has only the methods that are declared for it.
	named, decl, err := k.clientset.resolve(status, func(decl *syntax.Decl) bool { return decl.IsAlias })
	if err != nil {
		return err
	}
	isInternal := status.Name.Package != k.Object.Elem.Name.Package && strings.Contains(status.Name.Package+"/", "/internal/")
	if status.Kind != types.Builtin && (decl == nil || decl.IsGeneric && named == status || !token.IsExported(status.Name.Name) || isInternal) {
		k.note(k.Pos, "%s gets no writer for its status: the field's type has no plain name that another package can use", k.ID)
		return nil
	}
	writer.Status, writer.StatusIsPointer, writer.StatusHasDeepCopyInto = status, field.Kind == types.Pointer, named.Methods["DeepCopyInto"] != nil
	return nil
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
