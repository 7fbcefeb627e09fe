package kretry

import (
	"context"
	"path"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/retry-gen/retry-gen/kretry/internal/describe"
	"github.com/retry-gen/retry-gen/kretry/internal/inspect"
)

// Updater is the part of a typed client, such as ConfigMapInterface, that
// [Update] needs.
type Updater[T Object] interface {
	Get(ctx context.Context, name string, opts metav1.GetOptions) (T, error)
	Update(ctx context.Context, obj T, opts metav1.UpdateOptions) (T, error)
}

// StatusUpdater is the part of a typed client that [UpdateStatus] needs.
type StatusUpdater[T Object] interface {
	Get(ctx context.Context, name string, opts metav1.GetOptions) (T, error)
	UpdateStatus(ctx context.Context, obj T, opts metav1.UpdateOptions) (T, error)
}

// CreateUpdater is the part of a typed client that [CreateOrUpdate] needs.
type CreateUpdater[T Object] interface {
	Updater[T]
	Create(ctx context.Context, obj T, opts metav1.CreateOptions) (T, error)
}

// Update is UpdateWithRetry for code that holds only a typed client. It applies
// mutate to the named object and stores the result, starting again after a
// conflict. It never creates the object.
func Update[T Object](ctx context.Context, client Updater[T], name string, mutate func(T) error, opts ...CallOption) (T, error) {
	return callTyped(ctx, bindClient(client, verbUpdate, "", client.Update), name, mutate, opts)
}

// UpdateStatus is like [Update], but writes to the status subresource.
func UpdateStatus[T Object](ctx context.Context, client StatusUpdater[T], name string, mutate func(T) error, opts ...CallOption) (T, error) {
	return callTyped(ctx, bindClient(client, verbUpdate, statusSubresource, client.UpdateStatus), name, mutate, opts)
}

// CreateOrUpdate is like [Update], but if the object is missing, mutate gets a copy
// of [CreateFrom]'s, or one with only a name and a namespace, which is created even
// if mutate leaves it so. (The namespace is empty if the client does not reveal it,
// as a mock does not.) If another caller creates or deletes the object meanwhile,
// the call starts again on whatever has the name then, unless it was given
// [WithUID], [WithGeneration] or [IfUnchanged].
func CreateOrUpdate[T Object](ctx context.Context, client CreateUpdater[T], name string, mutate func(T) error, opts ...CallOption) (T, error) {
	t := bindClient(client, verbCreateOrUpdate, "", client.Update)
	t.Create = eraseWrite(client.Create)
	return callTyped(ctx, t, name, mutate, opts)
}

type getter[T Object] interface {
	Get(ctx context.Context, name string, opts metav1.GetOptions) (T, error)
}

type patcher[T Object] interface {
	Patch(ctx context.Context, name string, patchType types.PatchType, data []byte, opts metav1.PatchOptions, subresources ...string) (T, error)
}

// restTypedClient and fakeTypedClient are what gentype's clients offer beyond
// their interface.
type (
	restTypedClient interface {
		GetClient() rest.Interface
		GetNamespace() string
	}
	fakeTypedClient interface{ Namespace() string }
)

// typedClientIdentity is equal for the typed clients that a getter such as Pods
// allocates afresh on each call.
type typedClientIdentity struct {
	client     rest.Interface
	clientType reflect.Type
}

func bindClient[T Object](client getter[T], verb, subresource string, put func(context.Context, T, metav1.UpdateOptions) (T, error)) *target {
	b := Binding[T]{Kind: kindOf(reflect.TypeFor[T]()), Client: client, Get: client.Get, Update: put, UpdateStatus: put}
	if p, ok := client.(patcher[T]); ok {
		b.Patch = p.Patch
	}
	t := b.bind(verb, subresource)
	switch known := client.(type) {
	case interface{ Describe() describe.Client }:
		d := known.Describe()
		t.Kind, t.Namespace, t.Client, t.identity = d.Kind, d.Namespace, d.Inner, d.Identity
		if d.AlwaysPatch {
			t.Update = nil
		}
		if d.Subresource != "" {
			t.subresource, t.hasOwnType = d.Subresource, true
		}
	case restTypedClient:
		t.Namespace = known.GetNamespace()
		// A bare gentype client has one Go type for any number of resources.
		if clientType := reflect.TypeOf(client); inspect.Pointee(clientType).PkgPath() != "k8s.io/client-go/gentype" {
			t.identity = typedClientIdentity{known.GetClient(), clientType}
		}
	case fakeTypedClient:
		t.Namespace = known.Namespace()
	default:
		t.namespaceUnknown = true
	}
	return t
}

// kindOf spells a Go type the way generated code spells a kind: "core/v1.Pod".
func kindOf(t reflect.Type) string {
	t = inspect.Pointee(t)
	parent, version := path.Split(t.PkgPath())
	return path.Base(parent) + "/" + version + "." + t.Name()
}
