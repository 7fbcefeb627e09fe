package fakes_test

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/utils/ptr"
)

type object = unstructured.Unstructured

// subject is one object on one backend.
type subject struct {
	*testing.T
	backend
	kind
	resource schema.GroupVersionResource
	// name is also the value of the label "run", since cluster-scoped objects of
	// other runs share the server.
	namespace, name string
	// held is the object as it was last read.
	held *object
	// seen numbers UIDs and resourceVersions, whose values differ between backends.
	seen map[string][]string
	log  []string
	// onlyTimesChanged is set if a write stored nothing new but times in managedFields.
	onlyTimesChanged bool
}

func newSubject(t *testing.T, b backend, k kind, run string) *subject {
	s := &subject{T: t, backend: b, kind: k, name: run, seen: map[string][]string{}, resource: k.Object.GroupVersionKind().GroupVersion().WithResource(k.Resource)}
	if !k.ClusterScoped {
		s.namespace = run
	}
	return s
}

// play creates the object, makes the requests, and returns all that a client saw.
func (s *subject) play(titles []string) []string {
	all := metav1.ListOptions{LabelSelector: "run=" + s.name}
	emptyVersion := s.list(all)
	watches := map[string]watch.Interface{"the empty list": s.startWatch(all, emptyVersion), "an informer": s.startInformer(all.LabelSelector)}
	created, err := s.create(s.manifest(s.name), nil)
	must(s.T, err)
	s.held = s.unstructured(created)
	firstVersion := s.held.GetResourceVersion()
	watches["the object's version"] = s.startWatch(all, firstVersion)
	watches["a label"] = s.startWatch(metav1.ListOptions{LabelSelector: all.LabelSelector + ",color=red"}, firstVersion)

	previous := s.held
	for _, title := range titles {
		answer, err := requests[title].send(s)
		stored, gone := s.get("")
		s.note("%s: answer %s", title, s.describe(answer, err))
		s.note("%s: stored %s", title, s.describe(stored, gone))
		if gone == nil {
			current := s.unstructured(stored)
			s.onlyTimesChanged = s.onlyTimesChanged || differOnlyInTimes(previous, current)
			previous = current
		}
	}

	s.list(all)
	s.list(metav1.ListOptions{LabelSelector: all.LabelSelector, FieldSelector: "metadata.name!=" + s.name})
	watches["the past"] = s.startWatch(all, firstVersion)
	watches["the present"] = s.startWatch(all, "")
	watches["a field"] = s.startWatch(metav1.ListOptions{LabelSelector: all.LabelSelector, FieldSelector: "metadata.name!=" + s.name}, emptyVersion)
	// Every watch selects this object, so its event marks the end of the others.
	last := s.manifest(s.name + "-last")
	toggleLabel(last)
	_, err = s.create(last, nil)
	must(s.T, err)
	for _, from := range slices.Sorted(maps.Keys(watches)) {
		s.noteEvents(from, watches[from], last.GetName())
	}
	return append(s.log, "the end")
}

func differOnlyInTimes(a, b *object) bool {
	withoutTimes := func(obj *object) *object {
		obj = obj.DeepCopy()
		entries := obj.GetManagedFields()
		for i := range entries {
			entries[i].Time = nil
		}
		// A server orders the entries by time.
		slices.SortFunc(entries, func(x, y metav1.ManagedFieldsEntry) int {
			return strings.Compare(x.Manager+"/"+x.Subresource, y.Manager+"/"+y.Subresource)
		})
		obj.SetManagedFields(entries)
		obj.SetResourceVersion("")
		return obj
	}
	return !reflect.DeepEqual(a.GetManagedFields(), b.GetManagedFields()) && reflect.DeepEqual(withoutTimes(a), withoutTimes(b))
}

func (s *subject) note(format string, args ...any) {
	s.log = append(s.log, fmt.Sprintf(format, args...))
}

func (s *subject) manifest(name string) *object {
	obj := s.Object.DeepCopy()
	obj.SetNamespace(s.namespace)
	obj.SetName(name)
	obj.SetLabels(map[string]string{"run": s.name})
	return obj
}

// list notes the items, and returns the list's resourceVersion.
func (s *subject) list(opts metav1.ListOptions) string {
	list, err := s.do(clienttesting.NewListActionWithOptions(s.resource, s.Object.GroupVersionKind(), s.namespace, opts))
	must(s.T, err)
	must(s.T, meta.EachListItem(list, func(item runtime.Object) error {
		s.note("list %q: %s", opts.FieldSelector, s.describe(item, nil))
		return nil
	}))
	return list.(metav1.ListInterface).GetResourceVersion()
}

func (s *subject) startWatch(opts metav1.ListOptions, version string) watch.Interface {
	opts.ResourceVersion = version
	w, err := s.watch(clienttesting.NewWatchActionWithOptions(s.resource, s.namespace, opts))
	must(s.T, err)
	return w
}

func (s *subject) noteEvents(from string, w watch.Interface, lastName string) {
	defer w.Stop()
	for {
		select {
		case event, open := <-w.ResultChan():
			if !open || event.Type == watch.Error {
				s.Fatalf("the watch from %s ended: %v", from, event.Object)
			}
			if s.unstructured(event.Object).GetName() == lastName {
				return
			}
			s.note("watch from %s: %s %s", from, event.Type, s.describe(event.Object, nil))
		case <-time.After(time.Minute):
			s.Fatalf("the watch from %s on %T never sent the last object", from, s.backend)
		}
	}
}

func (s *subject) unstructured(obj runtime.Object) *object {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	must(s.T, err)
	result := &object{Object: content}
	result.SetGroupVersionKind(s.Object.GroupVersionKind())
	return result
}

// describe leaves out what kretrytest makes no claim about, such as defaults.
func (s *subject) describe(answer runtime.Object, err error) string {
	if err != nil {
		return describeError(err)
	}
	if answer == nil {
		return "nothing"
	}
	obj := s.unstructured(answer)
	parts := []string{
		fmt.Sprint("uid ", s.number("uid", string(obj.GetUID()))), fmt.Sprint("version ", s.number("version", obj.GetResourceVersion())),
		fmt.Sprint("generation ", obj.GetGeneration()), fmt.Sprint("spec ", s.Spec.toggled(obj)), fmt.Sprint("status ", s.Status.toggled(obj)),
		"color " + obj.GetLabels()["color"], "note " + obj.GetAnnotations()["note"],
		fmt.Sprint("finalizers ", obj.GetFinalizers()), fmt.Sprint("owners ", len(obj.GetOwnerReferences())),
	}
	if obj.Object["stringData"] != nil {
		parts = append(parts, "with stringData")
	}
	if obj.GetDeletionTimestamp() != nil {
		parts = append(parts, fmt.Sprint("terminating in ", ptr.Deref(obj.GetDeletionGracePeriodSeconds(), -1)))
	}
	return strings.Join(parts, ", ")
}

// describeError has the details that tell a missing object from a path that is not
// served, and an invalid object from a patch that does not apply.
func describeError(err error) string {
	var failure *apierrors.StatusError
	if !errors.As(err, &failure) {
		return fmt.Sprintf("error %v", err)
	}
	status, details := failure.Status(), ptr.Deref(failure.Status().Details, metav1.StatusDetails{})
	return fmt.Sprintf("error %d %q, names the object %v, has causes %v", status.Code, status.Reason,
		apierrors.IsNotFound(err) && details.Name != "", apierrors.IsInvalid(err) && len(details.Causes) > 0)
}

// number returns how many values of a sort came before this one, or -1 for "".
func (s *subject) number(sort, value string) int {
	if value == "" {
		return -1
	}
	if !slices.Contains(s.seen[sort], value) {
		s.seen[sort] = append(s.seen[sort], value)
	}
	return slices.Index(s.seen[sort], value)
}

// toggled reports whether the field has its second value. Any other may be a default.
func (e *editable) toggled(obj *object) bool {
	if e == nil {
		return false
	}
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, e.Path...)
	return fmt.Sprint(value) == fmt.Sprint(e.Values[1])
}

func (e *editable) toggle(obj *object) {
	if e == nil {
		return
	}
	value := e.Values[1]
	if e.toggled(obj) {
		value = e.Values[0]
	}
	_ = unstructured.SetNestedField(obj.Object, value, e.Path...)
}
