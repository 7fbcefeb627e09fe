package kretry

import (
	"context"
	"math"
	"time"

	"github.com/cenkalti/backoff/v4"
)

func (c *call) startBackOff() error {
	if c.newBackOff == nil {
		return nil
	}
	if c.backOff = c.newBackOff(); c.backOff == nil {
		return errNoBackOff
	}
	// A struct literal has no clock, and once expired it says 0 for Stop, which
	// would spin.
	if exponential, ok := c.backOff.(*backoff.ExponentialBackOff); ok {
		if exponential == nil {
			return errNoBackOff
		}
		own := *exponential
		if own.Clock == nil {
			own.Clock = backoff.SystemClock
		}
		if own.Stop == 0 {
			own.Stop = backoff.Stop
		}
		c.backOff = &own
	}
	c.backOff.Reset()
	return nil
}

// backOffBefore waits for the next step, or says why there will be none.
func (c *call) backOffBefore(ctx context.Context, next step, out *outcome) *callError {
	reason := out.reason
	if out.lostRace(c.mayCreate()) {
		reason = ReasonConflict
	}
	delay, stopped := c.nextDelay(out.reply)
	if stopped || !c.limitsLeft(ctx).allow(next, delay) {
		return &callError{reason: reason, sentinel: ErrExhausted, cause: out.reply.err, retryable: true, delay: delay}
	}
	c.observeRetry(ctx, RetryEvent{Attempt: c.report.Attempts, Reason: reason, Err: out.reply.err, Delay: delay})
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return canceled(ctx, out.reply.err)
	}
	return nil
}

func (c *call) limitsLeft(ctx context.Context) limits {
	left := limits{lastAttempt: c.onLastAttempt(), noWait: c.noWait, timeLeft: math.MaxInt64}
	if deadline := c.deadline(); !deadline.IsZero() {
		left.timeLeft = time.Until(deadline)
	}
	if deadline, ok := ctx.Deadline(); ok {
		left.timeLeft = min(left.timeLeft, time.Until(deadline)-1) // at its deadline, a context is done
	}
	return left
}

func (c *call) onLastAttempt() bool { return c.maxAttempts > 0 && c.report.Attempts >= c.maxAttempts }

// deadline is when WithMaxElapsed runs out, or the zero time.
func (c *call) deadline() time.Time {
	if c.maxElapsed == 0 {
		return time.Time{}
	}
	return c.started.Add(c.maxElapsed)
}

// nextDelay is the longer of the backoff and the server's hint. If the caller's
// BackOff has stopped, it is the default's, for RetryAfter to suggest.
func (c *call) nextDelay(r reply) (delay time.Duration, stopped bool) {
	delay = defaultDelay(c.initialInterval, c.maxInterval, r.took, c.waits, r.jitter)
	c.waits++
	if c.backOff != nil {
		if own := c.backOff.NextBackOff(); own >= 0 {
			delay = own
		} else {
			stopped = true
		}
	}
	return max(delay, r.hint), stopped
}

// defaultDelay scales with the attempt's duration because that is the window in
// which writers collide, and it grows with the load on the server.
func defaultDelay(initial, limit, took time.Duration, earlierFailures int, jitter float64) time.Duration {
	interval := math.Ldexp(max(2*float64(took), float64(initial)), earlierFailures)
	const longest = math.MaxInt64 / 4 // keeps the conversion from overflowing
	return time.Duration(2 * jitter * min(interval, float64(limit), longest))
}
