package kretry

import (
	"context"
	"math"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// A budget is the attempts and the time that a call has spent, against its limits.
type budget struct {
	*settings
	attempts int
	// started is began, put off by the time spent in queues that move.
	began, started time.Time
	backOff        backoff.BackOff
	waits          int
	// lastFailure led to the latest backoff.
	lastFailure *failure
}

func (b *budget) start() error {
	b.started = b.began
	if b.newBackOff == nil {
		return nil
	}
	if b.backOff = b.newBackOff(); b.backOff == nil {
		return errNoBackOff
	}
	// A struct literal has no clock, and once expired it says 0 for Stop, which
	// would spin.
	if exponential, ok := b.backOff.(*backoff.ExponentialBackOff); ok {
		own := *exponential
		if own.Clock == nil {
			own.Clock = backoff.SystemClock
		}
		if own.Stop == 0 {
			own.Stop = backoff.Stop
		}
		b.backOff = &own
	}
	b.backOff.Reset()
	return nil
}

// backOffBefore waits for the next step, or says why there will be none.
func (c *call) backOffBefore(ctx context.Context, next step, f *failure) *failure {
	reason := f.reason
	if f.lostRace(c.mayCreate()) {
		reason = ReasonConflict
	}
	delay, stopped := c.budget.nextDelay(f)
	if stopped || !c.budget.allows(ctx, next, delay) {
		return &failure{err: callError{reason: reason, sentinel: ErrExhausted, cause: f.cause, retryable: true, delay: delay}}
	}
	c.observeRetry(ctx, RetryEvent{Attempt: c.budget.attempts, Reason: reason, Err: f.cause, Delay: delay})
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return canceled(ctx, f.cause)
	}
	return nil
}

// allows reports whether the call's limits and its context leave room for next, after delay.
func (b *budget) allows(ctx context.Context, next step, delay time.Duration) bool {
	if deadline := b.deadline(); !deadline.IsZero() && delay > time.Until(deadline) {
		return false
	}
	if deadline, ok := ctx.Deadline(); ok && delay >= time.Until(deadline) {
		return false // at its deadline, a context is done
	}
	return !b.noWait && (next == stepResend || next == stepRetry && !b.onLastAttempt())
}

func (b *budget) onLastAttempt() bool { return b.maxAttempts > 0 && b.attempts >= b.maxAttempts }

// deadline is when WithMaxElapsed runs out, or the zero time.
func (b *budget) deadline() time.Time { return b.limitFrom(b.started) }

func (b *budget) limitFrom(start time.Time) time.Time {
	if b.maxElapsed == 0 {
		return time.Time{}
	}
	return start.Add(b.maxElapsed)
}

// discountWait keeps a wait that ended in the call's turn from counting against WithMaxElapsed.
func (b *budget) discountWait(since time.Time) { b.started = b.started.Add(time.Since(since)) }

// nextDelay is the longer of the backoff and the server's hint. If the caller's
// BackOff has stopped, it is the default's, for RetryAfter to suggest.
func (b *budget) nextDelay(f *failure) (delay time.Duration, stopped bool) {
	delay = defaultDelay(b.initialInterval, b.maxInterval, f.took, b.waits, f.jitter)
	b.waits++
	b.lastFailure = f
	if b.backOff != nil {
		if own := b.backOff.NextBackOff(); own >= 0 {
			delay = own
		} else {
			stopped = true
		}
	}
	return max(delay, f.hint), stopped
}

// defaultDelay scales with the attempt's duration because that is the window in
// which writers collide, and it grows with the load on the server.
func defaultDelay(initial, limit, took time.Duration, earlierFailures int, jitter float64) time.Duration {
	interval := math.Ldexp(max(2*float64(took), float64(initial)), earlierFailures)
	const longest = math.MaxInt64 / 4 // keeps the conversion from overflowing
	return time.Duration(2 * jitter * min(interval, float64(limit), longest))
}
