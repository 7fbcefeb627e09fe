package resource

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"sync"
	"weak"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// scopes says whether a mappedKind is namespaced, for as long as the mapper lives. It
	// spares later calls the mapper's search through every API group.
	scopes    sync.Map
	questions singleflight.Group
)

type mappedKind struct {
	// mapper is weak because some programs make a client for each reconcile.
	mapper weak.Pointer[byte]
	kind   schema.GroupVersionKind
}

// findScope fits the binding to the kind's scope. If the server cannot be asked about the
// kind now, it is asked again before each request.
func (r *Resource[T]) findScope(ctx context.Context) {
	switch namespaced, err := r.isNamespaced(ctx); {
	case meta.IsNoMatchError(err):
		// A fake client maps no kind. On a real one it is not installed, and the request will say so.
	case err != nil:
		r.Binding.Ready = func(ctx context.Context) error {
			if _, err := r.isNamespaced(ctx); !meta.IsNoMatchError(err) {
				return err
			}
			return nil
		}
	case !namespaced:
		r.Binding.Namespace = "" // ignored, as controller-runtime ignores it
	case r.Binding.Namespace == "":
		r.Binding.Invalid = errors.New("the kind is namespaced; set the key's Namespace, or the object's")
	}
}

// isNamespaced asks the client's RESTMapper about the kind. That may ask the server, with no
// context, so calls share one goroutine, which they can leave.
func (r *Resource[T]) isNamespaced(ctx context.Context) (bool, error) {
	mapper := pointerIn(reflect.ValueOf(r.Client.RESTMapper()))
	key := mappedKind{weak.Make(mapper), r.kind}
	if known, ok := scopes.Load(key); ok {
		return known.(bool), nil
	}
	if isFake(r.Client) || mapper == nil {
		return r.Client.IsObjectNamespaced(r.newObject())
	}
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	select {
	case <-ctx.Done():
		return false, ctx.Err()
	case answer := <-questions.DoChan(fmt.Sprint(mapper, r.kind), func() (any, error) {
		namespaced, err := r.Client.IsObjectNamespaced(r.newObject())
		if err == nil {
			scopes.Store(key, namespaced)
			runtime.AddCleanup(mapper, func(key mappedKind) { scopes.Delete(key) }, key)
		}
		return namespaced, err
	}):
		return answer.Val.(bool), answer.Err
	}
}
