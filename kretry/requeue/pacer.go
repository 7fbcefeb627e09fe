package requeue

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/klog/v2"

	"github.com/retry-gen/retry-gen/kretry"
)

// A Pacer keeps the delays of one controller's objects, by their keys in its
// queue. Make one with [New]. It is safe for concurrent use and needs no
// closing: it has no goroutine, and no timer once its objects have expired.
type Pacer[K comparable] struct {
	settings

	mu   sync.Mutex
	idle idleClock
	// records is nil unless a sweep is scheduled.
	records map[K]record
}

// New returns a Pacer, or an error that names the option which cannot work.
func New[K comparable](opts ...Option) (*Pacer[K], error) {
	p := &Pacer[K]{settings: settings{
		quietConflicts: 1, quietPeriod: time.Minute, quietDelay: time.Second,
		initialInterval: time.Second, maxInterval: 5 * time.Minute, factor: 2,
		bucket: rate.NewLimiter(rate.Inf, 0), expiry: 10 * time.Minute,
	}}
	for _, opt := range opts {
		if opt == nil {
			return nil, errors.New("requeue: an option is nil; leave it out")
		}
		opt(&p.settings)
	}
	if err := p.validate(); err != nil {
		return nil, fmt.Errorf("requeue: %w", err)
	}
	return p, nil
}

// logLevel is Kubernetes' level for debugging.
const logLevel = 4

var errPanicked = errors.New("the reconcile panicked")

// Do runs reconcile, unless it is too early for key. It never waits.
//
// If after is positive, add key to the queue again after that long. err is
// reconcile's error if that is worth reporting, and then after is positive. Both
// are zero after a success. A panic counts as a failure, and is not recovered.
func (p *Pacer[K]) Do(ctx context.Context, key K, reconcile func(context.Context, K) error) (after time.Duration, err error) {
	logger := klog.FromContext(ctx).V(logLevel)
	if wait := p.start(key); wait > 0 {
		logger.Info("Putting off a reconcile", "key", key, "delay", wait)
		return wait, nil
	}
	failure := errPanicked
	defer func() {
		var quiet bool
		if after, quiet = p.finish(key, failure); quiet {
			logger.Info("Requeueing after a conflict", "key", key, "delay", after, "cause", failure)
			err = nil
		}
	}()
	failure = reconcile(ctx, key)
	return 0, failure
}

// Remaining returns what is left of the delay after key's last failure, or 0.
func (p *Pacer[K]) Remaining(key K) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(time.Until(p.records[key].retryAt), 0)
}

// Forget drops key's failures and conflicts, so that an object which was edited or
// deleted starts afresh. It keeps its place in the bucket's queue. Memory is freed
// without it.
func (p *Pacer[K]) Forget(key K) {
	p.update(key, func(r *record, now time.Time) time.Duration {
		*r = record{tokenAt: r.tokenAt}
		return max(r.tokenAt.Sub(now), 0)
	})
}

// start returns how long key must wait. If that is 0, the reconcile counts as
// running until finish is called.
func (p *Pacer[K]) start(key K) time.Duration {
	return p.update(key, func(r *record, now time.Time) time.Duration {
		if p.holdOff && now.Before(r.retryAt) {
			return r.retryAt.Sub(now)
		}
		if wait := p.takeToken(r, now); wait > 0 {
			return wait
		}
		p.idle.running++
		return 0
	})
}

// takeToken spends the object's token, or returns how long it is until that is
// due. An object reserves one token however often it asks.
func (s *settings) takeToken(r *record, now time.Time) time.Duration {
	if r.tokenAt.IsZero() {
		if neverRefills(s.bucket) { // Its owner has paused it since New.
			return s.initialInterval
		}
		r.tokenAt = now.Add(s.bucket.ReserveN(now, 1).DelayFrom(now))
	}
	if now.Before(r.tokenAt) {
		return r.tokenAt.Sub(now)
	}
	r.tokenAt = time.Time{}
	return 0
}

// finish records how a reconcile ended.
func (p *Pacer[K]) finish(key K, err error) (after time.Duration, quiet bool) {
	hint, _ := kretry.RetryAfter(err)
	conflict := kretry.ReasonFor(err) == kretry.ReasonConflict
	after = p.update(key, func(r *record, now time.Time) time.Duration {
		p.idle.running--
		if !conflict {
			r.conflictsInARow = 0
		} else if quiet = p.countConflict(r, now); quiet {
			return max(p.quietDelay, hint)
		}
		if err == nil {
			r.interval, r.retryAt = 0, time.Time{}
			return 0
		}
		r.interval = p.grow(r.interval)
		delay := max(r.interval, hint)
		r.retryAt = now.Add(delay)
		return delay
	})
	return after, quiet
}

// countConflict reports whether a conflict is quiet. The limit holds both for a
// period and in a row: behind a long queue, each conflict opens a new period.
func (s *settings) countConflict(r *record, now time.Time) (quiet bool) {
	r.conflictsInARow++
	if !now.Before(r.quietEnds) {
		r.quietUsed = 0
	}
	if r.conflictsInARow > s.quietConflicts || r.quietUsed >= s.quietConflicts {
		return false
	}
	if r.quietUsed++; r.quietUsed == 1 {
		r.quietEnds = now.Add(s.quietPeriod)
	}
	return true
}

func (s *settings) grow(interval time.Duration) time.Duration {
	if interval == 0 {
		return s.initialInterval
	}
	if next := float64(interval) * s.factor; next < float64(s.maxInterval) {
		return time.Duration(next)
	}
	return s.maxInterval
}
