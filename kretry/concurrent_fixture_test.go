package kretry_test

import (
	"context"
	"testing"
	"testing/synctest"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/retry-gen/retry-gen/kretry"
)

// queuedCalls queues calls behind one that holds the lane, so that they form a batch.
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

// withQueue's first request, a read that changes nothing, is not in f.requests.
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
