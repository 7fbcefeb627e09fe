package resource

import (
	"context"
	"net/http/httptrace"
	"reflect"
	"runtime"
	"sync"
	"weak"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The first use of a kind makes a client's RESTMapper ask the server about it, with
// no context. So the question is put beforehand, from a goroutine that a call can leave.

type scope int

const (
	// unmapped is the scope of every kind on a fake client. On a real one the kind
	// is not installed, and the request will say so.
	unmapped scope = iota
	namespaced
	clusterScoped
)

// scopes maps a mappedKind to its scope for as long as the mapper lives. It spares
// later calls the goroutine, and the mapper's search through every API group.
var scopes sync.Map

type mappedKind struct {
	// mapper is weak because some programs make a client for each reconcile.
	mapper weak.Pointer[byte]
	kind   schema.GroupVersionKind
}

func (r *Resource) discover(ctx context.Context) (scope, error) {
	var mapper *byte
	if v := reflect.ValueOf(r.Client.RESTMapper()); v.Kind() == reflect.Pointer && v.Type().Elem().Size() > 0 {
		mapper = (*byte)(v.UnsafePointer())
	}
	key := mappedKind{weak.Make(mapper), r.kind}
	if known, ok := scopes.Load(key); ok {
		return known.(scope), nil
	}
	found, err := r.askMapper(ctx)
	if found != unmapped && mapper != nil {
		if _, raced := scopes.LoadOrStore(key, found); !raced {
			runtime.AddCleanup(mapper, func(key mappedKind) { scopes.Delete(key) }, key)
		}
	}
	return found, err
}

func (r *Resource) askMapper(ctx context.Context) (scope, error) {
	if err := ctx.Err(); err != nil {
		return unmapped, err
	}
	var isNamespaced bool
	answered := make(chan error, 1)
	go func() {
		var err error
		isNamespaced, err = r.Client.IsObjectNamespaced(r.newObject())
		answered <- err
	}()
	select {
	case <-ctx.Done():
		return unmapped, ctx.Err()
	case err := <-answered:
		switch {
		case meta.IsNoMatchError(err):
			return unmapped, nil
		case err != nil:
			return unmapped, err
		case isNamespaced:
			return namespaced, nil
		}
		return clusterScoped, nil
	}
}

// send makes a request, after repeating a discovery that has failed.
func (r *Resource) send(ctx context.Context, request func() error) error {
	if !r.undiscovered {
		return request()
	}
	_, err := r.discover(ctx)
	if err == nil {
		return request()
	}
	// The engine learns from this hook alone that a request got no connection. It
	// would otherwise have to assume that a write may have been stored.
	if trace := httptrace.ContextClientTrace(ctx); trace != nil && trace.GetConn != nil {
		trace.GetConn("")
	}
	return err
}
