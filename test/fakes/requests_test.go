package fakes_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/utils/ptr"
)

// ability is something that not every kind or fake has.
type ability int

const (
	status ability = 1 << iota
	scale
	apply
	stringData
	namespace
	longName
)

// A server would name the manager after the test's binary, and a fake not at all.
const fieldManager = "updater"

var dryRun = []string{metav1.DryRunAll}

// Any other policy, which is the default for Jobs, waits for a garbage collector.
var inBackground = ptr.To(metav1.DeletePropagationBackground)

type sender func(*subject) (runtime.Object, error)

// An edit changes the object that a request sends.
type edit func(*subject, *object)

var requests = map[string]struct {
	needs ability
	send  sender
}{
	"read": {0, func(s *subject) (runtime.Object, error) {
		obj, err := s.get("")
		if err == nil {
			s.held = s.unstructured(obj)
		}
		return obj, err
	}},
	"create":                {0, create(nil, editAll, markDeleted)},
	"create with a version": {0, create(nil, copyVersion)},
	"create, dry":           {0, create(dryRun)},

	"update":                   {0, update("", nil, editSpec, editStatus)},
	"update, dry":              {0, update("", dryRun, editSpec)},
	"update nothing":           {0, update("", nil)},
	"update a label":           {0, update("", nil, editLabel)},
	"update an annotation":     {0, update("", nil, editAnnotation)},
	"update a finalizer":       {0, update("", nil, editFinalizer)},
	"update a finalizer, dry":  {0, update("", dryRun, editFinalizer)},
	"update without a version": {0, update("", nil, editLabel, dropVersion)},
	"update without identity":  {0, update("", nil, editLabel, dropVersion, setUID(""))},
	"update another UID":       {0, update("", nil, setUID("other"))},
	"update to terminating":    {0, update("", nil, markDeleted)},
	"update status":            {status, update("status", nil, editAll)},
	"update status alone":      {status, update("status", nil, editStatus)},
	"update status, finalizer": {status, update("status", nil, editStatus, editFinalizer)},

	"patch":             {0, mergePatch("", editAll)},
	"patch a version":   {0, mergePatch("", editLabel, copyVersion)},
	"patch another UID": {0, mergePatch("", setUID("other"))},
	"patch status":      {status, mergePatch("status", editAll)},
	"patch the name":    {0, rawPatch(types.MergePatchType, `{"metadata":{"name":"other"}}`)},
	"patch finalizers":  {0, rawPatch(types.MergePatchType, `{"metadata":{"finalizers":null}}`)},
	"patch if red":      {0, rawPatch(types.JSONPatchType, `[{"op":"test","path":"/metadata/labels/color","value":"red"}]`)},

	"JSON patch":                       {0, jsonPatch("", pinVersion, toggleSpec, toggleStatus)},
	"JSON patch of the status":         {status, jsonPatch("status", pinVersion, toggleSpec, toggleStatus)},
	"JSON patch if there is no status": {status, jsonPatch("status", fixed(`{"op":"test","path":"/status","value":null}`))},
	"JSON patch of a missing field":    {0, jsonPatch("", pinVersion, fixed(`{"op":"remove","path":"/metadata/labels/missing"}`))},
	"JSON patch of a wrong type":       {0, jsonPatch("", fixed(`{"op":"add","path":"/metadata/labels/color","value":1}`))},
	"JSON patch at the limit":          {0, jsonPatch("", harmless(10_000))},
	"JSON patch over the limit":        {0, jsonPatch("", harmless(10_001))},
	"JSON patch that is no list":       {0, rawPatch(types.JSONPatchType, `{}`)},

	"create with stringData": {stringData, create(nil, editStringData)},
	"update stringData":      {stringData, update("", nil, editStringData)},
	"update stringData, dry": {stringData, update("", dryRun, editStringData)},
	"patch stringData":       {stringData, mergePatch("", editStringData)},
	"apply stringData":       {stringData | apply, applying("", nil, editStringData)},

	"read in no namespace":       {namespace, inNoNamespace(func(s *subject) (runtime.Object, error) { return s.get("") })},
	"create in no namespace":     {namespace, inNoNamespace(create(nil))},
	"update in no namespace":     {namespace, inNoNamespace(update("", nil))},
	"patch in no namespace":      {namespace, inNoNamespace(mergePatch("", editLabel))},
	"delete in no namespace":     {namespace, inNoNamespace(deleting(metav1.DeleteOptions{}))},
	"delete all in no namespace": {namespace, inNoNamespace(deleteAllRed)},

	"create with a long generateName": {longName, func(s *subject) (runtime.Object, error) {
		obj := s.manifest("")
		obj.SetGenerateName(strings.Repeat("a", 60))
		created, err := s.create(obj, dryRun)
		if err == nil {
			s.note("a name of length %d", len(s.unstructured(created).GetName()))
		}
		return nil, err
	}},

	"patch no JSON": {0, func(s *subject) (runtime.Object, error) {
		// For a missing object, Kubernetes 1.34 answers NotFound and 1.37 BadRequest.
		if _, err := s.get(""); err != nil {
			return nil, err
		}
		return rawPatch(types.MergePatchType, `{`)(s)
	}},

	"read the scale": {scale, func(s *subject) (runtime.Object, error) { return s.get("scale") }},
	"patch the scale": {scale, func(s *subject) (runtime.Object, error) {
		return s.patch("scale", types.MergePatchType, &object{Object: map[string]any{"spec": s.scale().Object["spec"]}}, metav1.PatchOptions{FieldManager: fieldManager})
	}},
	"update the scale": {scale, func(s *subject) (runtime.Object, error) {
		return s.do(clienttesting.NewUpdateSubresourceActionWithOptions(s.resource, "scale", s.namespace, s.scale(), metav1.UpdateOptions{FieldManager: fieldManager}))
	}},
	"apply the scale": {scale | apply, func(s *subject) (runtime.Object, error) {
		return s.patch("scale", types.ApplyPatchType, s.scale(), metav1.PatchOptions{FieldManager: "scaler", Force: ptr.To(true)})
	}},

	"apply":             {apply, applying("", nil)},
	"apply a change":    {apply, applying("", nil, editSpec, editStatus, editLabel)},
	"apply, dry":        {apply, applying("", dryRun, editSpec, editLabel)},
	"apply a version":   {apply, applying("", nil, editLabel, copyVersion)},
	"apply a finalizer": {apply, applying("", nil, editFinalizer)},
	"apply another UID": {apply, applying("", nil, setUID("other"))},
	"apply status":      {apply | status, applying("status", nil, editSpec, editStatus)},

	"delete":              {0, deleting(metav1.DeleteOptions{})},
	"delete, dry":         {0, deleting(metav1.DeleteOptions{DryRun: dryRun})},
	"delete in an hour":   {0, deleting(metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](3600)})},
	"delete in 5 minutes": {0, deleting(metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](300)})},
	"delete now":          {0, deleting(metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0)})},
	"delete what was read": {0, func(s *subject) (runtime.Object, error) {
		return deleting(metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: ptr.To(s.held.GetUID()), ResourceVersion: ptr.To(s.held.GetResourceVersion())}})(s)
	}},
	"delete another UID":      {0, deleting(*metav1.NewPreconditionDeleteOptions("other"))},
	"delete an empty UID":     {0, deleting(*metav1.NewPreconditionDeleteOptions(""))},
	"delete an empty version": {0, deleting(*metav1.NewRVDeletionPrecondition(""))},
	"delete another UID, dry": {0, deleting(metav1.DeleteOptions{DryRun: dryRun, Preconditions: metav1.NewUIDPreconditions("other")})},
	"delete all red":          {0, deleteAllRed},
}

// fixedSequences reach every rule that differs between kinds, and the states that
// random ones seldom do.
var fixedSequences = [][]string{
	{
		"update", "update", "update without a version", "read", "update an annotation", "read", "update status", "read", "update nothing",
		"delete now", "update", "update status alone", "update the scale", "update without identity", "delete now", "create",
	},
	{
		"update a finalizer", "delete", "read", "update status alone", "read", "update a finalizer, dry", "update a finalizer",
		"read", "update a finalizer", "update status alone", "delete now",
	},
	{"delete in an hour", "read", "update status alone", "read", "update a finalizer", "delete in 5 minutes", "delete in an hour", "delete now"},
	{"apply", "apply", "apply a change", "apply, dry", "apply status", "apply a version", "apply a finalizer", "delete now", "apply", "apply, dry", "apply"},
	{"delete now", "apply a change", "read", "update the scale", "apply the scale", "read the scale", "patch status", "read", "update status, finalizer", "delete now", "apply status"},
	{
		"JSON patch if there is no status", "JSON patch of the status", "JSON patch if there is no status", "JSON patch", "JSON patch of a missing field", "read", "JSON patch", "read", "JSON patch of a missing field",
		"JSON patch of a wrong type", "JSON patch at the limit", "JSON patch over the limit", "JSON patch that is no list", "read",
		"delete another UID", "delete an empty UID", "delete an empty version", "delete another UID, dry", "delete, dry", "update a finalizer",
		"delete what was read", "read", "delete what was read", "delete what was read", "delete another UID", "read", "delete what was read",
	},
	{
		"read in no namespace", "create in no namespace", "update in no namespace", "patch in no namespace", "delete in no namespace",
		"delete all in no namespace", "create with a long generateName", "update stringData, dry", "update stringData", "read",
		"update stringData", "update", "patch stringData", "delete now", "create with stringData", "apply stringData",
	},
}

// editStringData overrides the key that a Secret's manifest has in its data.
func editStringData(_ *subject, obj *object) { obj.Object["stringData"] = map[string]any{"key": "b"} }

func editSpec(s *subject, obj *object)    { s.Spec.toggle(obj) }
func editStatus(s *subject, obj *object)  { s.Status.toggle(obj) }
func editLabel(_ *subject, obj *object)   { toggleLabel(obj) }
func dropVersion(_ *subject, obj *object) { obj.SetResourceVersion("") }
func copyVersion(s *subject, obj *object) { obj.SetResourceVersion(s.held.GetResourceVersion()) }
func markDeleted(_ *subject, obj *object) { obj.SetDeletionTimestamp(ptr.To(metav1.Now())) }
func setUID(uid types.UID) edit           { return func(_ *subject, obj *object) { obj.SetUID(uid) } }

func editAll(s *subject, obj *object) {
	s.edited(obj, editSpec, editStatus, editLabel, editAnnotation)
	obj.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: "owner", UID: "owner"}})
}

func toggleLabel(obj *object) { toggleEntry(obj, "labels", "color", "red") }

func editAnnotation(_ *subject, obj *object) { toggleEntry(obj, "annotations", "note", "yes") }

func toggleEntry(obj *object, field, key, value string) {
	(&editable{Path: []string{"metadata", field, key}, Values: [2]any{"", value}}).toggle(obj)
}

func editFinalizer(_ *subject, obj *object) {
	const finalizer = "example.com/hold"
	if slices.Contains(obj.GetFinalizers(), finalizer) {
		obj.SetFinalizers(nil)
	} else {
		obj.SetFinalizers([]string{finalizer})
	}
}

func (s *subject) edited(obj *object, edits ...edit) *object {
	for _, edit := range edits {
		edit(s, obj)
	}
	return obj
}

// scale returns a Scale that changes the stored count. A server may store the same
// count again to record its field owner, which kretrytest does not do for scale.
func (s *subject) scale() *object {
	replicas := int64(2)
	if stored, err := s.get(""); err == nil && s.Spec.toggled(s.unstructured(stored)) {
		replicas = 1
	}
	return &object{Object: map[string]any{
		"apiVersion": "autoscaling/v1", "kind": "Scale", "spec": map[string]any{"replicas": replicas},
		"metadata": map[string]any{"name": s.name, "namespace": s.namespace, "resourceVersion": s.held.GetResourceVersion()},
	}}
}

func (s *subject) get(subresource string) (runtime.Object, error) {
	return s.do(clienttesting.NewGetSubresourceAction(s.resource, s.namespace, subresource, s.name))
}

func (s *subject) create(obj *object, dryRun []string) (runtime.Object, error) {
	return s.do(clienttesting.NewCreateActionWithOptions(s.resource, s.namespace, obj, metav1.CreateOptions{DryRun: dryRun, FieldManager: fieldManager}))
}

func (s *subject) patch(subresource string, patchType types.PatchType, patch *object, opts metav1.PatchOptions) (runtime.Object, error) {
	data, err := json.Marshal(patch.Object)
	must(s.T, err)
	return s.do(clienttesting.NewPatchSubresourceActionWithOptions(s.resource, s.namespace, s.name, patchType, data, opts, subresource))
}

func create(dryRun []string, edits ...edit) sender {
	return func(s *subject) (runtime.Object, error) {
		return s.create(s.edited(s.manifest(s.name), edits...), dryRun)
	}
}

func update(subresource string, dryRun []string, edits ...edit) sender {
	return func(s *subject) (runtime.Object, error) {
		opts := metav1.UpdateOptions{DryRun: dryRun, FieldManager: fieldManager}
		return s.do(clienttesting.NewUpdateSubresourceActionWithOptions(s.resource, subresource, s.namespace, s.edited(s.held.DeepCopy(), edits...), opts))
	}
}

func mergePatch(subresource string, edits ...edit) sender {
	return func(s *subject) (runtime.Object, error) {
		return s.patch(subresource, types.MergePatchType, s.edited(&object{Object: map[string]any{}}, edits...), metav1.PatchOptions{FieldManager: fieldManager})
	}
}

func rawPatch(patchType types.PatchType, patch string) sender {
	return func(s *subject) (runtime.Object, error) {
		opts := metav1.PatchOptions{FieldManager: fieldManager}
		return s.do(clienttesting.NewPatchSubresourceActionWithOptions(s.resource, s.namespace, s.name, patchType, []byte(patch), opts))
	}
}

// An operation returns part of a JSON patch.
type operation func(*subject) string

func jsonPatch(subresource string, operations ...operation) sender {
	return func(s *subject) (runtime.Object, error) {
		var parts []string
		for _, op := range operations {
			parts = append(parts, op(s))
		}
		patch, opts := "["+strings.Join(parts, ",")+"]", metav1.PatchOptions{FieldManager: fieldManager}
		return s.do(clienttesting.NewPatchSubresourceActionWithOptions(s.resource, s.namespace, s.name, types.JSONPatchType, []byte(patch), opts, subresource))
	}
}

func fixed(op string) operation { return func(*subject) string { return op } }

func harmless(n int) operation {
	return fixed(strings.Join(slices.Repeat([]string{`{"op":"test","path":"/missing","value":null}`}, n), ","))
}

func pinVersion(s *subject) string {
	return fmt.Sprintf(`{"op":"replace","path":"/metadata/resourceVersion","value":%q}`, s.held.GetResourceVersion())
}

func toggleSpec(s *subject) string   { return s.toggling(s.Spec) }
func toggleStatus(s *subject) string { return s.toggling(s.Status) }

// toggling sets the whole top-level field that e is in, since e's parents may be missing.
func (s *subject) toggling(e *editable) string {
	if e == nil {
		return harmless(1)(s)
	}
	obj := s.held.DeepCopy()
	e.toggle(obj)
	value, err := json.Marshal(obj.Object[e.Path[0]])
	must(s.T, err)
	return fmt.Sprintf(`{"op":"add","path":"/%s","value":%s}`, e.Path[0], value)
}

func applying(subresource string, dryRun []string, edits ...edit) sender {
	return func(s *subject) (runtime.Object, error) {
		opts := metav1.PatchOptions{DryRun: dryRun, FieldManager: "applier", Force: ptr.To(true)}
		return s.patch(subresource, types.ApplyPatchType, s.edited(s.manifest(s.name), edits...), opts)
	}
}

func deleting(opts metav1.DeleteOptions) sender {
	opts.PropagationPolicy = inBackground
	return func(s *subject) (runtime.Object, error) {
		return s.do(clienttesting.NewDeleteActionWithOptions(s.resource, s.namespace, s.name, opts))
	}
}

func deleteAllRed(s *subject) (runtime.Object, error) {
	return s.do(clienttesting.NewDeleteCollectionActionWithOptions(s.resource, s.namespace, metav1.DeleteOptions{PropagationPolicy: inBackground}, metav1.ListOptions{LabelSelector: "color=red,run=" + s.name}))
}

func inNoNamespace(send sender) sender {
	return func(s *subject) (runtime.Object, error) {
		lost := *s
		lost.namespace = ""
		return send(&lost)
	}
}
