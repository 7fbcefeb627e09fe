package requeue_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/util/workqueue"

	"github.com/retry-gen/retry-gen/kretry/requeue"
)

// outcome is what one call of Do returned.
type outcome struct {
	after time.Duration
	err   error
}

// runQueue queues the keys below objects, and works on them with four workers
// for a span of time. It returns each key's outcomes.
func runQueue(t *testing.T, pacer *requeue.Pacer[int], objects int, span time.Duration, reconcile func(context.Context, int) error) [][]outcome {
	queue := workqueue.NewTypedDelayingQueue[int]()
	for key := range objects {
		queue.Add(key)
	}
	outcomes, end := make([][]outcome, objects), time.Now().Add(span)
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for key, shutDown := queue.Get(); !shutDown && time.Now().Before(end); key, shutDown = queue.Get() {
				after, err := pacer.Do(t.Context(), key, reconcile)
				outcomes[key] = append(outcomes[key], outcome{after, err})
				if after > 0 {
					queue.AddAfter(key, after)
				}
				queue.Done(key)
			}
		})
	}
	time.Sleep(span)
	queue.ShutDown()
	workers.Wait()
	return outcomes
}

func TestABacklogLosesNoReservation(t *testing.T) {
	for _, objects := range []int{3500, 8000} {
		t.Run(fmt.Sprint(objects), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const slow = 30 * second
				pacer := newPacer[int](t, requeue.WithHoldOff(), requeue.WithBucket(rate.NewLimiter(5, 10)))
				var runs atomic.Int64
				slowFrom := time.Now().Add(10 * second)
				// The span is enough only if the workers are never idle.
				outcomes := runQueue(t, pacer, objects, time.Duration(objects)*slow/4, func(context.Context, int) error {
					if runs.Add(1); time.Now().After(slowFrom) {
						time.Sleep(slow)
					}
					return nil
				})
				wakeUps := 0
				for _, ofKey := range outcomes {
					wakeUps += len(ofKey)
				}
				if int(runs.Load()) != objects || wakeUps > 2*objects {
					t.Errorf("%d objects ran in %d wake-ups, want %d in at most two each", runs.Load(), wakeUps, objects)
				}
			})
		})
	}
}

// One pass over the queue takes an hour, far more than the expiry and the period
// of quiet conflicts.
func TestABacklogHidesNoFailure(t *testing.T) {
	for name, tc := range map[string]struct {
		err  error
		want [4]outcome
	}{
		"conflicts": {errConflict, [4]outcome{{second, nil}, {second, errConflict}, {2 * second, errConflict}, {4 * second, errConflict}}},
		"errors":    {errBroken, [4]outcome{{second, errBroken}, {2 * second, errBroken}, {4 * second, errBroken}, {8 * second, errBroken}}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				outcomes := runQueue(t, newPacer[int](t), 240, 5*time.Hour, func(context.Context, int) error {
					time.Sleep(time.Minute)
					return tc.err
				})
				for key, got := range outcomes {
					if [4]outcome(got) != tc.want {
						t.Fatalf("object %d: got %v, want %v", key, got, tc.want)
					}
				}
			})
		})
	}
}

func TestAReconcileLongerThanTheExpiryKeepsItsBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pacer := newPacer[string](t)
		play(t, pacer, step{0, "a", errBroken, reported, second})
		after, _ := pacer.Do(t.Context(), "a", func(context.Context, string) error {
			time.Sleep(time.Hour)
			return errBroken
		})
		if after != 2*second {
			t.Errorf("after %v, want 2s", after)
		}
	})
}

func TestEarlyFailuresDoubleTheDelayUnlessHeldOff(t *testing.T) {
	for want, opts := range map[time.Duration][]requeue.Option{5 * time.Minute: nil, second: {requeue.WithHoldOff()}} {
		synctest.Test(t, func(t *testing.T) {
			pacer := newPacer[string](t, opts...)
			for range 10 {
				_, _ = pacer.Do(t.Context(), "a", returning[string](errBroken))
			}
			if got := pacer.Remaining("a"); got != want {
				t.Errorf("ten events in a burst leave a delay of %v, want %v", got, want)
			}
		})
	}
}
