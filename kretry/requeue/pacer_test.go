package requeue_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/retry-gen/retry-gen/kretry/requeue"
)

const second = time.Second

var (
	errConflict = apierrors.NewConflict(schema.GroupResource{Resource: "widgets"}, "a", errors.New("modified"))
	errBroken   = errors.New("broken")
)

func newPacer[K comparable](t *testing.T, opts ...requeue.Option) *requeue.Pacer[K] {
	t.Helper()
	pacer, err := requeue.New[K](opts...)
	if err != nil {
		t.Fatal(err)
	}
	return pacer
}

func returning[K comparable](err error) func(context.Context, K) error {
	return func(context.Context, K) error { return err }
}

type ending string

const (
	succeeded ending = "succeeded"
	quiet     ending = "quiet"
	reported  ending = "reported"
	refused   ending = "refused"
)

// step is one reconcile, a while after the last.
type step struct {
	sleep time.Duration
	key   string
	err   error
	want  ending
	after time.Duration
}

func play(t *testing.T, pacer *requeue.Pacer[string], steps ...step) {
	t.Helper()
	for i, s := range steps {
		time.Sleep(s.sleep)
		got, began := refused, time.Now()
		after, err := pacer.Do(t.Context(), s.key, func(context.Context, string) error {
			if got = quiet; s.err == nil {
				got = succeeded
			}
			return s.err
		})
		if err != nil {
			got = reported
		}
		if got != s.want || after != s.after || err != nil && err.Error() != s.err.Error() || time.Since(began) != 0 {
			t.Fatalf("step %d: %s, after %v, error %v, took %v; want %s, after %v", i, got, after, err, time.Since(began), s.want, s.after)
		}
	}
}

func TestDelays(t *testing.T) {
	throttled := fmt.Errorf("calling out: %w", apierrors.NewTooManyRequests("slow down", 600))
	for name, tc := range map[string]struct {
		opts  []requeue.Option
		steps []step
	}{
		"failures double per object until a success": {nil, []step{
			{0, "a", errBroken, reported, second},
			{second, "a", errBroken, reported, 2 * second},
			{0, "b", errBroken, reported, second},
			{0, "a", errBroken, reported, 4 * second},
			{0, "a", nil, succeeded, 0},
			{0, "a", errBroken, reported, second},
		}},
		"the default limit": {[]requeue.Option{requeue.WithFactor(math.Inf(1))}, []step{
			{0, "a", errBroken, reported, second},
			{0, "a", errBroken, reported, 5 * time.Minute},
		}},
		"own interval and factor": {[]requeue.Option{requeue.WithInterval(2*second, 10*second), requeue.WithFactor(3)}, []step{
			{0, "a", errBroken, reported, 2 * second},
			{0, "a", errBroken, reported, 6 * second},
			{0, "a", errBroken, reported, 10 * second},
			{0, "a", errBroken, reported, 10 * second},
		}},
		"no overflow": {[]requeue.Option{requeue.WithInterval(1<<62, math.MaxInt64)}, []step{
			{0, "a", errBroken, reported, 1 << 62},
			{0, "a", errBroken, reported, math.MaxInt64},
			{0, "a", errBroken, reported, math.MaxInt64},
		}},
		"one quiet conflict a minute, success or not": {nil, []step{
			{0, "a", errConflict, quiet, second},
			{0, "b", errConflict, quiet, second},
			{second, "a", nil, succeeded, 0},
			{58 * second, "a", errConflict, reported, second},
			{0, "a", errConflict, reported, 2 * second},
			{0, "a", errBroken, reported, 4 * second},
			{second, "a", errConflict, quiet, second},
			{0, "a", errBroken, reported, 8 * second},
		}},
		"conflicts in a row are reported, however far apart": {[]requeue.Option{requeue.WithQuietConflicts(2, time.Minute, second)}, []step{
			{0, "a", errConflict, quiet, second},
			{5 * time.Minute, "a", errConflict, quiet, second},
			{5 * time.Minute, "a", errConflict, reported, second},
			{5 * time.Minute, "a", errConflict, reported, 2 * second},
			{0, "a", nil, succeeded, 0},
			{0, "a", errConflict, quiet, second},
		}},
		"own quiet conflicts": {[]requeue.Option{requeue.WithQuietConflicts(2, 10*second, 3*second)}, []step{
			{0, "a", errConflict, quiet, 3 * second},
			{9 * second, "a", errConflict, quiet, 3 * second},
			{0, "a", errConflict, reported, second},
			{0, "a", nil, succeeded, 0},
			{second, "a", errConflict, quiet, 3 * second},
		}},
		"no quiet conflicts": {[]requeue.Option{requeue.WithQuietConflicts(0, 0, 0)}, []step{
			{0, "a", errConflict, reported, second},
		}},
		"RetryAfter beats the limit, and does not raise the backoff": {nil, []step{
			{0, "a", throttled, reported, 600 * second},
			{600 * second, "a", errBroken, reported, 2 * second},
		}},
		"hold-off": {[]requeue.Option{requeue.WithHoldOff()}, []step{
			{0, "a", errBroken, reported, second},
			{second / 4, "a", nil, refused, 3 * second / 4},
			{0, "b", nil, succeeded, 0},
			{3 * second / 4, "a", errBroken, reported, 2 * second},
			{2 * second, "a", errConflict, quiet, second},
			{0, "a", throttled, reported, 600 * second},
			{599 * second, "a", nil, refused, second},
		}},
		"expiry counts from when the object was due": {[]requeue.Option{requeue.WithInterval(time.Hour, 9*time.Hour), requeue.WithExpiry(time.Minute)}, []step{
			{0, "a", errBroken, reported, time.Hour},
			{time.Hour + 59*second, "a", errBroken, reported, 2 * time.Hour},
			{2*time.Hour + time.Minute, "a", errBroken, reported, time.Hour},
		}},
		"expiry does not renew the quiet conflicts": {[]requeue.Option{requeue.WithExpiry(second)}, []step{
			{0, "a", errConflict, quiet, second},
			{30 * second, "a", errConflict, reported, second},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { play(t, newPacer[string](t, tc.opts...), tc.steps...) })
		})
	}
}

func TestBucketServesInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bucket := rate.NewLimiter(1, 1)
		pacer := newPacer[string](t, requeue.WithBucket(bucket))
		play(t, pacer,
			step{0, "a", nil, succeeded, 0},
			step{0, "b", nil, refused, second},
			step{0, "c", nil, refused, 2 * second},
			step{second / 2, "b", nil, refused, second / 2}, // keeps its place, and takes no second token
			step{second / 2, "a", nil, refused, 2 * second},
			step{0, "b", errBroken, reported, second},
			step{second, "c", nil, succeeded, 0},
			step{0, "b", nil, refused, 2 * second},
			step{2 * second, "b", errBroken, reported, 2 * second}, // a refusal is neither failure nor success
		)
		play(t, newPacer[string](t, requeue.WithBucket(bucket)), step{0, "shared", nil, refused, second})

		bucket.SetLimit(0)
		play(t, pacer, step{0, "paused", nil, refused, second})
		bucket.SetLimit(rate.Inf)
		play(t, pacer, step{0, "paused", nil, succeeded, 0})
	})
}

func TestRemainingAndForget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pacer := newPacer[string](t, requeue.WithHoldOff())
		play(t, pacer, step{0, "a", errBroken, reported, second})
		time.Sleep(second / 4)
		if a, b := pacer.Remaining("a"), pacer.Remaining("b"); a != 3*second/4 || b != 0 {
			t.Errorf("remaining: %v and %v, want 750ms and 0", a, b)
		}
		pacer.Forget("a")
		play(t, pacer, step{0, "a", errBroken, reported, second})
	})
}

func TestPanicIsAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pacer := newPacer[string](t)
		defer func() {
			if got := recover(); got != "oops" {
				t.Errorf("recovered %v", got)
			}
			play(t, pacer, step{0, "a", errBroken, reported, 2 * second})
		}()
		_, _ = pacer.Do(t.Context(), "a", func(context.Context, string) error { panic("oops") })
	})
}

func TestConcurrentUseCountsExactly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const workers, keys, allowed = 16, 100, 5
		// The short expiry makes sweeps run among the workers.
		pacer := newPacer[int](t, requeue.WithQuietConflicts(allowed, time.Hour, second), requeue.WithExpiry(second))
		var group sync.WaitGroup
		quietKeys := make(chan int, workers*keys)
		for range workers {
			group.Go(func() {
				for key := range keys {
					if _, err := pacer.Do(t.Context(), key, returning[int](errConflict)); err == nil {
						quietKeys <- key
					}
					pacer.Remaining(key)
					pacer.Forget(-1)
					time.Sleep(second)
				}
			})
		}
		group.Wait()
		if len(quietKeys) != keys*allowed {
			t.Errorf("%d quiet conflicts, want %d", len(quietKeys), keys*allowed)
		}
	})
}

func TestInvalidOptions(t *testing.T) {
	for _, tc := range []struct {
		opt  requeue.Option
		want string
	}{
		{nil, "an option is nil"},
		{requeue.WithQuietConflicts(-1, second, second), "WithQuietConflicts(-1, 1s, 1s): give"},
		{requeue.WithQuietConflicts(1, 0, second), "WithQuietConflicts(1, 0s, 1s): give"},
		{requeue.WithQuietConflicts(1, second, 0), "WithQuietConflicts(1, 1s, 0s): give"},
		{requeue.WithInterval(0, second), "WithInterval(0s, 1s): give"},
		{requeue.WithInterval(2*second, second), "WithInterval(2s, 1s): give"},
		{requeue.WithFactor(0.5), "WithFactor(0.5): give"},
		{requeue.WithFactor(math.NaN()), "WithFactor(NaN): give"},
		{requeue.WithBucket(nil), "WithBucket: give"},
		{requeue.WithBucket(rate.NewLimiter(1, 0)), "WithBucket: give"},
		{requeue.WithBucket(rate.NewLimiter(0, 1)), "WithBucket: give"},
		{requeue.WithExpiry(0), "WithExpiry(0s): give"},
	} {
		if _, err := requeue.New[string](tc.opt); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("got %v, want %q", err, tc.want)
		}
	}
}

func TestForgetKeepsAReservedToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pacer := newPacer[string](t, requeue.WithBucket(rate.NewLimiter(1, 1)))
		play(t, pacer, step{0, "first", nil, succeeded, 0})
		for range 3 {
			if after, err := pacer.Do(t.Context(), "a", returning[string](nil)); after != second || err != nil {
				t.Errorf("got %v, %v; want to keep the place that is 1s away", after, err)
			}
			pacer.Forget("a")
		}
	})
}
