// Package retryutil offers kretry's calls in the shape of controllerutil's. They
// take any client.Client and any client.Object, be it typed, unstructured or
// metadata-only. The options, errors and promise are those of [kretry].
//
// The object gives the kind and the name, and pins the UID if it has one. Before each
// run of mutate it is filled with the object that was read. After a write it holds the
// stored object, and any earlier edits that are for the other endpoint. After an error it is as it was.
//
// The object is also what the caller decided on. If mutate would overwrite a later change
// unseen, the call ends with a conflict, as a plain update would. [kretry.Overwrite] has the rules.
//
// The first read is the client's own, which a manager's client answers from its
// cache. A no-op or an error from mutate on a cached object is checked again on a live
// one. [kretry.TrustCached] accepts both unchecked, as controllerutil does, so that a
// settled object costs no request.
//
// Live reads get past the cache as [github.com/retry-gen/retry-gen/adapters/controllerruntime.For] describes.
package retryutil

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/internal/resource"
	"github.com/retry-gen/retry-gen/kretry"
)

// Update reads obj, runs mutate to edit it in place, and stores the result, starting
// again after a conflict. It never creates the object. Make the edits inside mutate:
// earlier ones are not stored, and those that the call can see fail it. [Save] stores them.
func Update(ctx context.Context, c client.Client, obj client.Object, mutate func() error, opts ...kretry.CallOption) error {
	call := newCall(ctx, c, obj, "")
	return call.keep(call.Update(ctx, call.editing(mutate), opts...))
}

// UpdateStatus is like [Update], but writes to the status subresource.
func UpdateStatus(ctx context.Context, c client.Client, obj client.Object, mutate func() error, opts ...kretry.CallOption) error {
	call := newCall(ctx, c, obj, "status")
	return call.keep(call.Update(ctx, call.editing(mutate), opts...))
}

// CreateOrUpdate replaces controllerutil.CreateOrUpdate. It is like [Update], but if
// the object is missing and obj has no UID, mutate starts from obj as it was passed,
// and the result is created. mutate may be nil.
//
// As with controllerutil, the result is "updated" whenever the server accepted an
// update. [kretry.Report.Changed] tells whether that stored anything new.
func CreateOrUpdate(ctx context.Context, c client.Client, obj client.Object, mutate func() error, opts ...kretry.CallOption) (controllerutil.OperationResult, error) {
	if mutate == nil {
		mutate = func() error { return nil }
	}
	call := newCall(ctx, c, obj, "")
	stored, report, err := call.CreateOrUpdate(ctx, call.editing(mutate), opts...)
	switch {
	case call.keep(stored, err) != nil || !report.Written:
		return controllerutil.OperationResultNone, err
	case report.Created:
		return controllerutil.OperationResultCreated, nil
	}
	return controllerutil.OperationResultUpdated, nil
}

// Save stores the edits between before, a copy of obj as it was read, and obj, all but those
// to status. It replaces a patch with client.MergeFrom, and never loses an update:
// [kretry.Save] says which writes by others it merges, and which are a conflict.
//
// obj then holds the stored object, but keeps its own status, so that [SaveStatus] can follow
// with the same before. If somebody else has changed the status meanwhile, obj also keeps
// its resourceVersion. before is never modified.
func Save(ctx context.Context, c client.Client, before, obj client.Object, opts ...kretry.CallOption) error {
	call := newCall(ctx, c, obj, "")
	return call.keep(call.Save(ctx, call.copyOf(before), opts...))
}

// SaveStatus is like [Save], but stores the edits to status alone. obj keeps its other edits.
func SaveStatus(ctx context.Context, c client.Client, before, obj client.Object, opts ...kretry.CallOption) error {
	call := newCall(ctx, c, obj, "status")
	return call.keep(call.Save(ctx, call.copyOf(before), opts...))
}

// Delete deletes obj if check returns nil, as [kretry.Delete] describes. While check runs, obj
// holds the object that was read, and afterwards it is as it was. A nil check pins only the UID.
func Delete(ctx context.Context, c client.Client, obj client.Object, check func() error, opts ...kretry.CallOption) (deleted bool, err error) {
	call := newCall(ctx, c, obj, "")
	return call.Delete(ctx, call.editing(check), opts...)
}

type call struct {
	kretry.InPlace[client.Object]
	obj client.Object
	// kind is obj's apiVersion and kind, or else the cached object's.
	kind schema.GroupVersionKind
	// versionRead is that of the object which mutate last saw, or else obj's.
	versionRead string
}

func newCall(ctx context.Context, c client.Client, obj client.Object, subresource string) *call {
	connection, call := resource.Connection{Client: c}, &call{InPlace: kretry.InPlace[client.Object]{Subresource: subresource}, obj: obj}
	if resource.IsNil(obj) {
		call.Binding = resource.New(ctx, connection, obj, "").Binding
		return call
	}
	call.Object, call.kind, call.versionRead = plain(obj), obj.GetObjectKind().GroupVersionKind(), obj.GetResourceVersion()
	r := resource.New(ctx, connection, call.Object, obj.GetNamespace())
	call.Binding = r.Binding
	call.Binding.Cached = func(ctx context.Context, name string) (client.Object, error) {
		cached, err := r.Get(ctx, name)
		if call.kind.Empty() {
			call.kind = cached.GetObjectKind().GroupVersionKind()
		}
		return cached, err
	}
	return call
}

// editing lets mutate work on each object that is read, through obj.
func (c *call) editing(mutate func() error) func(client.Object) error {
	if mutate == nil {
		return nil
	}
	return func(current client.Object) error {
		c.versionRead = current.GetResourceVersion()
		return editAs(c.obj, withKind(current, c.kind), mutate)
	}
}

// copyOf returns before in the form that the engine has obj in.
func (c *call) copyOf(before client.Object) client.Object {
	switch {
	case resource.IsNil(before):
		return nil
	case before == c.obj:
		return c.Object // for the engine to refuse
	}
	return plain(before)
}

// keep leaves the result of the call in obj, if there is one, and passes its error on.
func (c *call) keep(stored client.Object, err error) error {
	if stored == nil {
		return err
	}
	// A dry run's result has no version, which would make the caller's next plain update
	// unconditional. If it is a new object, its UID would pin one that never was.
	if stored.GetResourceVersion() == "" {
		if stored.SetResourceVersion(c.versionRead); c.versionRead == "" {
			stored.SetUID("")
		}
	}
	assign(c.obj, withKind(stored, c.kind))
	return err
}
