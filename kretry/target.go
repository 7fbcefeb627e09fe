package kretry

import (
	"context"
	"errors"
	"reflect"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/retry-gen/retry-gen/kretry/internal/change"
	"github.com/retry-gen/retry-gen/kretry/internal/inspect"
)

const (
	verbUpdate         = "update"
	verbCreateOrUpdate = "createOrUpdate"
	verbDelete         = "delete"
	statusSubresource  = "status"
)

// A target is the object that a call is about, the way to reach it, and the call's options.
// It does not change once the call has begun, so a batch may share it.
type target struct {
	// The binding's type is erased, so that one copy of the engine serves every kind. Its
	// Update writes to the subresource, if there is one.
	Binding[Object]
	settings
	verb, name, subresource string
	// namespaceUnknown tells a client that keeps its namespace to itself from a
	// cluster-scoped one.
	namespaceUnknown bool
	// hasOwnType marks a subresource, such as scale, whose type is not its parent's.
	hasOwnType, parentIsBuiltIn bool
	getParent                   getFunc // set only with hasOwnType
	objectType                  reflect.Type
	// identity is equal for calls that may share a write.
	identity any
	// traits are put off, since a call on a settled, cached object does not need them.
	traits func() inspect.Traits
	// ownMemory is a writer's. Other calls share their connection's.
	ownMemory *memory
}

func (t *target) mayCreate() bool {
	return t.verb == verbCreateOrUpdate && t.requiredUID == "" && t.generation == nil && t.ifUnchanged == nil
}

// connection is equal for the calls that take turns, or nil.
func (t *target) connection() any {
	switch {
	case t.Connection != nil:
		return t.Connection
	case isComparable(t.traits().REST):
		return t.traits().REST
	case isComparable(t.identity):
		return t.identity
	}
	return nil
}

type getFunc func(context.Context, string, metav1.GetOptions) (Object, error)

func (b Binding[T]) bind(verb, subresource string) *target {
	if subresource != "" {
		b.Update = b.UpdateStatus
	}
	t := &target{verb: verb, subresource: subresource, objectType: reflect.TypeFor[T](), identity: b.Client}
	t.Binding = Binding[Object]{
		Kind: b.Kind, Namespace: b.Namespace, Client: b.Client, Connection: b.Connection,
		Defaults: b.Defaults, Invalid: b.Invalid, Ready: b.Ready, JSON: b.JSON,
		Get: eraseGet(b.Get), Create: eraseWrite(b.Create), Update: eraseWrite(b.Update), Delete: b.Delete,
	}
	t.traits = sync.OnceValue(func() inspect.Traits { return inspect.Client(t.Client, reflect.TypeFor[T](), b.Namespace, subresource) })
	t.New = func() Object {
		if b.New != nil {
			return b.New()
		}
		return reflect.New(t.objectType.Elem()).Interface().(Object)
	}
	if t.objectType.Kind() == reflect.Interface && b.New != nil && b.Invalid == nil {
		t.objectType = reflect.TypeOf(b.New())
	}
	if b.Cached != nil {
		t.Cached = func(ctx context.Context, name string) (Object, error) { return erase(b.Cached(ctx, name)) }
	}
	if b.Patch != nil {
		t.Patch = func(ctx context.Context, name string, patchType types.PatchType, data []byte, opts metav1.PatchOptions, subresources ...string) (Object, error) {
			return erase(b.Patch(ctx, name, patchType, data, opts, subresources...))
		}
	}
	return t
}

func (b SubresourceBinding[P, S]) bind() *target {
	t := b.Parent.bind(verbUpdate, b.Name)
	if own := reflect.TypeFor[S](); own != t.objectType || t.Get == nil {
		t.parentIsBuiltIn = t.Get != nil && t.Invalid == nil && change.IsBuiltIn(t.New())
		t.hasOwnType, t.objectType, t.getParent = true, own, t.Get
		t.Patch, t.Cached, t.JSON = nil, nil, nil
	}
	t.Get = eraseGet(b.Get)
	t.Update = func(ctx context.Context, obj Object, opts metav1.UpdateOptions) (Object, error) {
		return erase(b.Update(ctx, obj.GetName(), obj.(S), opts))
	}
	return t
}

func eraseGet[T Object](get func(context.Context, string, metav1.GetOptions) (T, error)) getFunc {
	if get == nil {
		return nil
	}
	return func(ctx context.Context, name string, opts metav1.GetOptions) (Object, error) {
		return erase(get(ctx, name, opts))
	}
}

func eraseWrite[T Object, Options metav1.CreateOptions | metav1.UpdateOptions](
	write func(context.Context, T, Options) (T, error),
) func(context.Context, Object, Options) (Object, error) {
	if write == nil {
		return nil
	}
	return func(ctx context.Context, obj Object, opts Options) (Object, error) {
		return erase(write(ctx, obj.(T), opts))
	}
}

var errNoObject = errors.New("the client returned neither an object nor an error")

// erase also drops the empty object that typed clients return beside an error.
func erase[T Object](obj T, err error) (Object, error) {
	switch {
	case err != nil:
		return nil, err
	case isNil(obj):
		return nil, errNoObject
	}
	return obj, nil
}

func isNil(obj Object) bool {
	v := reflect.ValueOf(obj)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

func callTyped[T Object](ctx context.Context, t *target, name string, mutate func(T) error, opts []CallOption) (T, error) {
	return typed[T](newCall(t, name, mutating(mutate)).run(ctx, opts))
}
