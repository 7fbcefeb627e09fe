package kretry_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v4"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/retry-gen/retry-gen/kretry"
)

func every(interval time.Duration) kretry.Option {
	return kretry.WithBackOff(func() backoff.BackOff { return backoff.NewConstantBackOff(interval) })
}

func TestLimits(t *testing.T) {
	const second = time.Second
	throttled := apierrors.NewTooManyRequests("injected", 5)
	for title, tc := range map[string]struct {
		failure          error
		opts             []kretry.CallOption
		timeout          time.Duration
		attempts         int
		took, retryAfter time.Duration
	}{
		"30s by default":             {errConflict, []kretry.CallOption{every(4 * second)}, 0, 8, 28 * second, 4 * second},
		"elapsed":                    {errConflict, []kretry.CallOption{every(second), kretry.WithMaxElapsed(2500 * time.Millisecond)}, 0, 3, 2 * second, second},
		"attempts, no time limit":    {errConflict, []kretry.CallOption{every(time.Hour), kretry.WithMaxElapsed(0), kretry.WithMaxAttempts(3)}, 0, 3, 2 * time.Hour, time.Hour},
		"the deadline":               {errConflict, []kretry.CallOption{every(2 * second)}, 5 * second, 3, 4 * second, 2 * second},
		"no waiting":                 {errConflict, []kretry.CallOption{every(second), kretry.NoWait()}, 0, 1, 0, second},
		"the server's hint wins":     {throttled, []kretry.CallOption{every(second), kretry.WithMaxAttempts(2)}, 0, 2, 5 * second, 5 * second},
		"a longer backoff wins":      {throttled, []kretry.CallOption{every(9 * second), kretry.WithMaxAttempts(2)}, 0, 2, 9 * second, 9 * second},
		"a hint beyond the limit":    {apierrors.NewTooManyRequests("", 3600), nil, 0, 1, 0, time.Hour},
		"three retries if not sent":  {errNotSent, []kretry.CallOption{every(second)}, 0, 4, 3 * second, second},
		"resends are not attempts":   {errInternal, []kretry.CallOption{every(second), kretry.WithMaxAttempts(1), kretry.Idempotent()}, 0, 1, 3 * second, second},
		"no waiting even for resend": {errInternal, []kretry.CallOption{every(second), kretry.NoWait(), kretry.Idempotent()}, 0, 1, 0, second},
	} {
		t.Run(title, func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				ctx := t.Context()
				if tc.timeout > 0 {
					var cancel context.CancelFunc
					ctx, cancel = context.WithTimeout(ctx, tc.timeout)
					defer cancel()
				}
				f.writes.always = fail(tc.failure)
				var report kretry.Report
				began := time.Now()
				obj, err := kretry.Update(ctx, f, name, add("a"), append(tc.opts, kretry.WithReport(&report))...)
				if obj != nil || !errors.Is(err, kretry.ErrExhausted) || !errors.Is(err, tc.failure) {
					t.Errorf("got %v, %v", obj, err)
				}
				if retryAfter, _ := kretry.RetryAfter(err); report.Attempts != tc.attempts || time.Since(began) != tc.took || retryAfter != tc.retryAfter {
					t.Errorf("%d attempts in %v, then RetryAfter %v; want %d, %v, %v", report.Attempts, time.Since(began), retryAfter, tc.attempts, tc.took, tc.retryAfter)
				}
			})
		})
	}
}

func TestDefaultBackoffFollowsTheAttemptsDuration(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.writes.always = after(func() { time.Sleep(100 * time.Millisecond) }, fail(errConflict))
		var sums [4]time.Duration
		observer := kretry.Observer{Retry: func(_ context.Context, _ kretry.Call, e kretry.RetryEvent) { sums[e.Attempt-1] += e.Delay }}
		const calls = 400
		for range calls {
			_, err := f.update(add("a"), kretry.WithMaxAttempts(5), kretry.WithObserver(observer))
			wantReason(t, err, kretry.ReasonConflict)
		}
		// The margin is seven standard deviations of the mean.
		for i, want := range []time.Duration{200, 400, 800, 1000} {
			if mean, want := sums[i]/calls, want*time.Millisecond; (mean - want).Abs() > want/5 {
				t.Errorf("wait %d averages %v, want %v", i+1, mean, want)
			}
		}
	})
}

func TestAnExpiredStructLiteralStopsRatherThanSpins(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.writes.always = fail(errConflict)
		var report kretry.Report
		_, err := f.update(add("a"), kretry.WithReport(&report), kretry.WithMaxAttempts(100), kretry.WithBackOff(func() backoff.BackOff {
			return &backoff.ExponentialBackOff{InitialInterval: time.Second, Multiplier: 1, MaxInterval: time.Second, MaxElapsedTime: 2500 * time.Millisecond}
		}))
		if !errors.Is(err, kretry.ErrExhausted) || report.Attempts != 3 {
			t.Errorf("got %v", err)
		}
	})
}

func TestADoneContextIsNeverSuccess(t *testing.T) {
	errCause := errors.New("shutting down")
	for title, tc := range map[string]struct {
		arrange  func(f *fixture, cancel func()) func(*appsv1.Deployment) error
		requests string
	}{
		"before the call": {func(_ *fixture, cancel func()) func(*appsv1.Deployment) error {
			cancel()
			return add("a")
		}, ""},
		"during a read that ignores it": {func(f *fixture, cancel func()) func(*appsv1.Deployment) error {
			f.reads.always = after(cancel, pass)
			return returning(errFromMutate)
		}, "get"},
		"during a mutate that changes nothing": {func(_ *fixture, cancel func()) func(*appsv1.Deployment) error {
			return func(*appsv1.Deployment) error { cancel(); return nil }
		}, "get"},
		"during a wait": {func(f *fixture, cancel func()) func(*appsv1.Deployment) error {
			f.writes.always = fail(errConflict)
			time.AfterFunc(time.Second, cancel)
			return add("a")
		}, "get put"},
	} {
		t.Run(title, func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				ctx, cancel := context.WithCancelCause(t.Context())
				defer cancel(nil)
				began := time.Now()
				_, err := kretry.Update(ctx, f, name, tc.arrange(f, func() { cancel(errCause) }), every(10*time.Second))
				if !errors.Is(err, context.Canceled) || !errors.Is(err, errCause) || apierrors.IsConflict(err) || time.Since(began) > time.Second {
					t.Errorf("got %v after %v", err, time.Since(began))
				}
				wantReason(t, err, kretry.ReasonCanceled)
				f.wantRequests(tc.requests)
			})
		})
	}
}

func TestAStoredWriteSucceedsThoughTheContextEnds(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		f.writes.always = after(cancel, pass)
		_, err := kretry.Update(ctx, f, name, add("a"))
		f.must(err)
		f.wantStored("a")
	})
}
