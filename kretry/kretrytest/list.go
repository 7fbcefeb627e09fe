package kretrytest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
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
func (s *Server) selected(sel selection) ([]kretry.Object, error) {
	objects, err := s.loadAll(sel.resource)
	return slices.DeleteFunc(objects, func(obj kretry.Object) bool { return !sel.matches(obj) }), err
}

func (s *Server) list(action clienttesting.ListActionImpl) (runtime.Object, error) {
	list, err := s.tracker.List(action.Resource, action.Kind, action.Namespace)
	if err != nil {
		return nil, err
	}
	s.collection(action.Resource).kind = action.Kind
	objects, err := s.selected(selection{action.Resource, action.Namespace, action.ListRestrictions.Labels, action.ListRestrictions.Fields})
	if err != nil {
		return nil, err
	}
	items := make([]runtime.Object, len(objects))
	for i, obj := range objects {
		items[i] = obj
	}
	if err := meta.SetList(list, items); err != nil {
		return nil, err
	}
	return list, meta.NewAccessor().SetResourceVersion(list, formatVersion(s.lastVersion))
}

// loadAll loads the objects of a resource. It also notices those that have left the tracker.
func (s *Server) loadAll(resource schema.GroupVersionResource) ([]kretry.Object, error) {
	c := s.collection(resource)
	found := sets.KeySet(c.entries)
	if !c.kind.Empty() {
		list, err := s.tracker.List(resource, c.kind, metav1.NamespaceAll)
		if err != nil {
			return nil, err
		}
		err = meta.EachListItem(list, func(item runtime.Object) error {
			obj, err := meta.Accessor(item)
			if err == nil {
				found.Insert(location{resource, obj.GetNamespace(), obj.GetName()})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	var objects []kretry.Object
	for _, at := range slices.SortedFunc(maps.Keys(found), compareLocations) {
		if obj, err := s.load(at); err == nil {
			objects = append(objects, obj)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return objects, nil
}

func compareLocations(a, b location) int {
	return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
}
