package controllerruntime_test

import (
	"context"
	"errors"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/counting"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

func TestEachCallKeepsThePromise(t *testing.T) {
	for title, call := range calls {
		t.Run(title, func(t *testing.T) {
			counting.Test(t, server, func(config *rest.Config) counting.Call {
				c := newClient(t, config)
				return func(ctx context.Context, namespace, name string, opts ...kretry.CallOption) error {
					return call(ctx, c, client.ObjectKey{Namespace: namespace, Name: name}, opts...)
				}
			})
		})
	}
}

func TestScaleOfAKindThatTheSchemeLacks(t *testing.T) {
	c, err := client.New(server.Config(), client.Options{Scheme: runtime.NewScheme()})
	must(t, err)
	parent := named(&unstructured.Unstructured{}, client.ObjectKey{Namespace: testserver.Namespace(), Name: "w"})
	must(t, unstructured.SetNestedField(parent.Object, int64(2), "spec", "replicas"))
	must(t, c.Create(t.Context(), parent))
	scale, err := ctrlretry.UpdateScale(t.Context(), ctrlretry.For(c), parent, scaleUp)
	must(t, errors.Join(err, c.Get(t.Context(), client.ObjectKeyFromObject(parent), parent)))
	if n, _, _ := unstructured.NestedInt64(parent.Object, "spec", "replicas"); n != 3 || scale.ResourceVersion != parent.GetResourceVersion() {
		t.Errorf("stored %v and returned %v", parent, scale)
	}
}

func TestScaleThatIsNotServed(t *testing.T) {
	c := newClient(t, server.Config())
	parent := &examplev1.Heartbeat{ObjectMeta: metav1.ObjectMeta{Namespace: testserver.Namespace(), Name: "h"}}
	must(t, c.Create(t.Context(), parent))
	if _, err := ctrlretry.UpdateScale(t.Context(), ctrlretry.For(c), parent, scaleUp); !errors.Is(err, kretry.ErrNoSubresource) {
		t.Errorf("got %v, want ErrNoSubresource", err)
	}
}

func TestKindThatIsNotInstalled(t *testing.T) {
	u := named(&unstructured.Unstructured{}, client.ObjectKey{Namespace: "shop", Name: "w"})
	u.SetKind("Gadget")
	var report kretry.Report
	_, err := retryutil.CreateOrUpdate(t.Context(), newClient(t, server.Config()), u, nil, kretry.WithReport(&report))
	if kretry.ReasonFor(err) != kretry.ReasonRejected || report.Attempts != 1 {
		t.Errorf("got %v", err)
	}
}

func TestMetadataAloneCreatesAndFinalizes(t *testing.T) {
	c, key := newClient(t, server.Config()), client.ObjectKey{Namespace: testserver.Namespace(), Name: "w"}
	m := named(&metav1.PartialObjectMetadata{}, key)
	_, err := retryutil.CreateOrUpdate(t.Context(), c, m, func() error { m.Finalizers = []string{"example.com/hold"}; return nil })
	must(t, errors.Join(err, c.Delete(t.Context(), m)))
	must(t, retryutil.Update(t.Context(), c, m, func() error { m.Finalizers = nil; return nil }))
	if err := retryutil.Update(t.Context(), c, m, func() error { return nil }); !kretry.IsGone(err) {
		t.Errorf("after the last finalizer, got %v", err)
	}
}
