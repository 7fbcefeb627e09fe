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

// Binding is the engine's view of a Resource.
type Binding = kretry.Binding[client.Object]

// Method is one of a Binding's calls, such as Binding.UpdateWithRetry.
type Method func(Binding, context.Context, string, func(client.Object) error, ...kretry.CallOption) (client.Object, error)

// Connection is a way to reach one cluster.
type Connection struct {
	Client client.Client
	// Live bypasses any cache. If it is nil, a live read is asked of Client.
	Live     client.Reader
	Defaults []kretry.Option
}

// A Resource does not change once it is made, since a Coalescer's batch may use it
// from another goroutine.
type Resource struct {
	Connection
	objectType reflect.Type
	kind       schema.GroupVersionKind
	namespace  string
	// carriesKind marks unstructured and metadata-only objects, whose Go type does not tell it.
	carriesKind, metadataOnly bool
	// undiscovered says that the server could not be asked about the kind.
	undiscovered bool
	// invalid is why no call can work.
	invalid error
}

// Refused returns a Resource whose calls all end with kretry.ErrInvalidOption.
func (c Connection) Refused(objectType reflect.Type, namespace string, why error) *Resource {
	return &Resource{Connection: c, objectType: objectType, namespace: namespace, invalid: why}
}

// Resource returns the resource of sample's kind. It refuses what the client would
// fail on without asking the server, which the engine would take for an outage.
func (c Connection) Resource(ctx context.Context, sample client.Object, namespace string) *Resource {
	r := &Resource{Connection: c, objectType: reflect.TypeOf(sample), namespace: namespace}
	if r.invalid = r.findKind(sample); r.invalid != nil {
		return r
	}
	switch scope, err := r.discover(ctx); {
	case err != nil:
		r.undiscovered = true
	case scope == clusterScoped:
		r.namespace = "" // ignored, as controller-runtime ignores it
	case scope == namespaced && namespace == "":
		r.invalid = errors.New("the kind is namespaced; set the key's Namespace, or the object's")
	}
	return r
}

func (r *Resource) findKind(sample client.Object) (err error) {
	switch {
	case r.Client == nil:
		return errors.New("the client is nil; pass a manager's or a fake, and make a Client with New, For or NewUncached")
	case IsNil(sample):
		return errors.New("the object is nil; pass one that has a name")
	}
	_, isUnstructured := sample.(runtime.Unstructured)
	_, r.metadataOnly = sample.(*metav1.PartialObjectMetadata)
	if r.carriesKind = isUnstructured || r.metadataOnly; r.carriesKind {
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

// Binding returns a binding whose reads are all live.
func (r *Resource) Binding() Binding {
	b := Binding{
		Kind:       r.kindName(),
		Namespace:  r.namespace,
		Client:     r.Client,
		Connection: connectionOf(r.Client),
		Defaults:   r.Defaults,
		Invalid:    r.invalid,
		JSON:       jsonClient{r},
		New:        r.newObject,
		Get:        r.getLive,
		Create:     r.create,
		Patch:      r.patch,
		Delete:     r.delete,
	}
	if !r.metadataOnly {
		b.Update, b.UpdateStatus = r.update, r.updateStatus
	}
	if r.undiscovered {
		b.Ready = func(ctx context.Context) error {
			_, err := r.discover(ctx)
			return err
		}
	}
	return b
}

func (r *Resource) kindName() string {
	if r.kind.Kind == "" {
		return fmt.Sprint(r.objectType)
	}
	// The whole group, since its first label is not unique.
	return cmp.Or(r.kind.Group, "core") + "/" + r.kind.Version + "." + r.kind.Kind
}

func (r *Resource) newObject() client.Object {
	obj := reflect.New(r.objectType.Elem()).Interface().(client.Object)
	if r.carriesKind {
		obj.GetObjectKind().SetGroupVersionKind(r.kind)
	}
	return obj
}

// named gives obj the name, and the resource's namespace.
func (r *Resource) named(obj client.Object, name string) client.Object {
	obj.SetNamespace(r.namespace)
	obj.SetName(name)
	return obj
}

func (r *Resource) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: r.namespace, Name: name}
}
