// Package controllerruntime_test runs the adapter against a real API server, through
// the fault proxy. The adapter's own module has the tests under a manager.
package controllerruntime_test

import (
	"context"
	"testing"

	"github.com/go-logr/logr"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/scheme"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

var server *testserver.Server

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	testserver.Main(m, &server)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newClient has a scheme without the Scale type, as many operators' is.
func newClient(t *testing.T, config *rest.Config) client.Client {
	c, err := client.New(config, client.Options{Scheme: scheme.Scheme})
	must(t, err)
	return c
}

func named[T client.Object](obj T, key client.ObjectKey) T {
	obj.GetObjectKind().SetGroupVersionKind(examplev1.SchemeGroupVersion.WithKind("Widget"))
	obj.SetNamespace(key.Namespace)
	obj.SetName(key.Name)
	return obj
}

func scaleUp(s *autoscalingv1.Scale) error {
	s.Spec.Replicas++
	return nil
}

// A call adds one to a count in the Widget.
type call func(context.Context, client.Client, client.ObjectKey, ...kretry.CallOption) error

func scaleOf(newParent func() client.Object) call {
	return func(ctx context.Context, c client.Client, key client.ObjectKey, opts ...kretry.CallOption) error {
		_, err := ctrlretry.UpdateScale(ctx, ctrlretry.For(c), named(newParent(), key), scaleUp, opts...)
		return err
	}
}

var calls = map[string]call{
	"retryutil.Update": func(ctx context.Context, c client.Client, key client.ObjectKey, opts ...kretry.CallOption) error {
		w := named(&examplev1.Widget{}, key)
		return retryutil.Update(ctx, c, w, func() error { w.Spec.Replicas++; return nil }, opts...)
	},
	"retryutil.Update,metadata": func(ctx context.Context, c client.Client, key client.ObjectKey, opts ...kretry.CallOption) error {
		m := named(&metav1.PartialObjectMetadata{}, key)
		return retryutil.Update(ctx, c, m, func() error {
			metav1.SetMetaDataAnnotation(&m.ObjectMeta, "tally", m.Annotations["tally"]+"|")
			return nil
		}, opts...)
	},
	"retryutil.UpdateStatus": func(ctx context.Context, c client.Client, key client.ObjectKey, opts ...kretry.CallOption) error {
		w := named(&examplev1.Widget{}, key)
		return retryutil.UpdateStatus(ctx, c, w, func() error { w.Status.Replicas++; return nil }, opts...)
	},
	"retryutil.CreateOrUpdate": func(ctx context.Context, c client.Client, key client.ObjectKey, opts ...kretry.CallOption) error {
		u := named(&unstructured.Unstructured{}, key)
		_, err := retryutil.CreateOrUpdate(ctx, c, u, func() error {
			n, _, _ := unstructured.NestedInt64(u.Object, "spec", "replicas")
			return unstructured.SetNestedField(u.Object, n+1, "spec", "replicas")
		}, opts...)
		return err
	},
	"For": func(ctx context.Context, c client.Client, key client.ObjectKey, opts ...kretry.CallOption) error {
		_, err := ctrlretry.Update(ctx, ctrlretry.For(c), key, func(w *examplev1.Widget) error { w.Spec.Replicas++; return nil }, opts...)
		return err
	},
	"UpdateScale":          scaleOf(func() client.Object { return &examplev1.Widget{} }),
	"UpdateScale,metadata": scaleOf(func() client.Object { return &metav1.PartialObjectMetadata{} }),
}
