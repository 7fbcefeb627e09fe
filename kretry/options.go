package kretry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// An Option is policy, which any number of calls may share. Later wins: the generator's
// flags, a wrapper's New or a writer's constructor, [NewContext], the call's own options.
type Option interface {
	CallOption
	isPolicy()
}

type policyOption func(*settings)

func (o policyOption) apply(s *settings) { o(s) }
func (policyOption) isPolicy()           {}

// WithInterval sets the bounds of the default backoff, which are 10ms and 1s,
// and selects it in place of an earlier [WithBackOff].
//
// The interval is twice the time that the failed attempt took, but at least
// initial. It doubles for each earlier failure, up to max. The wait is uniform
// between zero and twice the interval.
func WithInterval(initial, max time.Duration) Option { //nolint:revive // max is the natural name, and the builtin is not needed here.
	return policyOption(func(s *settings) {
		if initial <= 0 || max < initial {
			s.refuse(fmt.Errorf("WithInterval(%v, %v) needs 0 < initial <= max", initial, max))
		}
		s.initialInterval, s.maxInterval, s.newBackOff = initial, max, nil
	})
}

// WithBackOff replaces the default backoff. A BackOff is stateful, so each call
// gets its own from newBackOff, and resets it. [backoff.Stop] ends the call with
// [ErrExhausted]. [WithMaxAttempts] and [WithMaxElapsed] still apply.
func WithBackOff(newBackOff func() backoff.BackOff) Option {
	return policyOption(func(s *settings) {
		if newBackOff == nil {
			s.refuse(errNoBackOff)
		}
		s.newBackOff = newBackOff
	})
}

// WithMaxAttempts ends a call with [ErrExhausted] after n attempts. An attempt
// is one read, mutate and write. The default, 0, is no limit.
func WithMaxAttempts(n int) Option {
	return policyOption(func(s *settings) {
		if n < 0 {
			s.refuse(fmt.Errorf("WithMaxAttempts(%d) is negative; use 0 for no limit", n))
		}
		s.maxAttempts = n
	})
}

// WithMaxElapsed ends a call with [ErrExhausted] if a retry would begin
// more than d after its start. Time in a queue that moves does not count, and a call
// stops waiting in one that has stood still for d. The default is
// 30s, and 0 is no limit. It never cuts a request short, since that leaves a write's
// outcome unknown: only the context does.
func WithMaxElapsed(d time.Duration) Option {
	return policyOption(func(s *settings) {
		if d < 0 {
			s.refuse(fmt.Errorf("WithMaxElapsed(%v) is negative; use 0 for no limit", d))
		}
		s.maxElapsed = d
	})
}

// NoWait makes a call return [ErrExhausted] where it would have slept, with the
// delay in [RetryAfter], so that a reconciler can requeue and free its worker.
// client-go sleeps on a Retry-After header by itself unless the client has
// [WrapTransport].
func NoWait() Option {
	return policyOption(func(s *settings) { s.noWait = true })
}

// WithoutTurns lets a call write at once. By default, goroutines that write one
// object through one client queue up, and each runs mutate again on the result of
// the one before, so that they do not conflict with each other.
func WithoutTurns() Option {
	return policyOption(func(s *settings) { s.withoutTurns = true })
}

// TrustCached ends a call with no request after a no-op, [ErrSkip] or an error from
// mutate, on an object that the call itself took from a cache. It suits a
// reconciler, which runs again when its cache changes. Generated writers imply it,
// and retryutil's functions take it. It never applies to [From]'s object, which the
// caller may have edited.
func TrustCached() Option {
	return policyOption(func(s *settings) { s.trustCached = true })
}

// WithPatch sends a patch even where the call would use the client's Update: on a fake or a
// mock, and through a decorator that overrides Update alone. A role that lacks the patch
// verb is then an error. A subresource with a type of its own, such as scale, ignores it.
func WithPatch() Option {
	return policyOption(func(s *settings) { s.method = alwaysPatch })
}

// WithPut sends the whole object through the client's Update. That erases the fields which
// the Go type lacks or a cache has stripped, and respells others, such as 4h as 4h0m0s.
func WithPut() Option {
	return policyOption(func(s *settings) { s.method = alwaysPut })
}

// A Decision is a classifier's opinion of a failed request.
type Decision int

const (
	// DecisionNone leaves the failure to the next classifier, or to the library.
	DecisionNone Decision = iota
	// DecisionRetry tries again for as long as the call's limits allow, without the cap
	// of three that transient failures and resends have otherwise.
	DecisionRetry
	// DecisionStop returns the failure at once.
	DecisionStop
)

// WithClassifier has classify asked first about each failed request that could
// end the call or cost it an attempt. It never sees an error from mutate, nor the
// refusal of a write from a held or cached object or for a whole batch, nor a conflict
// after a wait for a turn, which are checked again in any case. Classifiers add up, and the latest is asked first.
//
// A classifier cannot undo the promise. For a write that may have been stored,
// DecisionRetry resends it rather than running mutate again, and DecisionStop
// returns [ErrOutcomeUnknown].
func WithClassifier(classify func(err error) Decision) Option {
	return policyOption(func(s *settings) {
		if classify == nil {
			s.refuse(errors.New("WithClassifier needs a function"))
		}
		s.classifiers = append(s.classifiers, classify)
	})
}

// WithObserver reports the progress of calls to o. Observers add up, so give
// each in one place only.
func WithObserver(o Observer) Option {
	return policyOption(func(s *settings) { s.observers = append(s.observers, o) })
}

// WithCoalescer lets concurrent calls to one object share a write through c.
// Nil turns an earlier WithCoalescer off.
func WithCoalescer(c *Coalescer) Option {
	return policyOption(func(s *settings) { s.coalescer = c })
}

type contextOptionsKey struct{}

// NewContext returns a context whose calls use opts, after any options that ctx
// already carries.
func NewContext(ctx context.Context, opts ...Option) context.Context {
	return context.WithValue(ctx, contextOptionsKey{}, slices.Concat(contextOptions(ctx), opts))
}

func contextOptions(ctx context.Context) []Option {
	opts, _ := ctx.Value(contextOptionsKey{}).([]Option)
	return opts
}
