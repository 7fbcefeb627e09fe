package clientset

import (
	"go/token"
	"maps"
	"slices"
	"strings"

	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/problem"
)

const retrySuffix = "WithRetry"

// verbs are the fields of kretry.Binding that generated methods use, in its order.
var verbs = []string{"Get", "Create", "Update", "UpdateStatus", "Patch"}

// A Method is a method to generate.
type Method struct {
	Name string
	// Object is the pointer type that mutate is given.
	Object *types.Type
	// Subresource ends the URL that the client's methods Get and Update read and
	// write: "scale". All three are empty for the methods of kretry.Binding.
	Subresource, Get, Update string
}

// findMethods decides what a kind gets from its interface alone: the struct
// behind it has UpdateStatus whether or not the kind has a status.
func (k *Kind) findMethods() error {
	offered := k.Interface.Methods
	k.Object = objectOf(offered["Get"], "Get")
	for _, verb := range verbs {
		switch object := objectOf(offered[verb], verb); {
		case object != nil && object == k.Object:
			k.Verbs = append(k.Verbs, verb)
		case offered[verb] == nil:
		case verb == "UpdateStatus" && objectOf(offered[verb], "UpdateX") != nil:
			// It has the signature of a subresource, and is treated as one below.
		case object == nil || k.Object != nil:
			k.passOver(verb, "it does not have client-gen's signature")
		}
	}
	k.addMethod("UpdateWithRetry", "Update")
	k.addMethod("UpdateStatusWithRetry", "UpdateStatus")
	k.addMethod("CreateOrUpdateWithRetry", "Create", "Update")

	for _, update := range slices.Sorted(maps.Keys(offered)) {
		if suffix, ok := strings.CutPrefix(update, "Update"); !ok || !token.IsExported(suffix) || strings.HasSuffix(update, retrySuffix) {
			continue
		}
		if obstacle, err := k.addSubresource(update); err != nil {
			return problem.At(k.positionOf(update), "the type that %s takes cannot be read: %w", update, err)
		} else if obstacle != "" && update != "UpdateStatus" { // The loop over verbs has reported on UpdateStatus.
			k.passOver(update, obstacle)
		}
	}

	if len(k.Methods) == 0 {
		k.note(k.Pos, "%s gets no methods: it cannot be both read and updated", k.ID)
	} else if k.Object == nil {
		k.Object = k.Methods[0].Object
	}
	return nil
}

// addMethod adds a method of kretry.Binding, if the kind has what it needs besides Get.
func (k *Kind) addMethod(name string, needs ...string) {
	if k.Has(needs...) {
		k.Methods = append(k.Methods, Method{Name: name, Object: k.Object})
	}
}

// addSubresource adds the method that retries update, or says why there is none.
func (k *Kind) addSubresource(update string) (obstacle string, _ error) {
	object := objectOf(k.Interface.Methods[update], "UpdateX")
	if object == nil {
		return "its signature is not (ctx, name, *T, UpdateOptions) (*T, error)", nil
	}
	suffix := strings.TrimPrefix(update, "Update")
	method := Method{Name: update + retrySuffix, Object: object, Subresource: strings.ToLower(suffix), Get: "Get" + suffix, Update: update}
	if objectOf(k.Interface.Methods[method.Get], "Get") != object {
		if object != k.Object {
			return "neither Get nor " + method.Get + " returns its type", nil
		}
		method.Get = "Get"
	}
	if object != k.Object {
		if ok, err := k.clientset.hasMetadata(object.Elem); err != nil || !ok {
			return object.Elem.Name.Name + " is not an API object with metadata, so it has no resourceVersion to check", err
		}
	}
	if client := FindClient(k.group.Package, k); client != nil {
		if decl := k.group.Package.Decls[client.Name+"."+update]; decl != nil && decl.Subresource != "" {
			method.Subresource = decl.Subresource
		}
	}
	k.Methods = append(k.Methods, method)
	return "", nil
}

func (k *Kind) positionOf(method string) token.Position {
	return k.group.Package.Decls[k.Interface.Name.Name+"."+method].Pos
}

func (k *Kind) passOver(method, why string) {
	k.note(k.positionOf(method), "%s: %s is passed over: %s", k.ID, method, why)
}
