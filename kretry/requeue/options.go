package requeue

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"
)

// An Option adjusts a [Pacer]. Later wins.
type Option func(*settings)

type settings struct {
	quietConflicts               int
	quietPeriod, quietDelay      time.Duration
	initialInterval, maxInterval time.Duration
	factor                       float64
	holdOff                      bool
	bucket                       *rate.Limiter
	expiry                       time.Duration
}

func (s *settings) validate() error {
	switch {
	case s.quietConflicts < 0 || s.quietConflicts > 0 && (s.quietPeriod <= 0 || s.quietDelay <= 0):
		return fmt.Errorf("WithQuietConflicts(%d, %v, %v): give a positive count, period and delay, or a count of 0", s.quietConflicts, s.quietPeriod, s.quietDelay)
	case s.initialInterval <= 0 || s.maxInterval < s.initialInterval:
		return fmt.Errorf("WithInterval(%v, %v): give a positive initial delay, and a limit that is no shorter", s.initialInterval, s.maxInterval)
	case !(s.factor >= 1): // NaN too
		return fmt.Errorf("WithFactor(%v): give a factor of at least 1", s.factor)
	case s.bucket == nil || neverRefills(s.bucket):
		return errors.New("WithBucket: give a rate.Limiter with a positive rate and burst")
	case s.expiry <= 0:
		return fmt.Errorf("WithExpiry(%v): give a positive duration", s.expiry)
	}
	return nil
}

// WithQuietConflicts turns up to n conflicts per object into a requeue after
// delay, with no error. The count starts again a period after the first of them,
// and not on success. More than n conflicts in a row are failures however far
// apart they are. The default is one a minute, after 1s. With n = 0, every
// conflict is a failure, and period and delay do not matter.
func WithQuietConflicts(n int, period, delay time.Duration) Option {
	return func(s *settings) { s.quietConflicts, s.quietPeriod, s.quietDelay = n, period, delay }
}

// WithInterval sets the delay after an object's first failure, and the most that
// it grows to. The defaults are 1s and 5m.
func WithInterval(initial, max time.Duration) Option { //nolint:revive // As in kretry.WithInterval.
	return func(s *settings) { s.initialInterval, s.maxInterval = initial, max }
}

// WithFactor sets what each further failure multiplies the delay by. The default
// is 2.
func WithFactor(factor float64) Option {
	return func(s *settings) { s.factor = factor }
}

// WithHoldOff refuses a reconcile that comes before a failure's delay has
// passed. By default it runs, so each watch event cuts the delay short, even one
// from the reconciler's own status write, and each early failure doubles the
// delay again.
//
// An edit or a deletion is put off too, unless its handler calls [Pacer.Forget].
func WithHoldOff() Option {
	return func(s *settings) { s.holdOff = true }
}

// WithBucket makes each reconcile cost a token from bucket, which Pacers and
// other code may share. An object that finds it empty reserves the next free
// token and is refused until that is due, so objects are served in order of
// arrival, whatever their priority in the queue. By default there is no bucket.
func WithBucket(bucket *rate.Limiter) Option {
	return func(s *settings) { s.bucket = bucket }
}

func neverRefills(bucket *rate.Limiter) bool {
	limit := bucket.Limit()
	return limit != rate.Inf && (limit <= 0 || bucket.Burst() < 1)
}

// WithExpiry forgets an object that has not come back d after it was due, and
// frees its memory within another d. The default is 10m. Time during which any
// reconcile runs does not count, so a key that waits for a worker is not
// forgotten.
func WithExpiry(d time.Duration) Option {
	return func(s *settings) { s.expiry = d }
}
