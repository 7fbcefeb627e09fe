package clientset

import (
	"go/token"
	"maps"
	"slices"
	"strings"

	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/syntax"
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

// standardMethods are the methods of kretry.Binding, and what each needs
// besides Get.
var standardMethods = []struct {
	name  string
	needs []string
}{
	{"UpdateWithRetry", []string{"Update"}},
	{"UpdateStatusWithRetry", []string{"UpdateStatus"}},
	{"CreateOrUpdateWithRetry", []string{"Create", "Update"}},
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
func (cs *Clientset) findMethods(pkg *syntax.Package, kind *Kind) error {
	offered := kind.Interface.Methods
	positionOf := func(method string) token.Position { return pkg.Decls[kind.Interface.Name.Name+"."+method].Pos }
	kind.Object = objectOf(offered["Get"], getParams)
	for _, verb := range verbs {
		switch object := objectOf(offered[verb.name], verb.params); {
		case object != nil && object == kind.Object:
			kind.Verbs = append(kind.Verbs, verb.name)
		case offered[verb.name] == nil:
		case verb.name == "UpdateStatus" && objectOf(offered[verb.name], updateSubresourceParams) != nil:
			// It has the signature of a subresource, and is treated as one below.
		case object == nil || kind.Object != nil:
			kind.note(positionOf(verb.name), "%s: %s is passed over: it does not have client-gen's signature", kind.ID, verb.name)
		}
	}
	for _, method := range standardMethods {
		if !slices.ContainsFunc(method.needs, func(verb string) bool { return !kind.Has(verb) }) {
			kind.Methods = append(kind.Methods, Method{Name: method.name, Object: kind.Object})
		}
	}

	for _, update := range slices.Sorted(maps.Keys(offered)) {
		if suffix, ok := strings.CutPrefix(update, "Update"); !ok || !token.IsExported(suffix) || strings.HasSuffix(update, retrySuffix) {
			continue
		}
		method, obstacle, err := cs.subresourceMethod(pkg, kind, update)
		switch {
		case err != nil:
			return problem.At(positionOf(update), "the type that %s takes cannot be read: %w", update, err)
		case obstacle == "":
			kind.Methods = append(kind.Methods, method)
		case update != "UpdateStatus": // The loop over verbs has reported on UpdateStatus.
			kind.note(positionOf(update), "%s: %s is passed over: %s", kind.ID, update, obstacle)
		}
	}

	if len(kind.Methods) == 0 {
		kind.note(kind.Pos, "%s gets no methods: it cannot be both read and updated", kind.ID)
	} else if kind.Object == nil {
		kind.Object = kind.Methods[0].Object
	}
	return nil
}

// subresourceMethod returns the method that retries update, or why there is none.
func (cs *Clientset) subresourceMethod(pkg *syntax.Package, kind *Kind, update string) (method Method, obstacle string, err error) {
	object := objectOf(kind.Interface.Methods[update], updateSubresourceParams)
	if object == nil {
		return Method{}, "its signature is not (ctx, name, *T, UpdateOptions) (*T, error)", nil
	}
	suffix := strings.TrimPrefix(update, "Update")
	subresource := &Subresource{Segment: strings.ToLower(suffix), Get: "Get" + suffix, Update: update}
	if objectOf(kind.Interface.Methods[subresource.Get], getParams) != object {
		if object != kind.Object {
			return Method{}, "neither Get nor " + subresource.Get + " returns its type", nil
		}
		subresource.Get = "Get"
	}
	if object != kind.Object {
		if ok, err := cs.isObject(object.Elem); err != nil || !ok {
			return Method{}, object.Elem.Name.Name + " is not an API object with metadata, so it has no resourceVersion to check", err
		}
	}
	if client := FindClient(pkg, kind); client != nil {
		if decl := pkg.Decls[client.Name+"."+update]; decl != nil && decl.Body.Subresource != "" {
			subresource.Segment = decl.Body.Subresource
		}
	}
	return Method{Name: update + retrySuffix, Object: object, Subresource: subresource}, "", nil
}
