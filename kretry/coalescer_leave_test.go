package kretry_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/retry-gen/retry-gen/kretry"
)

func TestAPanicPassesTheTurnOn(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		began := time.Now()
		a, b := c.queue(add("a")), c.queue(func(d *appsv1.Deployment) error { panic(add("!")(d)) })
		last := c.queue(add("c"))
		c.release()
		c.wantSuccess(a, last)
		c.wantStored("ac")
		if <-b.done; !b.panicked || time.Since(began) != 0 {
			t.Errorf("panicked on its caller's goroutine = %v; the others waited %v", b.panicked, time.Since(began))
		}
	})
}

func TestAPanicInTheClientIsAnError(t *testing.T) {
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		c.writes.always = func(context.Context, func() error) error { panic("boom") }
		a, b := c.queue(add("a")), c.queue(add("b"))
		c.release()
		c.want(kretry.ReasonOutcomeUnknown, a, b)
	})
}

func TestANestedCallCannotDeadlock(t *testing.T) {
	for _, company := range []string{"", "a"} {
		withQueue(t, func(t *testing.T, c *queuedCalls) {
			calls := []*pending{}
			if company != "" {
				calls = append(calls, c.queue(add(company)))
			}
			began := time.Now()
			calls = append(calls, c.queue(func(d *appsv1.Deployment) error {
				if _, err := c.updateMethod(c.ctx, ensure("n", nil)); err != nil {
					return err
				}
				return add("o")(d)
			}))
			c.release()
			c.wantSuccess(calls...)
			if got := tokens(c.live()); strings.Replace(got, company, "", 1) != "no" || len(got) != len(company+"no") || time.Since(began) > 5*time.Second {
				t.Errorf("stored %q after %v", got, time.Since(began))
			}
		})
	}
}

func TestTheWaitBehindAHungRequestIsBounded(t *testing.T) {
	for limit, want := range map[time.Duration]time.Duration{0: 10 * time.Second, 100 * time.Millisecond: 100 * time.Millisecond} {
		withQueue(t, func(t *testing.T, c *queuedCalls) {
			began := time.Now()
			c.wantSuccess(c.queue(add("a"), kretry.WithMaxElapsed(limit)))
			if took := time.Since(began); took != want {
				t.Errorf("with a limit of %v it went alone after %v, want %v", limit, took, want)
			}
			c.release()
		})
	}
}

func TestLeavingBeforeTheSendRunsTheOthersAgain(t *testing.T) {
	for _, noticed := range []bool{true, false} {
		withQueue(t, func(t *testing.T, c *queuedCalls) {
			queued, leaver := c.queue(add("q")), c.queue(add("a"))
			bystander := c.queue(ensure("a", kretry.ErrSkip))
			last := c.queue(func(d *appsv1.Deployment) error {
				if leaver.cancel(); noticed {
					<-leaver.done
				}
				return add("c")(d)
			})
			queued.cancel()
			synctest.Wait()
			c.release()
			c.want(kretry.ReasonCanceled, queued, leaver)
			c.wantSuccess(bystander, last)
			c.wantStoredInAnyOrder("ac")
			if queued.runs != 0 || !bystander.report.Written || last.report.Attempts != 1 {
				t.Errorf("%d runs; %+v; %+v", queued.runs, bystander.report, last.report)
			}
		})
	}
}

func TestLeavingAfterTheSend(t *testing.T) {
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		stored := make(chan struct{})
		c.writes.next = []hook{until(stored, pass)}
		first, second, bystander := c.queue(add("a")), c.queue(add("b")), c.queue(returning(nil))
		c.release()
		first.cancel()
		bystander.cancel()
		c.want(kretry.ReasonOutcomeUnknown, first)
		c.want(kretry.ReasonCanceled, bystander)
		synctest.Wait()
		close(stored)
		c.wantSuccess(second)
		c.wantRequests("get put")
		c.wantStored("ab")
	})
}

func TestTheLastToLeaveCancelsTheSharedRequest(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		canceled := false
		c.writes.next = []hook{func(ctx context.Context, _ func() error) error {
			<-ctx.Done()
			canceled = true
			return ctx.Err()
		}}
		a, b := c.queue(add("a")), c.queue(add("b"))
		c.release()
		a.cancel()
		b.cancel()
		c.want(kretry.ReasonOutcomeUnknown, a, b)
		if synctest.Wait(); !canceled {
			t.Error("the write is still running")
		}
	})
}

// That they hold no goroutine is checked by synctest at the end of every test.
func TestIdleObjectsHoldNoMemory(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		coalescer := kretry.NewCoalescer()
		c := &queuedCalls{fixture: f, ctx: kretry.NewContext(t.Context(), kretry.WithCoalescer(coalescer)), gate: make(chan struct{})}
		f.reads.next = []hook{until(c.gate, pass)}
		calls := []*pending{c.queue(add("a")), c.queue(add("b")), c.queue(add("c"))}
		if kretry.IsIdle(coalescer) {
			t.Error("idle with three calls under way")
		}
		c.release()
		c.wantSuccess(calls...)
		if !kretry.IsIdle(coalescer) {
			t.Error("a queue outlived its calls")
		}

		f.writes.always = fail(errConflict)
		sleeper := c.queue(add("d"))
		sleeper.cancel()
		if c.want(kretry.ReasonCanceled, sleeper); !kretry.IsIdle(coalescer) {
			t.Error("a queue outlived a call that left while backing off")
		}
	})
}

func TestAReusedMapIsNotSentAfterItsCallerLeft(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		stored := make(chan struct{})
		c.writes.next = []hook{until(stored, pass)}
		own := map[string]string{"key": "during the call"}
		leaver, other := c.queue(func(d *appsv1.Deployment) error { d.Labels = own; return nil }), c.queue(returning(nil))
		c.release()
		leaver.cancel()
		c.want(kretry.ReasonOutcomeUnknown, leaver)
		own["key"] = "after the call"
		close(stored)
		if c.wantSuccess(other); c.live().Labels["key"] != "during the call" {
			t.Errorf("stored %v", c.live().Labels)
		}
	})
}

func TestARetryDoesNotBeginAfterItsTimeLimit(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		stored := make(chan struct{})
		c.writes.next = []hook{after(c.rival, pass), until(stored, pass)}
		limited := c.queue(add("a"), every(time.Millisecond), kretry.WithMaxElapsed(time.Second))
		c.release()
		slow := c.queue(add("b"))
		c.want(kretry.ReasonConflict, limited)
		close(stored)
		c.wantSuccess(slow)
		if c.wantStored("rb"); !errors.Is(limited.err, kretry.ErrExhausted) || limited.report.Attempts != 1 {
			t.Errorf("got %v", limited.err)
		}
	})
}

// lateCancel is done from just after the first time that it is asked while armed.
type lateCancel struct {
	context.Context
	cancel func()
	armed  atomic.Bool
}

func (c *lateCancel) Err() error {
	if c.armed.Swap(false) {
		defer c.cancel()
	}
	return c.Context.Err()
}

func TestACanceledNoOpDoesNotVouchForAnothersUnstoredChange(t *testing.T) {
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		c.writes.always = fail(errInvalid)
		late := &lateCancel{}
		late.Context, late.cancel = context.WithCancel(c.ctx)
		author := c.queue(add("a"))
		bystander := c.queueCall(c.ctx, func(_ context.Context, mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) (*appsv1.Deployment, error) {
			return c.updateMethod(late, mutate, opts...)
		}, func(d *appsv1.Deployment) error {
			late.armed.Store(true)
			return ensure("a", nil)(d)
		})
		c.release()
		c.want(kretry.ReasonRejected, author)
		c.want(kretry.ReasonCanceled, bystander)
	})
}

func TestAChangeIsStoredOnceOrItsCallerIsTold(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		const callers, calls = 30, 15
		f.withRequestsOf(time.Millisecond)
		var reasons sync.Map
		var running sync.WaitGroup
		opts := coalescing()
		for seed := range uint64(callers) {
			running.Go(func() {
				random := rand.New(rand.NewPCG(seed, 1))
				for call := range calls {
					token := fmt.Sprintf("(%d.%d)", seed, call)
					ctx, cancel := []timeout{context.WithTimeout, canceledAfter}[call%2](t.Context(), time.Duration(random.IntN(12_000))*time.Microsecond)
					_, err := kretry.Update(ctx, f, name, slowly(time.Duration(random.IntN(50))*time.Microsecond, add(token)), opts...)
					reasons.Store(token, kretry.ReasonFor(err))
					cancel()
				}
			})
		}
		running.Wait()
		synctest.Wait()
		stored, successes := tokens(f.live()), 0
		for token, reason := range reasons.Range {
			n := strings.Count(stored, token.(string))
			if reason == kretry.ReasonNone {
				successes++
			}
			if n > 1 || reason != kretry.ReasonOutcomeUnknown && (n == 1) != (reason == kretry.ReasonNone) {
				t.Errorf("%s was stored %d times; its call ended with %q", token, n, reason)
			}
		}
		if successes == callers*calls || successes < 2*f.count("put") {
			t.Errorf("%d successes in %d writes; some callers should leave, and the rest should share", successes, f.count("put"))
		}
	})
}
