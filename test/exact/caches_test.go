package exact_test

import (
	"context"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

func init() { log.SetLogger(logr.Discard()) }

type cachedCall func(ctx context.Context, obj *Machine, mutate func(*Machine) error, opts ...kretry.CallOption) (*Machine, error)

// A reconciler writes from a real informer, which the test can hold back.
type reconciler struct {
	*fixture
	cache  ctrlcache.Cache
	client client.Client
	lag    testserver.Lag
	// release lets the informer go on.
	release func()

	update, updateStatus, createOrUpdate cachedCall
	delete                               func(context.Context, *Machine, func(*Machine) error, ...kretry.CallOption) (bool, error)
}

func newReconciler(t *testing.T) *reconciler {
	r := &reconciler{fixture: setUp(t), release: func() {}}
	lagging := rest.CopyConfig(server.Config())
	lagging.Wrap(r.lag.Wrap)
	var err error
	r.cache, err = ctrlcache.New(lagging, ctrlcache.Options{Scheme: scheme, DefaultNamespaces: map[string]ctrlcache.Config{r.namespace: {}}})
	r.must(err)
	r.client, err = client.New(r.config, client.Options{Scheme: scheme, Cache: &client.CacheOptions{Reader: r.cache}})
	r.must(err)
	var running sync.WaitGroup
	running.Go(func() { _ = r.cache.Start(t.Context()) })
	t.Cleanup(func() { r.release(); running.Wait() })
	_, err = r.cache.GetInformer(t.Context(), &Machine{})
	r.must(err)
	r.cache.WaitForCacheSync(t.Context())
	return r
}

// throughBoth runs a test through a writer, and through retryutil with TrustCached.
func throughBoth(t *testing.T, test func(*reconciler)) {
	t.Parallel()
	t.Run("writer", func(t *testing.T) {
		r := newReconciler(t)
		r.useWriter()
		test(r)
	})
	t.Run("retryutil", func(t *testing.T) {
		r := newReconciler(t)
		r.useRetryutil()
		test(r)
	})
}

func (r *reconciler) useWriter(opts ...kretry.CallOption) *kretry.Writer[*Machine] {
	w := kretry.WriterBinding[*Machine]{
		Bind: func(namespace string) kretry.Binding[*Machine] {
			c := r.typed
			return kretry.Binding[*Machine]{
				Kind: "exact/v1.Machine", Namespace: namespace, Client: c,
				Get: c.Get, Create: c.Create, Update: c.Update, UpdateStatus: c.UpdateStatus, Patch: c.Patch, Delete: c.Delete,
			}
		},
		Lister: func(string, string) (*Machine, error) { return r.fromCache() },
	}.NewWriter(opts...)
	r.update, r.updateStatus, r.createOrUpdate, r.delete = w.Update, w.UpdateStatus, w.CreateOrUpdate, w.Delete
	return w
}

func (r *reconciler) useRetryutil() {
	trusting := func(ctx context.Context) context.Context { return kretry.NewContext(ctx, kretry.TrustCached()) }
	inPlace := func(call func(context.Context, client.Client, client.Object, func() error, ...kretry.CallOption) error) cachedCall {
		return func(ctx context.Context, obj *Machine, mutate func(*Machine) error, opts ...kretry.CallOption) (*Machine, error) {
			obj = copyOf(obj)
			return obj, call(trusting(ctx), r.client, obj, func() error { return mutate(obj) }, opts...)
		}
	}
	r.update, r.updateStatus = inPlace(retryutil.Update), inPlace(retryutil.UpdateStatus)
	r.createOrUpdate = inPlace(func(ctx context.Context, c client.Client, obj client.Object, mutate func() error, opts ...kretry.CallOption) error {
		_, err := retryutil.CreateOrUpdate(ctx, c, obj, mutate, opts...)
		return err
	})
	r.delete = func(ctx context.Context, obj *Machine, check func(*Machine) error, opts ...kretry.CallOption) (bool, error) {
		obj = copyOf(obj)
		if check == nil {
			return retryutil.Delete(trusting(ctx), r.client, obj, nil, opts...)
		}
		return retryutil.Delete(trusting(ctx), r.client, obj, func() error { return check(obj) }, opts...)
	}
}

func (r *reconciler) fromCache() (*Machine, error) {
	var m Machine
	return &m, r.cache.Get(context.Background(), client.ObjectKey{Namespace: r.namespace, Name: name}, &m)
}

func (r *reconciler) named() *Machine {
	return &Machine{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: name}}
}

// freeze lets the cache catch up, holds it there, and returns its object or nil.
func (r *reconciler) freeze() (cached *Machine) {
	r.Helper()
	r.release()
	r.eventually(func() bool {
		var err error
		if cached, err = r.fromCache(); err != nil {
			cached = nil
			return !r.exists()
		}
		return r.exists() && cached.ResourceVersion == r.live().ResourceVersion
	})
	r.release = sync.OnceFunc(r.lag.Hold())
	r.sent()
	return cached
}
