package kretry_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/retry-gen/retry-gen/kretry"
)

// queuedCalls starts calls in a known order, behind one that waits for the gate.
type queuedCalls struct {
	*fixture
	ctx  context.Context
	gate chan struct{}
}

// pending is a call on a goroutine of its own.
type pending struct {
	done     chan struct{}
	cancel   context.CancelFunc
	object   *appsv1.Deployment
	err      error
	report   kretry.Report
	runs     int
	panicked bool
}

// withQueue runs test while a call through a Coalescer waits for its read, so that
// the test's calls form a batch. That read is not in f.requests.
func withQueue(t *testing.T, test func(t *testing.T, c *queuedCalls)) {
	t.Helper()
	withFixture(t, func(t *testing.T, f *fixture) {
		c := &queuedCalls{fixture: f, ctx: kretry.NewContext(t.Context(), kretry.WithCoalescer(kretry.NewCoalescer())), gate: make(chan struct{})}
		f.reads.next = []hook{until(c.gate, pass)}
		c.queue(returning(kretry.ErrSkip))
		f.requests = nil
		test(t, c)
	})
}

type method func(context.Context, func(*appsv1.Deployment) error, ...kretry.CallOption) (*appsv1.Deployment, error)

func (f *fixture) updateMethod(ctx context.Context, mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) (*appsv1.Deployment, error) {
	return kretry.Update(ctx, f, name, mutate, opts...)
}

func (f *fixture) createOrUpdateMethod(ctx context.Context, mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) (*appsv1.Deployment, error) {
	return kretry.CreateOrUpdate(ctx, f, name, mutate, opts...)
}

func (c *queuedCalls) queue(mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) *pending {
	return c.queueCall(c.ctx, c.updateMethod, mutate, opts...)
}

// queueCall returns once the call has ended or can go no further.
func (c *queuedCalls) queueCall(ctx context.Context, call method, mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) *pending {
	p := &pending{done: make(chan struct{})}
	ctx, p.cancel = context.WithCancel(ctx)
	go func() {
		defer close(p.done)
		defer func() { p.panicked = recover() != nil }()
		p.object, p.err = call(ctx, func(d *appsv1.Deployment) error {
			if p.ended() {
				c.t.Error("mutate ran after its call had returned")
			}
			p.runs++
			return mutate(d)
		}, append(opts, kretry.WithReport(&p.report))...)
	}()
	synctest.Wait()
	return p
}

func (c *queuedCalls) release() {
	close(c.gate)
	synctest.Wait()
}

func (p *pending) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (c *queuedCalls) want(reason kretry.Reason, calls ...*pending) {
	c.t.Helper()
	for _, p := range calls {
		<-p.done
		wantReason(c.t, p.err, reason)
	}
}

func (c *queuedCalls) wantSuccess(calls ...*pending) {
	c.t.Helper()
	c.want(kretry.ReasonNone, calls...)
}

const latency = 10 * time.Millisecond

// withLatency delays every request, with the server's work in the middle.
func (f *fixture) withLatency() {
	slow := func(_ context.Context, serve func() error) error {
		time.Sleep(latency / 2)
		defer time.Sleep(latency / 2)
		return serve()
	}
	f.reads.always, f.writes.always = slow, slow
}

// withRateLimit puts client-go's default limit of 5 requests a second in front of
// the other hooks.
func (f *fixture) withRateLimit() {
	limiter := rate.NewLimiter(rate.Limit(rest.DefaultQPS), rest.DefaultBurst)
	for _, requests := range []*hooks{&f.reads, &f.writes} {
		then := requests.always
		requests.always = func(ctx context.Context, serve func() error) error {
			if err := limiter.Wait(ctx); err != nil {
				return err
			}
			return then(ctx, serve)
		}
	}
}

// together runs n calls at once, and wants each to succeed.
func (f *fixture) together(n int, call func(i int) (*appsv1.Deployment, error)) {
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() {
			_, err := call(i)
			f.must(err)
		})
	}
	calls.Wait()
}

func (f *fixture) wantRequestsAtMost(limit int) {
	f.t.Helper()
	if got := f.count("get") + f.count("put"); got > limit {
		f.t.Errorf("%d requests, want at most %d", got, limit)
	}
}

// slowly makes mutate take d.
func slowly(d time.Duration, mutate func(*appsv1.Deployment) error) func(*appsv1.Deployment) error {
	return func(obj *appsv1.Deployment) error {
		time.Sleep(d)
		return mutate(obj)
	}
}

type clusterKey struct{}

// clusters is one client that the context routes to several clusters.
type clusters []*fixture

func newClusters(t *testing.T, n int) (*clusters, []context.Context) {
	var all clusters
	var contexts []context.Context
	for i := range n {
		f := newFixture(t)
		f.withLatency()
		all, contexts = append(all, f), append(contexts, context.WithValue(t.Context(), clusterKey{}, i))
	}
	return &all, contexts
}

func (c *clusters) Get(ctx context.Context, name string, opts metav1.GetOptions) (*appsv1.Deployment, error) {
	return (*c)[ctx.Value(clusterKey{}).(int)].Get(ctx, name, opts)
}

func (c *clusters) Update(ctx context.Context, d *appsv1.Deployment, opts metav1.UpdateOptions) (*appsv1.Deployment, error) {
	return (*c)[ctx.Value(clusterKey{}).(int)].Update(ctx, d, opts)
}
