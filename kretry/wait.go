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

// pause waits before the next try, or says why there will be none.
func (c *call) pause(ctx context.Context, s *setback) *callError {
	delay, err := c.schedule(ctx, s)
	if err != nil {
		return err
	}
	timer := time.NewTimer(delay)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return canceled(ctx, s.reply.err)
	}
	return nil
}

// schedule returns the wait before the next try, if the limits allow one.
func (c *call) schedule(ctx context.Context, s *setback) (time.Duration, *callError) {
	delay, stopped := c.nextDelay(s.reply)
	outOfAttempts := s.step == stepRetry && c.maxAttempts > 0 && c.report.Attempts >= c.maxAttempts
	if stopped || outOfAttempts || s.step == stepGiveUp || c.noWait || c.outOfTime(ctx, delay) {
		return 0, exhausted(s, delay)
	}
	c.observeRetry(ctx, RetryEvent{Attempt: c.report.Attempts, Reason: s.reason, Err: s.reply.err, Delay: delay})
	return delay, nil
}

func exhausted(s *setback, retryAfter time.Duration) *callError {
	return &callError{reason: s.reason, sentinel: ErrExhausted, cause: s.reply.err, retryable: true, delay: retryAfter}
}

func (c *call) outOfTime(ctx context.Context, delay time.Duration) bool {
	if deadline, ok := ctx.Deadline(); ok && delay >= time.Until(deadline) {
		return true
	}
	return c.maxElapsed > 0 && delay > c.maxElapsed-time.Since(c.started)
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
// which writers collide, and it grows with the crowd at the server.
func defaultDelay(initial, limit, took time.Duration, earlierFailures int, jitter float64) time.Duration {
	interval := math.Ldexp(max(2*float64(took), float64(initial)), earlierFailures)
	const longest = math.MaxInt64 / 4 // keeps the conversion from overflowing
	return time.Duration(2 * jitter * min(interval, float64(limit), longest))
}
