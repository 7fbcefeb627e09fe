package bench_test

import (
	"context"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

type createOrUpdateFunc func(context.Context, client.Client, client.Object, controllerutil.MutateFn) (controllerutil.OperationResult, error)

func trustingCache(ctx context.Context, c client.Client, obj client.Object, mutate controllerutil.MutateFn) (controllerutil.OperationResult, error) {
	return retryutil.CreateOrUpdate(ctx, c, obj, mutate, kretry.TrustCached())
}

// BenchmarkRetryutil sets retryutil.CreateOrUpdate beside controllerutil's, on a
// client with an informer's cache, as a manager's has.
func BenchmarkRetryutil(b *testing.B) {
	server := startServer(b)
	for _, tc := range []struct {
		title        string
		changing     bool
		slice, total time.Duration
	}{
		// Such a call takes microseconds, so it is timed many at a time.
		{title: "settled", slice: 20 * time.Millisecond, total: 3 * time.Second},
		{title: "changing", changing: true, total: 8 * time.Second},
	} {
		through := func(title string, createOrUpdate createOrUpdateFunc) method {
			return method{title: title, noOp: !tc.changing, newWriter: func(p *process, name string) func(context.Context) error {
				putInUse(p, name)
				c := withCache(p, server)
				return func(ctx context.Context) error {
					w := &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: name}}
					_, err := createOrUpdate(ctx, c, w, func() error {
						if tc.changing {
							return increment(w)
						}
						return nil
					})
					if err == nil && tc.changing {
						err = awaitCache(ctx, c, w)
					}
					return err
				}
			}}
		}
		b.Run(tc.title, func(b *testing.B) {
			comparison{load: load{writers: 1}, slice: tc.slice, total: tc.total}.run(b, server,
				through("controllerutil", controllerutil.CreateOrUpdate),
				through("TrustCached", trustingCache))
		})
	}
}

// putInUse gives a Widget what a controller's object usually has beside its spec.
func putInUse(p *process, name string) {
	_, err := p.widgets.UpdateWithRetry(p.b.Context(), name, func(w *examplev1.Widget) error {
		w.Labels = map[string]string{"app.kubernetes.io/name": name, "app.kubernetes.io/managed-by": "bench"}
		w.Finalizers = []string{"example.com/cleanup"}
		w.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "WidgetClass", Name: "standard", UID: "1"}}
		return nil
	})
	must(p.b, err)
	_, err = p.widgets.UpdateStatusWithRetry(p.b.Context(), name, func(w *examplev1.Widget) error {
		meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Running"})
		return nil
	})
	must(p.b, err)
}

// cachedClient reads as a manager's client does.
type cachedClient struct {
	client.Client
	cache cache.Cache
}

func (c *cachedClient) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return c.cache.Get(ctx, key, obj, opts...)
}

// withCache has a connection of its own, so that the watch is not counted.
func withCache(p *process, server *testserver.Server) client.Client {
	informers, err := cache.New(server.Config(), cache.Options{
		Scheme: p.generic.Scheme(), Mapper: p.generic.RESTMapper(), DefaultNamespaces: map[string]cache.Config{p.namespace: {}},
	})
	must(p.b, err)
	_, err = informers.GetInformer(p.b.Context(), &examplev1.Widget{})
	must(p.b, err)
	go func() { _ = informers.Start(p.b.Context()) }() // it fails only if it is started twice
	informers.WaitForCacheSync(p.b.Context())
	return &cachedClient{p.generic, informers}
}

// awaitCache stands for the event that would start the next reconcile. Without it,
// controllerutil's next call would often fail with a conflict.
func awaitCache(ctx context.Context, c client.Reader, written *examplev1.Widget) error {
	for cached := new(examplev1.Widget); ; time.Sleep(50 * time.Microsecond) {
		if err := c.Get(ctx, client.ObjectKeyFromObject(written), cached); err != nil || cached.ResourceVersion == written.ResourceVersion {
			return err
		}
	}
}
