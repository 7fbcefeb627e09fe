package kretry_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/retry-gen/retry-gen/kretry"
)

// ensure adds the token unless it is there; then it returns otherwise.
func ensure(token string, otherwise error) func(*appsv1.Deployment) error {
	return func(d *appsv1.Deployment) error {
		if strings.Contains(tokens(d), token) {
			return otherwise
		}
		return add(token)(d)
	}
}

// refuse rejects any update that holds the token "!", as a webhook would.
func (f *fixture) refuse(with error) {
	f.clientset.PrependReactor("update", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		sent := action.(clienttesting.UpdateAction).GetObject().(*appsv1.Deployment)
		return strings.Contains(tokens(sent), "!"), nil, with
	})
}

func TestAResultThatRestsOnAnothersChangeWaitsForTheWrite(t *testing.T) {
	for result, reason := range map[error]kretry.Reason{nil: "", kretry.ErrSkip: "", errFromMutate: kretry.ReasonMutateFailed} {
		withQueue(t, func(t *testing.T, c *queuedCalls) {
			stored := make(chan struct{})
			c.writes.next = []hook{until(stored, pass)}
			author, bystander := c.queue(add("a")), c.queue(ensure("a", result))
			c.release()
			if bystander.ended() {
				t.Errorf("the result %v stood before the write", result)
			}
			close(stored)
			c.wantSuccess(author)
			c.want(reason, bystander)
			if bystander.report.Written || bystander.runs != 1 {
				t.Errorf("%+v after %d runs", bystander.report, bystander.runs)
			}
		})
		for _, failure := range []error{errInvalid, errConflict, errInternal} {
			withQueue(t, func(_ *testing.T, c *queuedCalls) {
				c.refuse(failure)
				author, bystander := c.queue(add("a!"), kretry.NoWait()), c.queue(ensure("a", result))
				c.release()
				<-author.done
				c.wantSuccess(bystander)
				c.wantStored("a")
			})
		}
	}
}

func TestAResultOnTheLiveObjectStandsAtOnce(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		stored := make(chan struct{})
		c.writes.next = []hook{until(stored, pass)}
		fails := c.queue(func(d *appsv1.Deployment) error { return errors.Join(add("x")(d), errFromMutate) })
		skips := c.queue(func(d *appsv1.Deployment) error { return errors.Join(add("y")(d), kretry.ErrSkip) })
		author := c.queue(add("a"))
		c.release()
		if !fails.ended() || !skips.ended() || tokens(skips.object) != "" {
			t.Error("these calls should not wait for a later caller's write")
		}
		close(stored)
		c.wantSuccess(skips, author)
		c.wantStored("a")
	})
}

func TestAfterARejectionCallersGoOneByOneAtNoCostInAttempts(t *testing.T) {
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		c.refuse(errInvalid)
		once := kretry.WithMaxAttempts(1)
		a, bad, b := c.queue(add("a"), once), c.queue(add("!"), once), c.queue(add("b"), once)
		c.release()
		c.wantSuccess(a, b)
		c.want(kretry.ReasonRejected, bad)
		c.wantRequests("get put" + strings.Repeat(" get put", 3))
		c.wantStoredInAnyOrder("ab")
	})
}

func TestAWebhooksConflictFailsOnlyItsCause(t *testing.T) {
	for title, rivalIsBusy := range map[string]bool{"on a quiet object": false, "while a rival keeps writing": true} {
		t.Run(title, func(t *testing.T) {
			withQueue(t, func(_ *testing.T, c *queuedCalls) {
				c.refuse(errConflict)
				limit := 3
				if rivalIsBusy {
					c.reads.always, limit = after(c.rival, pass), 9
				}
				// A call that holds the turn as the others wake keeps them in one batch.
				var holders sync.WaitGroup
				defer holders.Wait()
				c.writes.always = func(_ context.Context, serve func() error) error {
					holders.Go(func() {
						_, _ = c.updateMethod(c.ctx, func(*appsv1.Deployment) error {
							time.Sleep(200 * time.Millisecond)
							return nil
						})
					})
					return serve()
				}
				opts := []kretry.CallOption{every(100 * time.Millisecond), kretry.WithMaxAttempts(limit)}
				good, bad := c.queue(add("a"), opts...), c.queue(add("!"), opts...)
				c.release()
				c.wantSuccess(good)
				c.want(kretry.ReasonConflict, bad)
			})
		})
	}
}

func TestLimitsAndClassifierAreEachCallersOwn(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		c.writes.next = []hook{after(c.rival, pass)}
		limited, stopped, patient := c.queue(add("a"), kretry.WithMaxAttempts(1)), c.queue(add("b"), answer(kretry.DecisionStop)), c.queue(add("c"))
		c.release()
		c.want(kretry.ReasonConflict, limited, stopped)
		c.wantSuccess(patient)
		c.wantStored("rc")
		if !errors.Is(limited.err, kretry.ErrExhausted) || errors.Is(stopped.err, kretry.ErrExhausted) || patient.report.Attempts != 2 {
			t.Errorf("got %v; %v; %+v", limited.err, stopped.err, patient.report)
		}
	})
}

func TestAFailedSharedReadIsEachCallersFailure(t *testing.T) {
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		c.reads.next = []hook{fail(errInternal)}
		hasty, patient := c.queue(add("a"), kretry.NoWait()), c.queue(add("b"))
		c.release()
		c.want(kretry.ReasonTransient, hasty)
		c.wantSuccess(patient)
		if c.wantStored("b"); patient.report.Attempts != 2 {
			t.Errorf("the second caller should have met the failure too: %+v", patient.report)
		}
	})
}

func TestResendsAreSharedAndHoldTheTurn(t *testing.T) {
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		c.writes.next = []hook{fail(errInternal)}
		a, b := c.queue(add("a"), every(time.Second)), c.queue(add("b"), every(2*time.Second))
		c.release()
		later := c.queue(add("c"))
		c.wantSuccess(a, b, later)
		c.wantRequests("get put put get put")
		c.wantStored("abc")
	})
}

func TestALostReplyIsUnknownToAllButTheIdempotent(t *testing.T) {
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		c.writes.next = []hook{loseReply}
		a, b := c.queue(add("a")), c.queue(ensure("b", nil), kretry.Idempotent())
		c.release()
		c.want(kretry.ReasonOutcomeUnknown, a)
		c.wantSuccess(b)
		c.wantStored("ab")
	})
}

func TestABatchBacksOffTogetherAndForAsLongAsItSaid(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		c.writes.next = []hook{after(c.rival, pass)}
		var delay time.Duration
		note := kretry.WithObserver(kretry.Observer{Retry: func(_ context.Context, _ kretry.Call, e kretry.RetryEvent) { delay = e.Delay }})
		slow, patient := kretry.WithInterval(time.Hour, time.Hour), kretry.WithMaxElapsed(0)
		a, b, leaver := c.queue(add("a"), slow, patient, note), c.queue(add("b"), slow, patient), c.queue(add("c"), slow, patient)
		began := time.Now()
		c.release()
		leaver.cancel()
		c.want(kretry.ReasonCanceled, leaver)
		c.wantSuccess(a, b)
		c.wantStoredInAnyOrder("rab")
		if took := time.Since(began); took != delay {
			t.Errorf("waited %v, not %v", took, delay)
		}
	})
}

func TestWithoutGetACallSendsItsHeldObjectByItself(t *testing.T) {
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		c.reads.always = fail(errForbidden)
		holds, reads := c.queue(add("a"), kretry.From(c.live())), c.queue(add("b"))
		c.release()
		c.wantSuccess(holds)
		c.want(kretry.ReasonRejected, reads)
		c.wantStored("a")
	})
}
