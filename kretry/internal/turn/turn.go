// Package turn lets the goroutines that want one key take turns, first come,
// first served.
//
// A turn is not a lock. A holder says how long its next step may take, and if it
// overruns, the next waiter goes on without it. So a holder that hangs, or that
// waits for a turn behind itself, delays the queue but never stops it.
//
// Each holder can leave a value for those behind it. A key that nobody wants
// holds no memory, and no goroutine runs on a queue's behalf.
package turn

import (
	"context"
	"slices"
	"sync"
	"time"
)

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
}

// A Turn is one goroutine's place in a queue. Its methods do nothing on a nil
// Turn, or on one that has passed to the next waiter.
type Turn[V any] struct {
	queue    *queue[V]
	patience time.Duration
	// granted receives the pause that the previous holder asked for.
	granted chan time.Duration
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
	q := &queue[V]{mu: &qs.mu, forget: func() {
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

// Wait is like [Queues.Try], but waits for the turn. It also returns the value
// that was last left in the queue. The turn is nil if ctx ends first, or if
// deadline is not zero and passes first.
func (qs *Queues[K, V]) Wait(ctx context.Context, key K, patience time.Duration, deadline time.Time) (*Turn[V], V) {
	qs.mu.Lock()
	if t := qs.try(key, patience); t != nil {
		defer qs.mu.Unlock()
		return t, t.queue.value
	}
	q := qs.queues[key]
	t := &Turn[V]{queue: q, patience: patience, granted: make(chan time.Duration, 1)}
	if q.waiters = append(q.waiters, t); len(q.waiters) == 1 {
		q.watchHolder()
	}
	qs.mu.Unlock()

	granted := t.await(ctx, deadline)

	qs.mu.Lock()
	defer qs.mu.Unlock()
	if !granted {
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

// After is [time.After] for a deadline. For the zero time it never fires.
func After(deadline time.Time) <-chan time.Time {
	if deadline.IsZero() {
		return nil
	}
	return time.After(time.Until(deadline))
}

func (t *Turn[V]) await(ctx context.Context, deadline time.Time) (granted bool) {
	select {
	case pause := <-t.granted:
		if pause == 0 {
			return true
		}
		select {
		case <-time.After(pause):
			return true
		case <-ctx.Done():
		}
	case <-ctx.Done():
	case <-After(deadline):
	}
	return false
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

// Done passes the turn on. The next waiter, if there is one, goes on after pause.
func (t *Turn[V]) Done(pause time.Duration) {
	t.whileHolding(func(q *queue[V]) { q.remove(t, pause) })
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
	switch {
	case q.holder != t:
		q.waiters = slices.DeleteFunc(q.waiters, func(other *Turn[V]) bool { return other == t })
	case len(q.waiters) == 0:
		q.holder = nil
		q.forget()
	default:
		q.holder, q.waiters[0], q.waiters = q.waiters[0], nil, q.waiters[1:]
		q.holder.due = time.Now().Add(pause + q.holder.patience)
		q.holder.granted <- pause
	}
	q.watchHolder()
}

func (q *queue[V]) watchHolder() {
	switch {
	case len(q.waiters) > 0 && q.overrun == nil:
		q.overrun = time.AfterFunc(time.Until(q.holder.due), q.passOverHolder)
	case len(q.waiters) > 0:
		q.overrun.Reset(time.Until(q.holder.due))
	case q.overrun != nil:
		q.overrun.Stop()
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
