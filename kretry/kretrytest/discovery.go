package kretrytest

import (
	"fmt"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clienttesting "k8s.io/client-go/testing"

	"github.com/retry-gen/retry-gen/kretry/internal/inspect"
)

// discover returns the kind and the scope of a resource, which most actions do not name.
// A dynamic or metadata fake has no getters to tell them, so its kinds stay empty until
// they are listed, and none is known to be namespaced.
func (s *Server) discover(resource schema.GroupVersionResource) (kind schema.GroupVersionKind, namespaced bool) {
	for _, getter := range inspect.Getters(s.clientsetType) {
		if !strings.EqualFold(getter.Name, resource.Resource) {
			continue
		}
		// The getter may be another group's. If two fit, both must take a namespace.
		found := resource.GroupVersion().WithKind(inspect.Pointee(getter.ObjectType).Name())
		if _, err := s.tracker.List(resource, found, metav1.NamespaceAll); err == nil {
			kind, namespaced = found, getter.Namespaced && (namespaced || kind.Empty())
		}
	}
	return kind, namespaced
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
