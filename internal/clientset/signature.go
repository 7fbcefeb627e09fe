package clientset

import (
	"strings"

	"k8s.io/gengo/v2/types"
)

const metaV1 = "k8s.io/apimachinery/pkg/apis/meta/v1"

// signatures are those that client-gen gives each verb. UpdateX updates a subresource.
var signatures = map[string]string{
	"Get":          "(context.Context, string, metav1.GetOptions) (*T, error)",
	"Create":       "(context.Context, *T, metav1.CreateOptions) (*T, error)",
	"Update":       "(context.Context, *T, metav1.UpdateOptions) (*T, error)",
	"UpdateStatus": "(context.Context, *T, metav1.UpdateOptions) (*T, error)",
	"UpdateX":      "(context.Context, string, *T, metav1.UpdateOptions) (*T, error)",
	"Patch":        "(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (*T, error)",
	"Delete":       "(context.Context, string, metav1.DeleteOptions) (error)",
}

// objectOf returns the method's *T if it has the verb's signature, or nil.
func objectOf(method *types.Type, verb string) *types.Type {
	if method == nil || len(method.Signature.Results) == 0 {
		return nil
	}
	object := method.Signature.Results[0].Type
	if object.Kind != types.Pointer || object.Elem.Name.Package == "" || signatureOf(method, object) != signatures[verb] {
		return nil
	}
	return object
}

// signatureOf spells a method as signatures does, with *T for object.
func signatureOf(method, object *types.Type) string {
	text := spell(method.Signature.Parameters) + " " + spell(method.Signature.Results)
	if method.Signature.Variadic {
		text = strings.Replace(text, "[]string)", "...string)", 1)
	}
	return strings.NewReplacer(object.String(), "*T", metaV1, "metav1", "k8s.io/apimachinery/pkg/types", "types").Replace(text)
}

func spell(list []*types.ParamResult) string {
	var names []string
	for _, item := range list {
		names = append(names, item.Type.String())
	}
	return "(" + strings.Join(names, ", ") + ")"
}
