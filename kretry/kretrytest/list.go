package kretrytest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clienttesting "k8s.io/client-go/testing"

	"github.com/retry-gen/retry-gen/kretry"
)

// selection is the objects that a list, a watch or a DeleteCollection is about.
type selection struct {
	resource  schema.GroupVersionResource
	namespace string
	labels    labels.Selector
	fields    fields.Selector
}

// matches reports whether obj is selected. A nil obj is not.
func (sel selection) matches(obj kretry.Object) bool {
	if obj == nil || sel.namespace != metav1.NamespaceAll && obj.GetNamespace() != sel.namespace ||
		!sel.labels.Matches(labels.Set(obj.GetLabels())) {
		return false
	}
	if sel.fields.Empty() {
		return true
	}
	// A selectable field is nearly always named by its path in the object.
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	values := fields.Set{}
	for _, term := range sel.fields.Requirements() {
		if value, _, _ := unstructured.NestedFieldNoCopy(content, strings.Split(term.Field, ".")...); value != nil {
			values[term.Field] = fmt.Sprint(value)
		} else if term.Value == "false" || term.Value == "0" { // JSON leaves these out.
			values[term.Field] = term.Value
		}
	}
	return err == nil && sel.fields.Matches(values)
}

// selected returns copies of the selected objects, in a server's order.
func (s *Server) selected(sel selection) []kretry.Object {
	return slices.DeleteFunc(s.loadAll(sel.resource), func(obj kretry.Object) bool { return !sel.matches(obj) })
}

func (s *Server) list(action clienttesting.ListActionImpl) (runtime.Object, error) {
	list, err := s.tracker.List(action.Resource, action.Kind, action.Namespace)
	if err != nil {
		return nil, err
	}
	s.collection(action.Resource).kind = action.Kind
	var items []runtime.Object
	for _, obj := range s.selected(selection{action.Resource, action.Namespace, action.ListRestrictions.Labels, action.ListRestrictions.Fields}) {
		items = append(items, obj)
	}
	return list, cmp.Or(meta.SetList(list, items), meta.NewAccessor().SetResourceVersion(list, formatVersion(s.lastVersion)))
}

// loadAll loads the objects of a resource. It also notices those that have left the tracker.
func (s *Server) loadAll(resource schema.GroupVersionResource) (objects []kretry.Object) {
	c := s.collection(resource)
	found := slices.Collect(maps.Keys(c.entries))
	// The tracker cannot list a resource whose kind is still unknown.
	if list, err := s.tracker.List(resource, c.kind, metav1.NamespaceAll); err == nil {
		items, _ := meta.ExtractList(list) // The tracker has checked that it is a list.
		for _, item := range items {
			found = append(found, locationOf(resource, item))
		}
	}
	slices.SortFunc(found, compareLocations)
	for _, at := range slices.Compact(found) {
		if obj, err := s.load(at); err == nil {
			objects = append(objects, obj)
		}
	}
	return objects
}

func compareLocations(a, b location) int {
	return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
}
