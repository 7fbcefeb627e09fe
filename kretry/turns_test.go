package kretry_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/retry-gen/retry-gen/kretry"
)

// behindAWrite runs test while a call that adds "h" holds the turn. Its write
// goes on when the test calls release.
func behindAWrite(t *testing.T, test func(t *testing.T, c *queuedCalls)) {
	t.Helper()
	withFixture(t, func(t *testing.T, f *fixture) {
		c := &queuedCalls{fixture: f, ctx: t.Context(), gate: make(chan struct{})}
		f.writes.next = []hook{until(c.gate, pass)}
		holder := c.queue(add("h"), kretry.WithMaxElapsed(0))
		f.requests = nil
		test(t, c)
		c.wantSuccess(holder)
		if n := kretry.ObjectsWithTurns(); n != 0 {
			t.Errorf("%d idle objects hold memory", n)
		}
	})
}

func TestWritersTakeTurnsInOrderAndStartFromTheLastResult(t *testing.T) {
	behindAWrite(t, func(t *testing.T, c *queuedCalls) {
		calls := []*pending{c.queue(add("a")), c.queue(add("b"), kretry.WithPatch()), c.queue(add("c"), kretry.From(c.live()))}
		c.release()
		c.wantSuccess(calls...)
		c.wantRequests("get get put patch put")
		c.wantStored("habc")
		for _, p := range calls {
			if p.runs != 2 || p.report != (kretry.Report{Attempts: 1, Written: true}) {
				t.Errorf("%+v after %d runs", p.report, p.runs)
			}
		}
	})
}

func TestWhatDoesNotQueue(t *testing.T) {
	dryRun := kretry.WithUpdateOptions(metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
	for title, opt := range map[string]kretry.CallOption{
		"NoWait": kretry.NoWait(), "a last attempt": kretry.WithMaxAttempts(1), "WithoutTurns": kretry.WithoutTurns(), "a dry run": dryRun,
	} {
		behindAWrite(t, func(t *testing.T, c *queuedCalls) {
			if writer, noOp := c.queue(add("a"), opt), c.queue(returning(nil)); !writer.ended() || !noOp.ended() {
				t.Errorf("%s: ended = %v, and for a no-op %v", title, writer.ended(), noOp.ended())
			}
			c.release()
		})
	}
}

func TestTheLastResultIsTrustedOnlyAsFarAsFroms(t *testing.T) {
	for _, otherwise := range []error{nil, kretry.ErrSkip, errFromMutate} {
		behindAWrite(t, func(_ *testing.T, c *queuedCalls) {
			runs := 0
			p := c.queue(func(d *appsv1.Deployment) error {
				if runs++; runs == 2 {
					c.rival() // the result that mutate holds is now stale
					return otherwise
				}
				return add("a")(d)
			})
			c.release()
			c.wantSuccess(p)
			c.wantRequests("get get put")
			c.wantStored("hra")
		})
	}
}

func TestARivalCostsTheQueueOneConflict(t *testing.T) {
	behindAWrite(t, func(t *testing.T, c *queuedCalls) {
		c.writes.next = []hook{after(c.rival, pass)}
		calls := []*pending{c.queue(add("a")), c.queue(add("b")), c.queue(add("c"))}
		c.release()
		c.wantSuccess(calls...)
		c.wantRequests("get get get put get put put put")
		if c.wantStored("hrabc"); calls[0].report.Attempts != 1 {
			t.Errorf("%+v", calls[0].report)
		}
	})
}

func TestAConflictTellsTheQueueToReadAgain(t *testing.T) {
	behindAWrite(t, func(_ *testing.T, c *queuedCalls) {
		a := c.queue(add("a"))
		c.rival()
		c.release()
		c.wantSuccess(a)
		c.wantRequests("get get put")
	})
}

func TestAWriteInDoubtKeepsItsTurnAndIsNeverDoubled(t *testing.T) {
	behindAWrite(t, func(_ *testing.T, c *queuedCalls) {
		c.writes.next = []hook{fail(errInternal), pass, loseReply}
		resent, lost, last := c.queue(add("a")), c.queue(add("b")), c.queue(add("c"))
		c.release()
		c.wantSuccess(resent, last)
		c.want(kretry.ReasonOutcomeUnknown, lost)
		c.wantStored("habc")
	})
}

func TestWaitingHonoursTheContextAndTheLimit(t *testing.T) {
	behindAWrite(t, func(t *testing.T, c *queuedCalls) {
		slow := make(chan struct{})
		c.writes.next = []hook{until(slow, pass)}
		ahead, leaver, limited := c.queue(add("a")), c.queue(add("b")), c.queue(add("c"), kretry.WithMaxElapsed(time.Second))
		began := time.Now()
		leaver.cancel()
		c.want(kretry.ReasonCanceled, leaver)
		c.release()
		c.want(kretry.ReasonConflict, limited)
		if _, retryable := kretry.RetryAfter(limited.err); !errors.Is(limited.err, kretry.ErrExhausted) || !retryable || time.Since(began) != time.Second {
			t.Errorf("after %v: %v", time.Since(began), limited.err)
		}
		close(slow)
		c.wantSuccess(ahead)
		c.wantStored("ha")
	})
}

func TestOneWaiterGoesOnPastAHungHolder(t *testing.T) {
	behindAWrite(t, func(_ *testing.T, c *queuedCalls) {
		c.wantSuccess(c.queue(add("a")), c.queue(add("b")), c.queue(add("c")))
		c.wantRequests("get get get put put put")
		c.release()
	})
}

func TestANestedCallIsNotSlowedOnAFirstRunAndNeverDeadlocks(t *testing.T) {
	nested := func(f *fixture) func(*appsv1.Deployment) error {
		return func(d *appsv1.Deployment) error {
			_, err := f.update(ensure("n", nil))
			return errors.Join(err, add("o")(d))
		}
	}
	withFixture(t, func(t *testing.T, f *fixture) {
		began := time.Now()
		_, err := f.update(nested(f), every(0))
		f.must(err)
		if f.wantStored("no"); time.Since(began) != 0 {
			t.Errorf("waited %v", time.Since(began))
		}
	})
	behindAWrite(t, func(_ *testing.T, c *queuedCalls) {
		outer := c.queue(func(d *appsv1.Deployment) error {
			if !strings.Contains(tokens(d), "h") {
				return add("o")(d)
			}
			return nested(c.fixture)(d) // while it holds the turn
		})
		c.release()
		c.wantSuccess(outer)
		c.wantStored("hno")
	})
}

func TestAnUpdateCostsOneReadAndOneWrite(t *testing.T) {
	for _, limited := range []bool{false, true} {
		withFixture(t, func(_ *testing.T, f *fixture) {
			if f.withLatency(); limited {
				f.withRateLimit()
			}
			f.together(64, func(int) (*appsv1.Deployment, error) { return f.update(add("a")) })
			f.wantStored(strings.Repeat("a", 64))
			f.wantRequestsAtMost(2*64 + 4)
		})
	}
}

func TestTheQueueLeavesGapsForAnotherProcess(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.withLatency()
		done, successes := make(chan struct{}), 0
		go func() {
			defer close(done)
			for range 100 {
				time.Sleep(latency / 7)
				_, err := kretry.Update(t.Context(), f.direct, name, slowly(latency, add("r")), kretry.NoWait())
				if err == nil {
					successes++
				}
			}
		}()
		f.together(300, func(int) (*appsv1.Deployment, error) { return f.update(add("a")) })
		// Beside a mutex, which reads and then writes, half of such tries succeed.
		if <-done; successes < 25 {
			t.Errorf("the rival succeeded %d times in 100", successes)
		}
	})
}

func TestOneClientForManyClustersIsNeitherMixedUpNorSerialized(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, contexts := newClusters(t, 16)
		began := time.Now()
		(*all)[0].together(16, func(i int) (*appsv1.Deployment, error) {
			return kretry.Update(contexts[i], all, name, add(strconv.Itoa(i)))
		})
		if took := time.Since(began); took != 20*time.Millisecond {
			t.Errorf("one read and one write of 10ms took %v", took)
		}
		for i, cluster := range *all {
			cluster.wantStored(strconv.Itoa(i))
		}
	})
}

func TestFixturesThatShareAUIDAreNotMixedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		binding := kretry.Binding[*appsv1.Deployment]{
			Client: t,
			Get: func(_ context.Context, name string, _ metav1.GetOptions) (*appsv1.Deployment, error) {
				return held(namespace, name), nil
			},
			Update: func(_ context.Context, d *appsv1.Deployment, _ metav1.UpdateOptions) (*appsv1.Deployment, error) {
				time.Sleep(time.Millisecond)
				d.ResourceVersion = "2"
				return d, nil
			},
		}
		(&fixture{t: t}).together(4, func(i int) (*appsv1.Deployment, error) {
			d, err := binding.UpdateWithRetry(t.Context(), strconv.Itoa(i), add("a"))
			if err == nil && (d.Name != strconv.Itoa(i) || tokens(d) != "a") {
				err = fmt.Errorf("call %d wrote %q to %s", i, tokens(d), d.Name)
			}
			return d, err
		})
	})
}

func TestARefusalAfterAWaitIsSentOnce(t *testing.T) {
	for _, limit := range []time.Duration{0, time.Second} {
		behindAWrite(t, func(_ *testing.T, c *queuedCalls) {
			c.writes.always = fail(errInvalid)
			c.want(kretry.ReasonRejected, c.queue(add("a"), kretry.WithMaxElapsed(limit)))
			c.wantRequests("get put")
			c.release()
		})
	}
}

func TestAConflictPastTheTimeLimitIsNotRepeated(t *testing.T) {
	behindAWrite(t, func(_ *testing.T, c *queuedCalls) {
		c.writes.always = fail(errConflict)
		c.want(kretry.ReasonConflict, c.queue(add("a"), kretry.WithMaxElapsed(time.Second)))
		c.wantRequests("get put")
		c.release()
	})
}

// queueUp sends edits to one object at once, and returns what the last write held.
func queueUp[T kretry.Object](t *testing.T, read func() T, edits ...func(T) error) (last T) {
	synctest.Test(t, func(t *testing.T) {
		version := 1
		binding := kretry.Binding[T]{
			Client: t,
			Get:    func(context.Context, string, metav1.GetOptions) (T, error) { return read(), nil },
			Update: func(_ context.Context, obj T, _ metav1.UpdateOptions) (T, error) {
				time.Sleep(time.Millisecond)
				version++
				obj.SetResourceVersion(strconv.Itoa(version))
				last = obj
				return obj, nil
			},
		}
		var calls sync.WaitGroup
		for _, edit := range edits {
			calls.Go(func() { _, _ = binding.UpdateWithRetry(t.Context(), name, edit) })
			synctest.Wait()
		}
		calls.Wait()
	})
	return last
}

func TestTheLastResultIsHandedOnIntact(t *testing.T) {
	const notUTF8 = "caf\xe9" // which protobuf keeps
	deployment := queueUp(t, func() *appsv1.Deployment { return held(namespace, name) }, add(notUTF8), add("b"))
	if got := tokens(deployment); got != notUTF8+"b" {
		t.Errorf("stored %q", got)
	}

	set := func(key string) func(*outdated) error {
		return func(o *outdated) error { o.Spec.Map[key]++; return nil }
	}
	runs := 0
	failsInItsTurn := func(o *outdated) error {
		if runs++; runs == 1 {
			return set("abandoned")(o)
		}
		return errors.Join(set("abandoned")(o), errFromMutate)
	}
	custom := queueUp(t, func() *outdated {
		o := &outdated{ObjectMeta: held(namespace, name).ObjectMeta}
		o.Spec.Map = map[string]int{}
		return o
	}, set("first"), failsInItsTurn, set("last"))
	if got := custom.Spec.Map; got["first"] != 1 || got["abandoned"] != 0 || got["last"] != 1 {
		t.Errorf("stored %v", got)
	}
}
