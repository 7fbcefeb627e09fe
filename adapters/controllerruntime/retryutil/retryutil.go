// Package retryutil offers kretry's calls in the shape of controllerutil's. They
// take any client.Client and any client.Object, be it typed, unstructured or
// metadata-only. The options, errors and promise are those of [kretry].
//
// The object gives the kind and the name, and pins the UID if it has one. Before each
// run of mutate it is filled with the object that was read, so edits made before the
// call are lost. After a success it holds the stored object. After an error it is as
// it was.
//
// The first read is the client's own, which a manager's client answers from its
// cache. A no-op, an error from mutate or a refused write on a cached object is
// checked again on a live one. [kretry.TrustCached] accepts the first two unchecked,
// as controllerutil does, so that a settled object costs no request.
//
// Live reads use c.SubResource("").Get. If c refuses that, c.Get is used provided
// that it reaches the server or that c is controller-runtime's fake. Otherwise the
// read fails: a cached object is never taken for a live one.
package retryutil

import (
	"context"
	"errors"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/internal/resource"
	"github.com/retry-gen/retry-gen/kretry"
)

// Update reads obj, runs mutate to edit it in place, and stores the result, starting
// again after a conflict. It never creates the object.
func Update(ctx context.Context, c client.Client, obj client.Object, mutate func() error, opts ...kretry.CallOption) error {
	return newCall(ctx, c, obj).run(ctx, resource.Binding.UpdateWithRetry, mutate, opts)
}

// UpdateStatus is like [Update], but writes to the status subresource.
func UpdateStatus(ctx context.Context, c client.Client, obj client.Object, mutate func() error, opts ...kretry.CallOption) error {
	return newCall(ctx, c, obj).run(ctx, resource.Binding.UpdateStatusWithRetry, mutate, opts)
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
	call := newCall(ctx, c, obj)
	// An observer leaves WithReport to the caller.
	var report kretry.Report
	call.options = append(call.options, kretry.WithObserver(kretry.Observer{
		End: func(_ context.Context, _ kretry.Call, event kretry.EndEvent) { report = event.Report },
	}))
	if call.binding.Invalid == nil {
		call.options = append(call.options, kretry.CreateFrom(template(obj, call.binding.Namespace)))
	}
	switch err := call.run(ctx, resource.Binding.CreateOrUpdateWithRetry, mutate, opts); {
	case err != nil || !report.Written:
		return controllerutil.OperationResultNone, err
	case report.Created:
		return controllerutil.OperationResultCreated, nil
	}
	return controllerutil.OperationResultUpdated, nil
}

type call struct {
	obj     client.Object
	name    string
	binding resource.Binding
	// kind is obj's apiVersion and kind, or else the cached object's.
	kind schema.GroupVersionKind
	// options come before the caller's.
	options []kretry.CallOption
}

// usualOptions is room for a call's own options and a few of the caller's.
const usualOptions = 6

var errCacheIsBehind = errors.New("the cache is older than the caller's object")

func newCall(ctx context.Context, c client.Client, obj client.Object) *call {
	connection := resource.Connection{Client: c, Identity: c}
	if resource.IsNil(obj) {
		return &call{binding: connection.Resource(ctx, obj, "").Binding()}
	}
	r := connection.Resource(ctx, plain(obj), obj.GetNamespace())
	call := &call{obj: obj, name: obj.GetName(), binding: r.Binding(), kind: obj.GetObjectKind().GroupVersionKind()}
	call.options = append(make([]kretry.CallOption, 0, usualOptions), kretry.WithUID(obj.GetUID()))
	call.binding.Cached = func(ctx context.Context, name string) (client.Object, error) {
		cached, err := r.Get(ctx, name)
		if err != nil {
			return nil, err
		}
		if call.kind.Empty() {
			call.kind = cached.GetObjectKind().GroupVersionKind()
		}
		// This is usual after a write earlier in the same reconcile. A write from the
		// cached object would conflict, and a no-op would take obj back in time.
		if isOlder(cached.GetResourceVersion(), obj.GetResourceVersion()) {
			return nil, errCacheIsBehind
		}
		return cached, nil
	}
	return call
}

func (c *call) run(ctx context.Context, method resource.Method, mutate func() error, opts []kretry.CallOption) error {
	var edit func(client.Object) error
	var versionRead string
	if mutate != nil {
		edit = func(current client.Object) error {
			versionRead = current.GetResourceVersion()
			return editAs(c.obj, withKind(current, c.kind), mutate)
		}
	}
	stored, err := method(c.binding, ctx, c.name, edit, append(c.options, opts...)...)
	if err != nil {
		return err
	}
	// A dry run's result has none, which would make the caller's next plain update unconditional.
	if stored.GetResourceVersion() == "" {
		stored.SetResourceVersion(versionRead)
	}
	assign(c.obj, withKind(stored, c.kind))
	return nil
}

// isOlder is false unless both resourceVersions are numbers, as those of built-in
// kinds and custom resources are.
func isOlder(version, than string) bool {
	if than == "" {
		return false
	}
	a, errA := strconv.ParseUint(version, 10, 64)
	b, errB := strconv.ParseUint(than, 10, 64)
	return errA == nil && errB == nil && a < b
}
