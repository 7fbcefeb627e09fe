// Package resource binds controller-runtime's client to kretry's engine, for one
// kind in one namespace.
package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/retry-gen/retry-gen/kretry"
)

// Connection is a way to reach one cluster.
type Connection struct {
	Client client.Client
	// Live bypasses any cache. If it is nil, a live read is asked of Client.
	Live     client.Reader
	Defaults []kretry.Option
}

// A Resource does not change once it is made, since a Coalescer's batch may use it
// from another goroutine.
type Resource[T client.Object] struct {
	Connection
	// Binding is the engine's view of the resource. Its reads are all live.
	Binding    kretry.Binding[T]
	objectType reflect.Type
	kind       schema.GroupVersionKind
	// carriesKind marks unstructured and metadata-only objects, whose Go type does not tell it.
	carriesKind bool
}

// New returns the resource of sample's kind. It refuses what the client would
// fail on without asking the server, which the engine would take for an outage.
func New[T client.Object](ctx context.Context, c Connection, sample T, namespace string) *Resource[T] {
	r := &Resource[T]{Connection: c, objectType: reflect.TypeOf(sample)}
	invalid := r.findKind(sample)
	r.Binding = kretry.Binding[T]{
		Kind:       r.kindName(),
		Namespace:  namespace,
		Client:     c.Client,
		Connection: connectionOf(c.Client),
		Defaults:   c.Defaults,
		Invalid:    invalid,
		JSON:       r,
		New:        r.newObject,
		Get:        r.getLive,
		Create:     r.create,
		Patch:      r.patch,
		Delete:     r.delete,
	}
	if !isMetadataOnly(sample) {
		r.Binding.Update, r.Binding.UpdateStatus = updater[T](c.Client, ""), updater[T](c.Client, "status")
	}
	if invalid == nil {
		r.findScope(ctx)
	}
	return r
}

func (r *Resource[T]) findKind(sample client.Object) (err error) {
	switch {
	case r.Client == nil:
		return errors.New("the client is nil; pass a manager's or a fake, and make a Client with New, For or NewUncached")
	case IsNil(sample):
		return errors.New("the object is nil; pass one that has a name")
	}
	_, isUnstructured := sample.(runtime.Unstructured)
	if r.carriesKind = isUnstructured || isMetadataOnly(sample); r.carriesKind {
		if r.kind = sample.GetObjectKind().GroupVersionKind(); r.kind.Kind == "" || r.kind.Version == "" {
			return errors.New("the kind or the version is not known; set the object's apiVersion and kind")
		}
	} else if r.kind, err = r.Client.GroupVersionKindFor(sample); err != nil {
		return fmt.Errorf("%w; add the type to the client's scheme, under one kind", err)
	}
	return nil
}

// IsNil reports whether obj points to no object.
func IsNil(obj client.Object) bool {
	v := reflect.ValueOf(obj)
	return v.Kind() != reflect.Pointer || v.IsNil()
}

func isMetadataOnly(obj runtime.Object) bool {
	_, ok := obj.(*metav1.PartialObjectMetadata)
	return ok
}

func (r *Resource[T]) kindName() string {
	if r.kind.Kind == "" {
		return fmt.Sprint(r.objectType)
	}
	// The whole group, since its first label is not unique.
	return cmp.Or(r.kind.Group, "core") + "/" + r.kind.Version + "." + r.kind.Kind
}

func (r *Resource[T]) newObject() T {
	obj := reflect.New(r.objectType.Elem()).Interface().(T)
	if r.carriesKind {
		obj.GetObjectKind().SetGroupVersionKind(r.kind)
	}
	return obj
}

// named gives obj the name, and the resource's namespace.
func (r *Resource[T]) named(obj client.Object, name string) client.Object {
	obj.SetNamespace(r.Binding.Namespace)
	obj.SetName(name)
	return obj
}

func (r *Resource[T]) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: r.Binding.Namespace, Name: name}
}
