package resource

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"weak"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

type scope int

const (
	// unmapped is the scope of every kind on a fake client. On a real one the kind
	// is not installed, and the request will say so.
	unmapped scope = iota
	namespaced
	clusterScoped
)

var (
	// scopes maps a mappedKind to its scope for as long as the mapper lives. It spares
	// later calls the mapper's search through every API group.
	scopes    sync.Map
	questions singleflight.Group
)

type mappedKind struct {
	// mapper is weak because some programs make a client for each reconcile.
	mapper weak.Pointer[byte]
	kind   schema.GroupVersionKind
}

// discover asks the client's RESTMapper about the kind. That may ask the server, with no
// context, so calls share one goroutine, which they can leave.
func (r *Resource) discover(ctx context.Context) (scope, error) {
	mapper := addressOf(r.Client.RESTMapper())
	key := mappedKind{weak.Make(mapper), r.kind}
	if known, ok := scopes.Load(key); ok {
		return known.(scope), nil
	}
	if isFake(r.Client) || mapper == nil {
		return r.askMapper()
	}
	select {
	case <-ctx.Done():
		return unmapped, ctx.Err()
	case answer := <-questions.DoChan(fmt.Sprint(mapper, r.kind), func() (any, error) {
		found, err := r.askMapper()
		if found != unmapped {
			scopes.Store(key, found)
			runtime.AddCleanup(mapper, func(key mappedKind) { scopes.Delete(key) }, key)
		}
		return found, err
	}):
		return answer.Val.(scope), answer.Err
	}
}

func (r *Resource) askMapper() (scope, error) {
	switch isNamespaced, err := r.Client.IsObjectNamespaced(r.newObject()); {
	case meta.IsNoMatchError(err):
		return unmapped, nil
	case err != nil:
		return unmapped, err
	case isNamespaced:
		return namespaced, nil
	}
	return clusterScoped, nil
}
