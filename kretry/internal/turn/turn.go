// Package turn lets the goroutines that want one key take turns, first come,
// first served.
//
// The exception is a waiter whose context would end during its turn. Under overload
// the oldest waiter is always such a one, so the one with the most time left goes first.
//
// A turn is not a lock. A holder says how long its next step may take, and if it
// overruns, the next waiter goes on without it. So a holder that hangs, or that
// waits for a turn behind itself, delays the queue but never stops it.
//
// Each holder can leave a value for those behind it. A key that nobody wants
// holds no memory, and no goroutine runs on a queue's behalf.
package turn

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"
)

// Under overload, a queue works this many times as long as it pauses.
const workPerPause = 20

// Queues has a queue for each key that is in use. The zero value is ready to use.
type Queues[K comparable, V any] struct {
	mu     sync.Mutex
	queues map[K]*queue[V]
}

type queue[V any] struct {
	mu      *sync.Mutex
	forget  func()
	holder  *Turn[V]
	waiters []*Turn[V]
	value   V
	// overrun is armed only while there are waiters.
	overrun *time.Timer
	// turnLength is the longest of the recent turns.
	turnLength time.Duration
	// movedAt is the start of the current turn.
	movedAt, pausedAt time.Time
}

// A Turn is one goroutine's place in a queue. Its methods do nothing on a nil
// Turn, or on one that has passed to the next waiter.
type Turn[V any] struct {
	queue    *queue[V]
	patience time.Duration
	// granted is closed when the waiter may go on.
	granted chan struct{}
	// ctx is the waiter's, or nil. expires is its deadline, a guess at its end, or zero.
	ctx            context.Context
	began, expires time.Time
	// due is when the holder's current step should have ended.
	due time.Time
}

// Try returns the turn for key if nobody holds it, and otherwise nil. The
// holder's first step may take as long as patience.
func (qs *Queues[K, V]) Try(key K, patience time.Duration) *Turn[V] {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	return qs.try(key, patience)
}

func (qs *Queues[K, V]) try(key K, patience time.Duration) *Turn[V] {
	if qs.queues[key] != nil {
		return nil
	}
	q := &queue[V]{mu: &qs.mu, movedAt: time.Now(), forget: func() {
		if delete(qs.queues, key); len(qs.queues) == 0 {
			qs.queues = nil // a map keeps its buckets
		}
	}}
	q.holder = &Turn[V]{queue: q, due: time.Now().Add(patience)}
	if qs.queues == nil {
		qs.queues = map[K]*queue[V]{}
	}
	qs.queues[key] = q
	return q.holder
}

// Wait is like [Queues.Try], but waits for the turn, for work that began at that time. It also
// returns the value that was last left in the queue. The turn is nil if ctx ends first, or if
// deadline is not zero and passes first. Whenever the turn changes hands, the deadline
// is put off to leave as much time as at first, since a queue that moves is no failure.
func (qs *Queues[K, V]) Wait(ctx context.Context, key K, patience time.Duration, began, deadline time.Time) (*Turn[V], V) {
	qs.mu.Lock()
	if t := qs.try(key, patience); t != nil {
		defer qs.mu.Unlock()
		return t, t.queue.value
	}
	q := qs.queues[key]
	t := &Turn[V]{queue: q, patience: patience, granted: make(chan struct{}), ctx: ctx, began: began}
	t.expires, _ = ctx.Deadline()
	if q.waiters = append(q.waiters, t); len(q.waiters) == 1 {
		q.watchHolder()
	}
	qs.mu.Unlock()

	granted := t.await(ctx, deadline)

	qs.mu.Lock()
	defer qs.mu.Unlock()
	if q.holder != t && !granted { // A turn that came as the wait ended is for the caller to pass on.
		q.remove(t, 0)
		t = nil
	}
	return t, q.value
}

// Len returns the number of keys that are in use.
func (qs *Queues[K, V]) Len() int {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	return len(qs.queues)
}

func (t *Turn[V]) await(ctx context.Context, deadline time.Time) (granted bool) {
	for limit := time.Until(deadline); ; {
		var passed <-chan time.Time
		if !deadline.IsZero() {
			passed = time.After(time.Until(deadline))
		}
		select {
		case <-t.granted:
			return true
		case <-ctx.Done():
			return false
		case <-passed:
			t.queue.mu.Lock()
			deadline = t.queue.movedAt.Add(limit)
			t.queue.mu.Unlock()
			if !deadline.After(time.Now()) {
				return false
			}
		}
	}
}

// TimeLeft returns how long the context that waited for the turn is expected to last.
func (t *Turn[V]) TimeLeft() time.Duration {
	if left := time.Until(t.expires); left > 0 {
		return left
	}
	return math.MaxInt64
}

// Expect says that the holder has made progress, and that its next step may take
// as long as patience.
func (t *Turn[V]) Expect(patience time.Duration) {
	t.whileHolding(func(q *queue[V]) {
		t.due = time.Now().Add(patience)
		q.watchHolder()
	})
}

// Contended reports whether anybody waits behind the holder.
func (t *Turn[V]) Contended() (contended bool) {
	t.whileHolding(func(q *queue[V]) { contended = len(q.waiters) > 0 })
	return contended
}

// SetValue replaces the value that later waiters get.
func (t *Turn[V]) SetValue(value V) {
	t.whileHolding(func(q *queue[V]) { q.value = value })
}

// Detach is for a turn that outlives the context that waited for it.
func (t *Turn[V]) Detach() {
	t.whileHolding(func(*queue[V]) { t.ctx = nil })
}

// Done passes the turn on. The next waiter, if there is one, goes on after pause.
// Most pauses are left out while waiters are running out of time.
func (t *Turn[V]) Done(pause time.Duration) {
	t.whileHolding(func(q *queue[V]) { q.remove(t, pause) })
}

// HandOver is Done, unless nobody waits. Asking Contended first would not do, since the waiter may then leave.
func (t *Turn[V]) HandOver() (passed bool) {
	t.whileHolding(func(q *queue[V]) {
		if passed = len(q.waiters) > 0; passed {
			q.remove(t, 0)
		}
	})
	return passed
}

func (t *Turn[V]) whileHolding(do func(*queue[V])) {
	if t == nil {
		return
	}
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	if t.queue.holder == t {
		do(t.queue)
	}
}

// remove takes t out of the queue, wherever it is.
func (q *queue[V]) remove(t *Turn[V], pause time.Duration) {
	if t.ctx != nil && errors.Is(t.ctx.Err(), context.Canceled) {
		// Callers that have no deadline, as when an HTTP client hangs up, tend to be equally patient.
		lasted := time.Since(t.began)
		for _, w := range q.waiters {
			w.expires = cmp.Or(w.expires, w.began.Add(lasted))
		}
	}
	switch {
	case q.holder != t:
		q.waiters = slices.DeleteFunc(q.waiters, func(other *Turn[V]) bool { return other == t })
	case len(q.waiters) == 0:
		q.holder = nil
		q.forget()
	default:
		q.handOver(pause)
	}
	q.watchHolder()
}

func (q *queue[V]) handOver(pause time.Duration) {
	now := time.Now()
	q.turnLength = max(now.Sub(q.movedAt), q.turnLength*3/4)
	next := q.nextWaiter(pause + 2*q.turnLength)
	if next > 0 && now.Sub(q.pausedAt) < workPerPause*pause {
		pause = 0
	}
	t := q.waiters[next]
	q.holder, q.waiters = t, slices.Delete(q.waiters, next, next+1)
	q.movedAt, t.due = now.Add(pause), now.Add(pause+t.patience+2*q.turnLength) // a slow queue is not stuck
	if pause == 0 {
		close(t.granted)
		return
	}
	q.pausedAt = now
	time.AfterFunc(pause, func() { close(t.granted) })
}

// nextWaiter returns 0 if the first waiter has the time that it needs, and otherwise
// the index of the one that has the most.
func (q *queue[V]) nextWaiter(needed time.Duration) int {
	if q.waiters[0].TimeLeft() > needed {
		return 0
	}
	return slices.Index(q.waiters, slices.MaxFunc(q.waiters, func(a, b *Turn[V]) int { return cmp.Compare(a.TimeLeft(), b.TimeLeft()) }))
}

func (q *queue[V]) watchHolder() {
	if q.overrun != nil {
		q.overrun.Stop()
	}
	if len(q.waiters) > 0 {
		q.overrun = time.AfterFunc(time.Until(q.holder.due), q.passOverHolder)
	}
}

func (q *queue[V]) passOverHolder() {
	q.mu.Lock()
	defer q.mu.Unlock()
	// The queue may have moved since the timer fired.
	if len(q.waiters) > 0 && !time.Now().Before(q.holder.due) {
		q.remove(q.holder, 0)
	}
}
