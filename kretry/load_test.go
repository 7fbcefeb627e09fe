package kretry_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/retry-gen/retry-gen/kretry"
)

func increment(d *appsv1.Deployment) error {
	d.Spec.MinReadySeconds++
	return nil
}

// withRequestsOf makes every request take d, with the server's work in the middle.
// Like a real client, it returns as soon as the context ends.
func (f *fixture) withRequestsOf(d time.Duration) {
	f.reads.always, f.writes.always = lasting(d), lasting(d)
}

func lasting(d time.Duration) hook {
	return func(ctx context.Context, serve func() error) error {
		travel := func() error {
			select {
			case <-time.After(d / 2):
			case <-ctx.Done():
			}
			return ctx.Err()
		}
		if err := travel(); err != nil {
			return err
		}
		answer := serve()
		if err := travel(); err != nil {
			return err
		}
		return answer
	}
}

// canceledAfter is like context.WithTimeout, but shows no deadline, as when an HTTP
// client hangs up.
func canceledAfter(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	time.AfterFunc(d, cancel)
	return ctx, cancel
}

type timeout func(context.Context, time.Duration) (context.Context, context.CancelFunc)

// offer starts calls at a steady rate, however the earlier ones fare. Each has
// a second. It counts the successes by the second in which they began.
func (f *fixture) offer(perSecond, seconds int, within timeout, mutateTakes time.Duration, opts ...kretry.CallOption) (succeeded []int) {
	var calls sync.WaitGroup
	reasons := make([]kretry.Reason, perSecond*seconds)
	for i := range reasons {
		calls.Go(func() {
			ctx, cancel := within(f.t.Context(), time.Second)
			defer cancel()
			_, err := kretry.Update(ctx, f, name, slowly(mutateTakes, increment), opts...)
			reasons[i] = kretry.ReasonFor(err)
		})
		time.Sleep(time.Second / time.Duration(perSecond))
	}
	calls.Wait()

	succeeded, unknown := make([]int, seconds), 0
	for i, reason := range reasons {
		switch reason {
		case kretry.ReasonNone:
			succeeded[i/perSecond]++
		case kretry.ReasonOutcomeUnknown:
			unknown++
		}
	}
	if stored, known := int(f.live().Spec.MinReadySeconds), sum(succeeded); stored < known || stored > known+unknown {
		f.t.Errorf("%d increments are stored, after %d successes and %d unknown outcomes", stored, known, unknown)
	}
	return succeeded
}

func coalescing() []kretry.CallOption {
	return []kretry.CallOption{kretry.WithCoalescer(kretry.NewCoalescer())}
}

func sum(counts []int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

func TestOneSlowWriteIsOvercomeWithinTwoSeconds(t *testing.T) {
	for _, c := range []struct {
		title   string
		request time.Duration
		within  timeout
		opts    []kretry.CallOption
	}{
		{"turns", latency / 5, context.WithTimeout, nil},
		{"turns, without deadlines", latency / 5, canceledAfter, nil},
		{"a Coalescer", latency, context.WithTimeout, coalescing()},
		{"a Coalescer, without deadlines", latency, canceledAfter, coalescing()},
	} {
		t.Run(c.title, func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				f.withRequestsOf(c.request)
				usual := f.writes.always
				f.writes.next = []hook{usual, usual, usual, lasting(1200 * time.Millisecond)}
				if got := f.offer(100, 5, c.within, 2*time.Millisecond, c.opts...); sum(got[2:]) != 300 {
					t.Errorf("successes in each second: %v, want all 100 from the third on", got)
				}
			})
		})
	}
}

func TestAnOverloadedCoalescerKeepsWorking(t *testing.T) {
	for _, within := range []timeout{context.WithTimeout, canceledAfter} {
		withFixture(t, func(t *testing.T, f *fixture) {
			f.withRequestsOf(latency)
			// There is time for 100 runs of mutate in a second.
			if got := f.offer(150, 8, within, 10*time.Millisecond, coalescing()...); sum(got[4:]) < 4*80 {
				t.Errorf("successes in each second: %v, want 80 on average in the last four", got)
			}
		})
	}
}

func TestOverloadedTurnsKeepWorkingForCallersWithoutDeadlines(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.withRequestsOf(latency)
		// There is time for 50 runs of mutate and writes in a second.
		if got := f.offer(75, 8, canceledAfter, 10*time.Millisecond); sum(got[4:]) < 4*40 {
			t.Errorf("successes in each second: %v, want 40 on average in the last four", got)
		}
	})
}

func TestUnderOverloadTurnsDoNoWorseThanNone(t *testing.T) {
	for _, c := range []struct{ request, mutate time.Duration }{
		{latency, 0},
		{latency, 2 * time.Millisecond},
		{latency, 40 * time.Millisecond},
		{50 * time.Millisecond, 0},
		{100 * time.Millisecond, 2 * time.Millisecond},
		{300 * time.Millisecond, 0},
	} {
		t.Run(fmt.Sprintf("requests of %v and a mutate of %v", c.request, c.mutate), func(t *testing.T) {
			// No way of writing stores more than once in a write and a mutate.
			perSecond := int(1.5 * float64(time.Second) / float64(c.request+c.mutate))
			successes := func(opts ...kretry.CallOption) (n int) {
				withFixture(t, func(_ *testing.T, f *fixture) {
					f.withRequestsOf(c.request)
					n = sum(f.offer(perSecond, max(6, 200/perSecond), context.WithTimeout, c.mutate, opts...))
				})
				return n
			}
			if with, without := successes(), successes(kretry.WithoutTurns()); with < without {
				t.Errorf("%d calls succeeded with turns, and %d without", with, without)
			}
		})
	}
}

// storeAtOnce makes calls at once under client-go's default rate limit, and wants all to succeed.
func storeAtOnce(t *testing.T, calls int, mutateTakes, within time.Duration, opts ...kretry.CallOption) {
	t.Helper()
	withFixture(t, func(t *testing.T, f *fixture) {
		f.withLatency()
		f.withRateLimit()
		began := time.Now()
		f.together(calls, func(int) (*appsv1.Deployment, error) { return f.update(slowly(mutateTakes, add("a")), opts...) })
		f.wantStored(strings.Repeat("a", calls))
		if time.Since(began) > within {
			t.Errorf("took %v, want at most %v", time.Since(began), within)
		}
	})
}

func TestAMovingQueueOutlastsTheTimeLimit(t *testing.T) {
	t.Run("turns", func(t *testing.T) { storeAtOnce(t, 100, 0, 40*time.Second) }) // 200 requests take 38s
	t.Run("batches", func(t *testing.T) { storeAtOnce(t, 100, 400*time.Millisecond, 45*time.Second, coalescing()...) })
}
