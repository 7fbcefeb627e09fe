package kretry

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// SupportsGeneratedCodeV1 is referenced by generated code, so that a runtime
// too old for it fails to compile with a name that says why.
const SupportsGeneratedCodeV1 = true

// Object is a pointer to a Kubernetes API type that has object metadata.
type Object interface {
	metav1.Object
	runtime.Object
}

// Binding ties one kind's client to the retry engine. Generated code and
// adapters fill it in, always with keyed fields; other code has no need of it.
// A function is nil if the client lacks that verb. One that has Patch alone always patches.
type Binding[T Object] struct {
	// Kind names the kind in errors, logs and metrics: "apps/v1.Deployment".
	// It is unique among the kinds of one Client.
	Kind string
	// Namespace is empty for a cluster-scoped kind.
	Namespace string
	// Client is what the functions belong to: a typed client, its REST client or its
	// clientset, or controller-runtime's client. Its type tells fakes and decorators
	// apart, and a Coalescer merges the calls whose Client is equal.
	Client any
	// Connection is equal for the clients that reach one server with one set of
	// credentials, whose calls take turns. If it is nil, it is found from Client.
	Connection any
	// Defaults is the policy that the context and the call may override.
	Defaults []Option
	// Invalid, if not nil, ends every call with [ErrInvalidOption] before any
	// request. It lets an adapter's own refusal reach observers.
	Invalid error
	// Ready, if not nil, runs before each request, which is not made after an error.
	Ready func(ctx context.Context) error
	// JSON is needed only if Client is not built on a REST client.
	JSON JSONClient
	// Cached, if not nil, reads from a cache for the call's first attempt. The object
	// is never modified, and is trusted as [TrustCached] says. After a NotFound,
	// CreateOrUpdate creates without a read. After any other error the call uses Get.
	// If a server answers a request made with ctx, the read counts as a live one.
	Cached func(ctx context.Context, name string) (T, error)

	// New returns an empty object. Nil means a pointer to T's zero struct.
	New          func() T
	Get          func(ctx context.Context, name string, opts metav1.GetOptions) (T, error)
	Create       func(ctx context.Context, obj T, opts metav1.CreateOptions) (T, error)
	Update       func(ctx context.Context, obj T, opts metav1.UpdateOptions) (T, error)
	UpdateStatus func(ctx context.Context, obj T, opts metav1.UpdateOptions) (T, error)
	Patch        func(ctx context.Context, name string, patchType types.PatchType, data []byte, opts metav1.PatchOptions, subresources ...string) (T, error)
	Delete       func(ctx context.Context, name string, opts metav1.DeleteOptions) error
}

// UpdateWithRetry implements the generated method of the same name.
func (b Binding[T]) UpdateWithRetry(ctx context.Context, name string, mutate func(T) error, opts ...CallOption) (T, error) {
	return callTyped(ctx, b.bind(verbUpdate, ""), name, mutate, opts)
}

// UpdateStatusWithRetry implements the generated method of the same name.
func (b Binding[T]) UpdateStatusWithRetry(ctx context.Context, name string, mutate func(T) error, opts ...CallOption) (T, error) {
	return callTyped(ctx, b.bind(verbUpdate, statusSubresource), name, mutate, opts)
}

// CreateOrUpdateWithRetry implements the generated method of the same name.
func (b Binding[T]) CreateOrUpdateWithRetry(ctx context.Context, name string, mutate func(T) error, opts ...CallOption) (T, error) {
	return callTyped(ctx, b.bind(verbCreateOrUpdate, ""), name, mutate, opts)
}

// SubresourceBinding ties a subresource of the kind P to the retry engine. The
// subresource has the type S: a Scale, say, or P itself. Like [Binding], it is
// for generated code.
type SubresourceBinding[P, S Object] struct {
	// Parent is the binding of the kind. Its functions may all be nil.
	Parent Binding[P]
	// Name is the subresource's segment in the URL: "scale", "resize".
	Name   string
	Get    func(ctx context.Context, name string, opts metav1.GetOptions) (S, error)
	Update func(ctx context.Context, name string, obj S, opts metav1.UpdateOptions) (S, error)
}

// UpdateWithRetry implements generated methods such as UpdateScaleWithRetry.
func (b SubresourceBinding[P, S]) UpdateWithRetry(ctx context.Context, name string, mutate func(S) error, opts ...CallOption) (S, error) {
	return callTyped(ctx, b.bind(), name, mutate, opts)
}
