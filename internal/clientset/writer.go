package clientset

import (
	"context"
	"go/token"
	"slices"
	"strings"

	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

// A Writer says which methods a kind's writer has besides Get.
type Writer struct {
	Update, CreateOrUpdate bool
	// Status is nil if the writer has neither UpdateStatus nor SetStatus.
	Status *Status
	// Notes say which methods it lacks, and why.
	Notes []string
}

// HasMethods reports whether the writer can write anything.
func (w *Writer) HasMethods() bool {
	return w.Update || w.Status != nil
}

// A Status describes the field of that name.
type Status struct {
	// Type is the field's type, or what it points to.
	Type      *types.Type
	IsPointer bool
	// HasDeepCopyInto reports whether Type declares that method.
	HasDeepCopyInto bool
}

// Writers works out the writers of the kinds, which takes reading the API
// packages of those that have a status.
func (cs *Clientset) Writers(ctx context.Context, kinds []*Kind) (map[*Kind]*Writer, error) {
	var apiPackages []string
	for _, kind := range kinds {
		if kind.has("UpdateStatus") {
			apiPackages = append(apiPackages, kind.Object.Elem.Name.Package)
		}
	}
	if err := cs.loadImports(ctx, apiPackages...); err != nil {
		return nil, problem.At(cs.Pos, "--writers reads the API types, which cannot be loaded: %w", err)
	}
	writers := map[*Kind]*Writer{}
	for _, kind := range kinds {
		writer, err := cs.writerOf(ctx, kind)
		if err != nil {
			return nil, problem.At(kind.Pos, "the status of %s cannot be read: %w", kind.ID, err)
		}
		writers[kind] = writer
	}
	return writers, nil
}

func (cs *Clientset) writerOf(ctx context.Context, kind *Kind) (_ *Writer, err error) {
	writer := &Writer{Update: kind.has("Update"), CreateOrUpdate: kind.has("Update") && kind.has("Create")}
	noStatus := "the client has no UpdateStatus"
	if kind.has("UpdateStatus") {
		if writer.Status, noStatus, err = cs.statusOf(ctx, kind.Object.Elem); err != nil {
			return nil, err
		}
	}
	note := func(format string, args ...any) {
		writer.Notes = append(writer.Notes, problem.At(kind.Pos, format, args...).Error())
	}
	switch {
	case !kind.has("Get"):
		note("%s gets no writer: the client has no Get", kind.ID)
	case !writer.HasMethods():
		note("%s gets no writer: the client has no Update, and %s", kind.ID, noStatus)
	case !writer.Update:
		note("%s: the writer has no Update or CreateOrUpdate: the client has no Update", kind.ID)
	case !writer.CreateOrUpdate:
		note("%s: the writer has no CreateOrUpdate: the client has no Create", kind.ID)
	}
	if writer.Update && writer.Status == nil {
		note("%s: the writer has no UpdateStatus or SetStatus: %s", kind.ID, noStatus)
	}
	return writer, nil
}

func (k *Kind) has(verb string) bool {
	return slices.Contains(k.Verbs, verb)
}

// statusOf returns the Status field of an API type, or why a writer cannot use it.
func (cs *Clientset) statusOf(ctx context.Context, object *types.Type) (status *Status, obstacle string, err error) {
	// Gateway API defines the kinds of one version as those of another.
	definition, _, err := cs.resolve(ctx, object, func(*syntax.Decl) bool { return true })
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
	named, decl, err := cs.resolve(ctx, status.Type, func(decl *syntax.Decl) bool { return decl.IsAlias })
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
func (cs *Clientset) resolve(ctx context.Context, t *types.Type, follow func(*syntax.Decl) bool) (_ *types.Type, decl *syntax.Decl, _ error) {
	for seen := map[*types.Type]bool{}; t.Name.Package != "" && !seen[t]; t = t.Underlying {
		seen[t] = true
		if err := cs.loadImports(ctx, t.Name.Package); err != nil {
			return nil, nil, err
		}
		if decl = cs.packages[t.Name.Package].Decls[t.Name.Name]; decl == nil || t.Underlying == nil || !follow(decl) {
			return t, decl, nil
		}
	}
	return t, nil, nil
}
