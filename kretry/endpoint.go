package kretry

import (
	"context"
	"errors"
	"reflect"
	"strings"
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

// endpoint is a binding with its type erased, so that one copy of the engine
// serves every kind.
type endpoint struct {
	verb, kind, namespace, subresource string
	// namespaceUnknown tells a client that keeps its namespace to itself from a
	// cluster-scoped one.
	namespaceUnknown bool
	// hasOwnType marks a subresource, such as scale, whose type is not its parent's.
	hasOwnType, parentIsBuiltIn bool
	objectType                  reflect.Type
	// client is equal for calls that may share a write. connection is equal for those
	// that take turns, or nil.
	client     any
	connection func() any
	// traits are put off, since a call on a settled, cached object does not need them.
	traits func() inspect.Traits
	// ownMemory is a writer's. Other calls share their connection's.
	ownMemory *memory

	defaults       []Option
	writerDefaults []CallOption
	// refusal is why no call can work, if the binding knows already.
	refusal error

	newObject func() Object
	get       getFunc
	cached    getFunc // may be nil
	getParent getFunc // set only with hasOwnType
	create    func(context.Context, Object, metav1.CreateOptions) (Object, error)
	put       func(context.Context, Object, metav1.UpdateOptions) (Object, error)
	patch     func(context.Context, string, types.PatchType, []byte, metav1.PatchOptions) (Object, error)
	delete    func(context.Context, string, metav1.DeleteOptions) error
	ready     func(context.Context) error // may be nil
	json      JSONClient                  // may be nil
}

// isComplete reports whether the endpoint has the functions that its verb needs.
func (e *endpoint) isComplete() bool {
	if e.verb == verbDelete {
		return e.get != nil && e.delete != nil
	}
	return e.get != nil && (e.put != nil || e.patch != nil) && (e.verb != verbCreateOrUpdate || e.create != nil)
}

type getFunc func(ctx context.Context, name string) (Object, error)

func (b Binding[T]) endpoint(verb, subresource string) *endpoint {
	put := b.Update
	if subresource != "" {
		put = b.UpdateStatus
	}
	e := &endpoint{
		verb: verb, kind: b.Kind, namespace: b.Namespace, subresource: subresource,
		objectType: reflect.TypeFor[T](), client: b.Client,
		defaults: b.Defaults, refusal: b.Invalid,
		get: eraseGet(b.Get), put: eraseWrite(put), create: eraseWrite(b.Create), delete: b.Delete, ready: b.Ready, json: b.JSON,
	}
	e.traits = sync.OnceValue(func() inspect.Traits { return inspect.Client(b.Client, reflect.TypeFor[T](), b.Namespace, subresource) })
	e.connection = func() any {
		if b.Connection != nil {
			return b.Connection
		}
		if rest := e.traits().REST; isComparable(rest) {
			return rest
		}
		if isComparable(e.client) {
			return e.client
		}
		return nil
	}
	e.newObject = func() Object {
		if b.New != nil {
			return b.New()
		}
		return reflect.New(e.objectType.Elem()).Interface().(Object)
	}
	if e.objectType.Kind() == reflect.Interface && b.New != nil && b.Invalid == nil {
		e.objectType = reflect.TypeOf(b.New())
	}
	if b.Cached != nil {
		e.cached = func(ctx context.Context, name string) (Object, error) { return erase(b.Cached(ctx, name)) }
	}
	if b.Patch != nil {
		e.patch = func(ctx context.Context, name string, patchType types.PatchType, data []byte, opts metav1.PatchOptions) (Object, error) {
			return erase(b.Patch(ctx, name, patchType, data, opts, strings.Fields(subresource)...))
		}
	}
	return e
}

func (b SubresourceBinding[P, S]) endpoint() *endpoint {
	e := b.Parent.endpoint(verbUpdate, b.Name)
	if own := reflect.TypeFor[S](); own != e.objectType || e.get == nil {
		e.parentIsBuiltIn = e.get != nil && e.refusal == nil && change.IsBuiltIn(e.newObject())
		e.hasOwnType, e.objectType, e.getParent = true, own, e.get
		e.patch, e.cached, e.json = nil, nil, nil
	}
	e.get = eraseGet(b.Get)
	e.put = func(ctx context.Context, obj Object, opts metav1.UpdateOptions) (Object, error) {
		return erase(b.Update(ctx, obj.GetName(), obj.(S), opts))
	}
	return e
}

func eraseGet[T Object](get func(context.Context, string, metav1.GetOptions) (T, error)) getFunc {
	if get == nil {
		return nil
	}
	return func(ctx context.Context, name string) (Object, error) {
		// No resourceVersion: "0" would allow a stale answer.
		return erase(get(ctx, name, metav1.GetOptions{}))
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

func callTyped[T Object](ctx context.Context, e *endpoint, name string, mutate func(T) error, opts []CallOption) (T, error) {
	return typed[T](newUpdate(e, name, mutate).run(ctx, opts))
}
