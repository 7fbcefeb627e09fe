package kretry_test

import (
	"context"
	"testing"
	"testing/synctest"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/retry-gen/retry-gen/kretry"
)

// crowd queues calls behind one that holds the lane, so that they form a batch.
type crowd struct {
	*world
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

// inCrowd's first request, a read that changes nothing, is not in w.requests.
func inCrowd(t *testing.T, test func(t *testing.T, c *crowd)) {
	t.Helper()
	inWorld(t, func(t *testing.T, w *world) {
		c := &crowd{world: w, ctx: kretry.NewContext(t.Context(), kretry.WithCoalescer(kretry.NewCoalescer())), gate: make(chan struct{})}
		w.reads.next = []hook{until(c.gate, pass)}
		c.queue(returning(kretry.ErrSkip))
		w.requests = nil
		test(t, c)
	})
}

type method func(context.Context, func(*appsv1.Deployment) error, ...kretry.CallOption) (*appsv1.Deployment, error)

func (w *world) updateMethod(ctx context.Context, mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) (*appsv1.Deployment, error) {
	return kretry.Update(ctx, w, name, mutate, opts...)
}

func (w *world) createOrUpdateMethod(ctx context.Context, mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) (*appsv1.Deployment, error) {
	return kretry.CreateOrUpdate(ctx, w, name, mutate, opts...)
}

func (c *crowd) queue(mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) *pending {
	return c.queueCall(c.ctx, c.updateMethod, mutate, opts...)
}

// queueCall returns once the call has ended or can go no further.
func (c *crowd) queueCall(ctx context.Context, call method, mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) *pending {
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

func (c *crowd) release() {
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

func (c *crowd) want(reason kretry.Reason, calls ...*pending) {
	c.t.Helper()
	for _, p := range calls {
		<-p.done
		wantReason(c.t, p.err, reason)
	}
}

func (c *crowd) wantSuccess(calls ...*pending) {
	c.t.Helper()
	c.want(kretry.ReasonNone, calls...)
}
