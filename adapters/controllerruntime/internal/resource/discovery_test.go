package resource

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// clientWithScope makes no request, since its mapper knows the kind.
func clientWithScope(t *testing.T, scope meta.RESTScope) client.Client {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Pod"), scope)
	return clientWith(t, mapper)
}

func clientWith(t *testing.T, mapper meta.RESTMapper) client.Client {
	c, err := client.New(&rest.Config{Host: "127.0.0.1:1"}, client.Options{Mapper: mapper})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

type stalledMapper struct {
	meta.RESTMapper
	asked  atomic.Int32
	resume chan struct{}
}

func (m *stalledMapper) RESTMapping(kind schema.GroupKind, _ ...string) (*meta.RESTMapping, error) {
	m.asked.Add(1)
	<-m.resume
	return nil, &meta.NoKindMatchError{GroupKind: kind}
}

func TestCallsShareAStalledDiscovery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mapper := &stalledMapper{resume: make(chan struct{})}
		defer close(mapper.resume)
		c := clientWith(t, mapper)
		for range 5 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			New(ctx, Connection{Client: c}, &corev1.Pod{}, "shop")
			cancel()
		}
		if n := mapper.asked.Load(); n != 1 {
			t.Errorf("%d goroutines wait for the mapper", n)
		}
	})
}

func remembered() (n int) {
	for range scopes.Range {
		n++
	}
	return n
}

func TestScopesAreKeptForEachMapperWhileItLives(t *testing.T) {
	clients := map[string]client.Client{"shop": clientWithScope(t, meta.RESTScopeNamespace), "": clientWithScope(t, meta.RESTScopeRoot)}
	for range 2 {
		for want, c := range clients {
			if got := New(t.Context(), Connection{Client: c}, &corev1.Pod{}, "shop").Binding.Namespace; got != want {
				t.Errorf("the namespace is %q, want %q", got, want)
			}
		}
	}
	if n := remembered(); n != len(clients) {
		t.Errorf("%d scopes are remembered for %d mappers", n, len(clients))
	}
	clear(clients)
	for deadline := time.Now().Add(time.Minute); remembered() > 0; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("the scopes outlive their mappers")
		}
	}
}
