package clientset

import (
	"go/token"
	"maps"
	"slices"
	"strings"

	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/problem"
)

const (
	metaV1      = "k8s.io/apimachinery/pkg/apis/meta/v1"
	retrySuffix = "WithRetry"

	contextType = "context.Context"
	stringType  = "string"
	errorType   = "error"
	// objectType stands for the kind's or the subresource's own type.
	objectType = "*T"
)

// The parameters of the methods that the runtime calls. All but Delete return (*T, error).
var (
	getParams               = []string{contextType, stringType, metaV1 + ".GetOptions"}
	createParams            = []string{contextType, objectType, metaV1 + ".CreateOptions"}
	updateParams            = []string{contextType, objectType, metaV1 + ".UpdateOptions"}
	updateSubresourceParams = []string{contextType, stringType, objectType, metaV1 + ".UpdateOptions"}
	deleteParams            = []string{contextType, stringType, metaV1 + ".DeleteOptions"}
	patchParams             = []string{contextType, stringType, "k8s.io/apimachinery/pkg/types.PatchType", "[]byte", metaV1 + ".PatchOptions", "...string"}
)

// verbs are the fields of kretry.Binding that generated methods use, in its order.
var verbs = []struct {
	name   string
	params []string
}{
	{"Get", getParams},
	{"Create", createParams},
	{"Update", updateParams},
	{"UpdateStatus", updateParams},
	{"Patch", patchParams},
}

// A Method is a method to generate.
type Method struct {
	Name string
	// Object is the pointer type that mutate is given.
	Object *types.Type
	// Subresource is nil for the methods of kretry.Binding.
	Subresource *Subresource
}

// A Subresource is read and written by two methods of a kind's interface.
type Subresource struct {
	// Segment ends its URL: "scale".
	Segment     string
	Get, Update string
}

// objectOf returns *T if method takes params and returns (*T, error), or nil.
func objectOf(method *types.Type, params []string) *types.Type {
	if method == nil || len(method.Signature.Results) == 0 {
		return nil
	}
	object := method.Signature.Results[0].Type
	if object.Kind != types.Pointer || object.Elem.Name.Package == "" || !hasSignature(method, object, params, objectType, errorType) {
		return nil
	}
	return object
}

// hasSignature reports whether method takes params and returns results, in which objectType stands for object.
func hasSignature(method, object *types.Type, params []string, results ...string) bool {
	matches := func(got *types.ParamResult, want string) bool {
		if got.Type == object {
			return want == objectType
		}
		return got.Type.String() == strings.Replace(want, "...", "[]", 1)
	}
	return method != nil && method.Signature.Variadic == strings.HasPrefix(params[len(params)-1], "...") &&
		slices.EqualFunc(method.Signature.Parameters, params, matches) && slices.EqualFunc(method.Signature.Results, results, matches)
}

// findMethods decides what a kind gets from its interface alone: the struct
// behind it has UpdateStatus whether or not the kind has a status.
func (k *Kind) findMethods() error {
	offered := k.Interface.Methods
	k.Object = objectOf(offered["Get"], getParams)
	for _, verb := range verbs {
		switch object := objectOf(offered[verb.name], verb.params); {
		case object != nil && object == k.Object:
			k.Verbs = append(k.Verbs, verb.name)
		case offered[verb.name] == nil:
		case verb.name == "UpdateStatus" && objectOf(offered[verb.name], updateSubresourceParams) != nil:
			// It has the signature of a subresource, and is treated as one below.
		case object == nil || k.Object != nil:
			k.passOver(verb.name, "it does not have client-gen's signature")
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
	object := objectOf(k.Interface.Methods[update], updateSubresourceParams)
	if object == nil {
		return "its signature is not (ctx, name, *T, UpdateOptions) (*T, error)", nil
	}
	suffix := strings.TrimPrefix(update, "Update")
	subresource := &Subresource{Segment: strings.ToLower(suffix), Get: "Get" + suffix, Update: update}
	if objectOf(k.Interface.Methods[subresource.Get], getParams) != object {
		if object != k.Object {
			return "neither Get nor " + subresource.Get + " returns its type", nil
		}
		subresource.Get = "Get"
	}
	if object != k.Object {
		if ok, err := k.clientset.isObject(object.Elem); err != nil || !ok {
			return object.Elem.Name.Name + " is not an API object with metadata, so it has no resourceVersion to check", err
		}
	}
	if client := FindClient(k.group.Package, k); client != nil {
		if decl := k.group.Package.Decls[client.Name+"."+update]; decl != nil && decl.Body.Subresource != "" {
			subresource.Segment = decl.Body.Subresource
		}
	}
	k.Methods = append(k.Methods, Method{Name: update + retrySuffix, Object: object, Subresource: subresource})
	return "", nil
}

func (k *Kind) positionOf(method string) token.Position {
	return k.group.Package.Decls[k.Interface.Name.Name+"."+method].Pos
}

func (k *Kind) passOver(method, why string) {
	k.note(k.positionOf(method), "%s: %s is passed over: %s", k.ID, method, why)
}
