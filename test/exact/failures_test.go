package exact_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/scale"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/untyped"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

func TestFailuresThatNoRetryMends(t *testing.T) {
	f := setUp(t)
	held := f.create(`"spec":{}`)
	_, err := kretry.Update(t.Context(), f.typed, name, do(func(m *Machine) { m.Spec.Size = -1 }), kretry.From(held))
	f.wantReason(err, kretry.ReasonRejected, "spec.size")
	f.wantSent("PATCH GET")

	f.rival(`"spec":{"timeout":"3d"}`)
	_, err = kretry.Update(t.Context(), f.typed, name, grow)
	f.wantReason(err, kretry.ReasonRejected, "3d")
	f.wantSent("GET")
}

func TestAnswersThatPass(t *testing.T) {
	f := setUp(t)
	f.create(`"spec":{}`)
	proxy := faultproxy.Start(t, server.Config(), faultproxy.HTTP2)
	for _, code := range []int{http.StatusUnauthorized, http.StatusOK} { // each holds a Status
		proxy.Script(http.MethodGet, faultproxy.Answer(code))
		proxy.Script(http.MethodPatch, faultproxy.Answer(code))
		if stored, err := kretry.Update(t.Context(), f.newClient(proxy.Config()), name, grow); err != nil || stored.Spec.Size != f.live().Spec.Size {
			t.Errorf("after %d: %+v, %v", code, stored, err)
		}
	}
	f.wantStored("spec", `{"mode":"auto","size":2}`)
}

// starting answers its first read as a server does that has only just begun to listen.
type starting struct {
	kretry.Updater[*Machine]
	once sync.Once
}

func (s *starting) Get(ctx context.Context, name string, opts metav1.GetOptions) (m *Machine, err error) {
	m, err = s.Updater.Get(ctx, name, opts)
	s.once.Do(func() {
		err = apierrors.NewForbidden(groupVersion.WithResource("machines").GroupResource(), name, errors.New("not yet ready to handle request"))
	})
	return m, err
}

func TestAStartingServersRefusalPasses(t *testing.T) {
	f := setUp(t)
	f.create(`"spec":{}`)
	f.mustStore(kretry.Update(t.Context(), &starting{Updater: f.typed}, name, grow))
}

// detaching patches under a context of its own, and gives up when the call's ends.
type detaching struct {
	machines
	cancel func()
}

func (d detaching) Patch(ctx context.Context, name string, pt types.PatchType, data []byte, opts metav1.PatchOptions, sub ...string) (*Machine, error) {
	_, _ = d.machines.Patch(context.Background(), name, pt, data, opts, sub...) //nolint:contextcheck // That is the fault.
	d.cancel()
	return nil, ctx.Err()
}

func TestAWriteUnderAnotherContextIsInDoubt(t *testing.T) {
	f := setUp(t)
	f.create(`"spec":{}`)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := kretry.Update(ctx, detaching{f.typed, cancel}, name, grow)
	f.wantReason(err, kretry.ReasonOutcomeUnknown, "")
}

func TestScaleThatIsNotServed(t *testing.T) {
	f := setUp(t)
	f.create(`"spec":{}`)
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(groupVersion.WithKind("Machine"), meta.RESTScopeNamespace)
	scales, err := scale.NewForConfig(server.Config(), mapper, dynamic.LegacyAPIPathResolverFunc, scale.NewDiscoveryScaleKindResolver(discovery.NewDiscoveryClientForConfigOrDie(server.Config())))
	f.must(err)
	for resource, want := range map[string]kretry.Reason{"machines": kretry.ReasonNoSubresource, "unknown": kretry.ReasonRejected} {
		_, err := kretry.Update(t.Context(), untyped.Scale(scales, groupVersion.WithResource(resource).GroupResource(), f.namespace), name,
			func(*autoscalingv1.Scale) error { return nil })
		f.wantReason(err, want, resource)
	}
}

func TestAnotherNamespaceIsRefusedForGood(t *testing.T) {
	r := newReconciler(t)
	obj := r.create(`"spec":{}`)
	err := retryutil.Update(t.Context(), client.NewNamespacedClient(r.client, "elsewhere"), obj, func() error { return grow(obj) })
	r.wantReason(err, kretry.ReasonRejected, "namespace")
}

type unreadable struct{ client.Reader }

func (unreadable) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	panic("a cache would start to watch the whole kind")
}

type refusingLimiter struct{ flowcontrol.RateLimiter }

func (refusingLimiter) Wait(context.Context) error {
	return errors.New("would exceed context deadline")
}

func TestAFailedLiveReadDoesNotTurnToTheCache(t *testing.T) {
	f := setUp(t)
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(groupVersion.WithKind("Machine"), meta.RESTScopeNamespace)
	limited, unauthenticated := server.Config(), server.Config()
	limited.RateLimiter = refusingLimiter{}
	unauthenticated.Wrap(func(http.RoundTripper) http.RoundTripper {
		return testserver.RoundTripFunc(func(*http.Request) (*http.Response, error) { return nil, errors.New("getting credentials") })
	})
	for mentions, config := range map[string]*rest.Config{"rate limiter": limited, "credentials": unauthenticated} {
		c, err := client.New(config, client.Options{Scheme: scheme, Mapper: mapper, Cache: &client.CacheOptions{Reader: unreadable{}}})
		f.must(err)
		_, err = ctrlretry.Update(t.Context(), ctrlretry.For(c), client.ObjectKey{Namespace: f.namespace, Name: name}, grow, kretry.NoWait())
		f.wantReason(err, kretry.ReasonTransient, mentions)
	}
}

// The first call's patch is held up until the second has run mutate, and so must queue.
func TestTurnsHoldBetweenEntryPoints(t *testing.T) {
	type update func(context.Context, func(*Machine) error) error
	for title, entryPoints := range map[string]func(*reconciler) [2]update{
		"two interceptors": func(r *reconciler) [2]update {
			uncached, err := client.NewWithWatch(r.config, client.Options{Scheme: scheme})
			r.must(err)
			intercepted := func(ctx context.Context, mutate func(*Machine) error) error {
				obj := r.named()
				return retryutil.Update(ctx, interceptor.NewClient(uncached, interceptor.Funcs{}), obj, func() error { return mutate(obj) })
			}
			return [2]update{intercepted, intercepted}
		},
		"a typed client and its writer": func(r *reconciler) [2]update {
			r.typed = r.newClient(r.config)
			w := r.useWriter()
			return [2]update{func(ctx context.Context, mutate func(*Machine) error) error {
				_, err := kretry.Update(ctx, struct{ machines }{r.typed}, name, mutate)
				return err
			}, func(ctx context.Context, mutate func(*Machine) error) error {
				_, err := w.Update(ctx, r.named(), mutate)
				return err
			}}
		},
	} {
		t.Run(title, func(t *testing.T) {
			r := newReconciler(t)
			r.create(`"spec":{}`)
			r.freeze()
			var updates [2]update
			var patches atomic.Int32
			second := make(chan error, 1)
			r.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
				return testserver.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
					if req.Method == http.MethodPatch && patches.Add(1) == 1 {
						queued := &waiting{Context: t.Context(), began: make(chan struct{})}
						go func() {
							second <- updates[1](queued, func(m *Machine) error { queued.mutated.Store(true); return grow(m) })
						}()
						<-queued.began
					}
					return next.RoundTrip(req)
				})
			})
			updates = entryPoints(r)
			r.must(errors.Join(updates[0](t.Context(), grow), <-second))
			if patches.Load() != 2 || r.live().Spec.Size != 2 {
				t.Errorf("%d patches stored %d", patches.Load(), r.live().Spec.Size)
			}
		})
	}
}

// waiting tells when a call first waits for something after mutate: its turn, or its write.
type waiting struct {
	context.Context //nolint:containedctx // It is a context.
	mutated         atomic.Bool
	once            sync.Once
	began           chan struct{}
}

func (w *waiting) Done() <-chan struct{} {
	if w.mutated.Load() {
		w.once.Do(func() { close(w.began) })
	}
	return w.Context.Done()
}

func TestACoalescerWithoutGetDoesNotStall(t *testing.T) {
	t.Run("with list", func(t *testing.T) { coalesceWithout(t, "get") })
	t.Run("without list", func(t *testing.T) { coalesceWithout(t, "get", "list") })
}

func coalesceWithout(t *testing.T, verbs ...string) {
	r := newReconciler(t)
	r.create(`"spec":{}`)
	r.useWriter(kretry.WithCoalescer(kretry.NewCoalescer()))
	cached := r.freeze()
	r.deny(verbs...)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var running sync.WaitGroup
	var stored atomic.Int64
	for range 32 {
		running.Go(func() {
			for range 3 {
				if _, err := r.update(ctx, cached, grow); err == nil {
					stored.Add(1)
				} else if ctx.Err() != nil || !slices.Contains(verbs, "list") {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
	if size := r.live().Spec.Size; size != stored.Load() || size == 0 {
		t.Errorf("stored %d increments in %d calls", size, stored.Load())
	}
}

// A cache's JSON may have been stripped, so it must never be put.
func TestAListFromACacheCannotStandInForAGet(t *testing.T) {
	r := newReconciler(t)
	r.create(`"spec":{}`)
	obj := r.freeze()
	r.release()
	cachesAll, err := client.New(r.config, client.Options{Scheme: scheme, Cache: &client.CacheOptions{Reader: r.cache, Unstructured: true}})
	r.must(err)
	r.deny("get", "patch")
	r.wantReason(retryutil.Update(t.Context(), cachesAll, obj, func() error { return grow(obj) }), kretry.ReasonRejected, "add the get verb")
}
