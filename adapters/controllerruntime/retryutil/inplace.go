package retryutil

import (
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// editAs lets mutate edit current through obj. Outside mutate obj is as the caller
// passed it, so it can also be given to an option such as kretry.IfUnchanged.
func editAs(obj, current client.Object, mutate func() error) error {
	original := reflect.New(reflect.TypeOf(current).Elem()).Interface().(client.Object)
	assign(original, obj)
	assign(obj, current)
	defer func() {
		assign(current, obj)
		assign(obj, original)
	}()
	return mutate()
}

// assign is *to = *from.
func assign(to, from client.Object) {
	if to, ok := to.(runtime.Unstructured); ok {
		to.SetUnstructuredContent(from.(runtime.Unstructured).UnstructuredContent())
		return
	}
	reflect.ValueOf(to).Elem().Set(reflect.ValueOf(from).Elem())
}

// withKind fills in a missing apiVersion and kind. A cache sets them on typed objects
// and a live read does not, and owner references are often made from them.
func withKind(obj client.Object, kind schema.GroupVersionKind) client.Object {
	if own := obj.GetObjectKind(); own.GroupVersionKind().Empty() {
		own.SetGroupVersionKind(kind)
	}
	return obj
}

// plain unwraps a type that embeds an Unstructured, since its DeepCopyObject may
// return another type than its own.
func plain(obj client.Object) client.Object {
	if u, ok := obj.(runtime.Unstructured); ok {
		return &unstructured.Unstructured{Object: u.UnstructuredContent()}
	}
	return obj
}
