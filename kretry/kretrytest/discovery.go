package kretrytest

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clienttesting "k8s.io/client-go/testing"
)

// discover returns the kind and the scope of a resource, which most actions do not
// name. It follows the clientset's getters: CoreV1().Pods(ns) takes a namespace, and its
// Get returns a *Pod. A dynamic or metadata fake has no such getters, so its kinds stay
// empty until they are listed, and none is known to be namespaced.
func (s *Server) discover(resource schema.GroupVersionResource) (kind schema.GroupVersionKind, namespaced bool) {
	for _, group := range methods(s.clientsetType, "") {
		for _, client := range methods(group.Out(0), resource.Resource) {
			for _, get := range methods(client.Out(0), "Get") {
				if get.Out(0).Kind() != reflect.Pointer {
					continue
				}
				// The getter may be another group's. If two fit, both must take a namespace.
				found := resource.GroupVersion().WithKind(get.Out(0).Elem().Name())
				if _, err := s.tracker.List(resource, found, metav1.NamespaceAll); err == nil {
					kind, namespaced = found, client.NumIn() == 1 && (namespaced || kind.Empty())
				}
			}
		}
	}
	return kind, namespaced
}

// methods returns the types of t's methods that have a result and, unless it is
// empty, the given name in any case.
func methods(t reflect.Type, name string) []reflect.Type {
	var types []reflect.Type
	for i := range t.NumMethod() {
		if method := t.Method(i); (name == "" || strings.EqualFold(method.Name, name)) && method.Type.NumOut() > 0 {
			types = append(types, method.Type)
		}
	}
	return types
}

// checkNamespace refuses any request but a list for a namespaced resource, if it has
// no namespace. A server has no such path, so its 404 names no object. The path of
// a built-in collection does exist, for lists, so there the answer is 405.
func (s *Server) checkNamespace(action clienttesting.Action) error {
	if action.GetNamespace() != "" || action.GetVerb() == "list" || !s.collection(action.GetResource()).namespaced {
		return nil
	}
	code, reason := int32(http.StatusNotFound), metav1.StatusReasonNotFound
	onCollection := action.GetSubresource() == "" && (action.GetVerb() == "create" || action.GetVerb() == "delete-collection")
	if onCollection && !locate(action, "").isCustom() {
		code, reason = http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed
	}
	return refusal(code, reason, fmt.Sprintf("%s are namespaced, but the request has no namespace; give the client and the object one", action.GetResource().GroupResource()))
}
