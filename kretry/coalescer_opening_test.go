package kretry_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/retry-gen/retry-gen/kretry"
)

func TestALateCallerIsNotToldReplaced(t *testing.T) {
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		reply := make(chan struct{})
		c.reads.next = []hook{func(_ context.Context, serve func() error) error { err := serve(); <-reply; return err }}
		early := c.queue(add("a"))
		c.release()
		c.recreate()
		late, lateNoOp := c.queue(add("b")), c.queue(returning(nil)) // both begin when only the new object exists
		close(reply)
		<-early.done
		c.wantSuccess(late, lateNoOp)
		c.wantStored("b")
	})
}

func TestReadsOfOverTenSecondsStillBatch(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.reads.always, f.writes.always = lasting(11*time.Second), lasting(latency)
		opts := coalescing()
		f.together(50, func(int) (*appsv1.Deployment, error) { return f.update(add("a"), opts...) })
		f.wantRequestsAtMost(10)
	})
}

func TestABatchFormsBehindALongQueueOfPlainCalls(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.withRequestsOf(100 * time.Millisecond)
		ctx, stop := context.WithCancel(t.Context())
		var plain sync.WaitGroup
		for range 120 {
			plain.Go(func() {
				for ctx.Err() == nil {
					_, _ = kretry.Update(ctx, f, name, increment)
				}
			})
		}
		time.Sleep(time.Second)
		began, opts := time.Now(), coalescing()
		f.together(30, func(int) (*appsv1.Deployment, error) { return f.update(add("a"), opts...) })
		if took := time.Since(began); took > time.Minute {
			t.Errorf("30 calls that can share took %v", took)
		}
		stop()
		plain.Wait()
	})
}

func TestAWaiterThatLeavesAtTheHandOverStallsNobody(t *testing.T) {
	stalls := 0
	for range 50 {
		withQueue(t, func(_ *testing.T, c *queuedCalls) {
			var leaver *pending
			a := c.queue(func(d *appsv1.Deployment) error { leaver.cancel(); return add("a")(d) })
			leaver = c.queue(add("b"))
			began := time.Now()
			c.release()
			if c.wantSuccess(a); time.Since(began) > 0 {
				stalls++
			}
		})
	}
	if stalls > 0 {
		t.Errorf("%d of 50 batches stalled", stalls)
	}
}

func TestACanceledOpenerDoesNotBreakUpTheBatch(t *testing.T) {
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		stored := make(chan struct{})
		c.writes.next = []hook{until(stored, pass)}
		plain := c.queue(add("p"), kretry.WithCoalescer(nil))
		opener := c.queue(add("x"))
		var rest []*pending
		for range 50 {
			rest = append(rest, c.queue(add("a")))
		}
		c.release()
		opener.cancel()
		synctest.Wait()
		close(stored)
		c.wantSuccess(append(rest, plain)...)
		c.wantStored("p" + strings.Repeat("a", 50))
		c.wantRequestsAtMost(10)
	})
}

func TestAMissingObjectOrAFailedReadIsShared(t *testing.T) {
	for _, title := range []string{"missing", "failing", "failing slowly"} {
		withFixture(t, func(_ *testing.T, f *fixture) {
			f.withRequestsOf(50 * time.Millisecond)
			switch title {
			case "missing":
				f.delete()
			case "failing":
				f.reads.always = func(context.Context, func() error) error { time.Sleep(50 * time.Millisecond); return errInternal }
			default:
				f.reads.always = func(context.Context, func() error) error { time.Sleep(5 * time.Second); return errInternal }
			}
			opts := coalescing()
			f.together(200, func(int) (*appsv1.Deployment, error) { _, _ = f.update(add("a"), opts...); return nil, nil })
			f.wantRequestsAtMost(50)
		})
	}
}

func TestTheOpenerKeepsItsTimeLimit(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		stored := make(chan struct{})
		c.writes.next = []hook{until(stored, pass)}
		plain := c.queue(add("p"), kretry.WithCoalescer(nil))
		opener := c.queue(add("a"), kretry.WithMaxElapsed(100*time.Millisecond))
		began := time.Now()
		c.release()
		<-opener.done
		if time.Since(began) > time.Second {
			t.Error("waited past its limit")
		}
		close(stored)
		<-plain.done
	})
}

func TestTheOpenersWaitInAMovingQueueIsDiscounted(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		c.writes.always = lasting(200 * time.Millisecond)
		for range 10 {
			c.queue(increment, kretry.WithCoalescer(nil))
		}
		once := sync.OnceFunc(func() {
			d := c.live()
			_ = add("r")(d)
			c.mustStore(c.direct.Update(t.Context(), d, metav1.UpdateOptions{}))
		})
		opener := c.queue(func(d *appsv1.Deployment) error { once(); return add("a")(d) }, kretry.WithMaxElapsed(time.Second), every(time.Millisecond))
		c.release()
		c.wantSuccess(opener)
	})
}

func TestWithoutGetCallsStartFromTheResultAhead(t *testing.T) {
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		c.reads.always, c.writes.always = fail(errForbidden), lasting(latency)
		var calls []*pending
		for range 5 {
			calls = append(calls, c.queue(add("a"), kretry.From(c.live())))
		}
		c.release()
		c.wantSuccess(calls...)
	})
}

func TestASlowMutateDoesNotSpoilAResend(t *testing.T) {
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		c.ctx = kretry.NewContext(c.ctx, kretry.WithoutTurns())
		c.writes.next = []hook{fail(errInternal)}
		a := c.queue(add("a"), every(1500*time.Millisecond))
		slow := c.queue(slowly(1100*time.Millisecond, add("s")))
		c.release()
		c.wantSuccess(a, slow)
	})
}

// The object's queue must not take an opener that has succeeded for a client that hung up.
func TestAnOpenersDeferredCancelKeepsTheOrder(t *testing.T) {
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		c.writes.always = lasting(100 * time.Millisecond)
		calls := []*pending{c.queue(add("p"), kretry.WithCoalescer(nil))}
		opener := c.queue(returning(nil))
		calls = append(calls, c.queue(add("a")))
		c.release()
		for _, token := range "1234" {
			time.Sleep(time.Millisecond)
			calls = append(calls, c.queue(add(string(token)), kretry.WithCoalescer(nil)))
		}
		c.wantSuccess(opener)
		opener.cancel()
		c.wantSuccess(calls...)
		c.wantStored("pa1234")
	})
}
