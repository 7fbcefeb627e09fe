package resource

import (
	"runtime"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func clientWithScope(scope meta.RESTScope) client.Client {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Pod"), scope)
	return fake.NewClientBuilder().WithRESTMapper(mapper).Build()
}

func remembered() (n int) {
	for range scopes.Range {
		n++
	}
	return n
}

func TestScopesAreKeptForEachMapperWhileItLives(t *testing.T) {
	clients := map[string]client.Client{"shop": clientWithScope(meta.RESTScopeNamespace), "": clientWithScope(meta.RESTScopeRoot)}
	for range 2 {
		for want, c := range clients {
			if got := (Connection{Client: c}).Resource(t.Context(), &corev1.Pod{}, "shop").namespace; got != want {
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
