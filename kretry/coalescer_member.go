package kretry

import (
	"context"
	"slices"
	"time"
)

// A member is one attempt's place in a lane. It is queued, or holds the lane, or
// has a seat in a batch, or has left.
type member struct {
	ctx    context.Context
	call   *call
	lane   *lane
	ticket int
	// orders holds at most one order, which is sent under mu.
	orders chan order

	// due is when the member wants a round. It joins an earlier one gladly.
	due       time.Time
	solo      bool // it needs a round to itself
	holdsLane bool
	seat      *seat
	left      bool
}

type orderKind int

const (
	orderAlone      orderKind = iota // make a plain attempt
	orderMutate                      // take a turn on tip
	orderReadFailed                  // the shared read failed
	orderWrite                       // the chain is sealed; follow its write
)

type order struct {
	kind orderKind
	seat *seat
	// tip is the end of the chain, which is unstored if it holds a member's change.
	tip      Object
	unstored bool
	read     reply
	write    *sharedWrite
}

// patienceCheck is how often a waiting member looks whether the lane is stuck.
const patienceCheck = mutatePatience / 4

// await returns the next order. If there is none, the member has left, because
// its context is done or its patience is at an end.
func (m *member) await() (o order, ok bool) {
	for len(m.orders) == 0 {
		next, stays := m.review()
		if !stays {
			return order{}, false
		}
		select {
		case o = <-m.orders:
			return o, true
		case <-m.ctx.Done():
		case <-time.After(next):
		}
	}
	return <-m.orders, true
}

// review starts a round if the member's backoff is over, and leaves if there is
// cause to. Otherwise it says when to look again.
func (m *member) review() (next time.Duration, stays bool) {
	l := m.lane
	l.mu.Lock()
	defer l.mu.Unlock()
	backoff := time.Until(m.due)
	if backoff <= 0 && l.idle && m.ctx.Err() == nil {
		l.nextRound()
	}
	next = patienceCheck
	if m.call.maxElapsed > 0 {
		next = min(next, m.call.maxElapsed-time.Since(m.call.started))
	}
	switch {
	case len(m.orders) > 0:
		return 0, true // it may say that the member's change is already on its way
	case m.ctx.Err() != nil:
	case backoff > 0:
		return min(backoff, patienceCheck), true
	case next > 0 && !l.stuck():
		return next, true
	}
	m.leaveLocked()
	return 0, false
}

func (m *member) leave() {
	m.lane.mu.Lock()
	defer m.lane.mu.Unlock()
	m.leaveLocked()
}

func (m *member) leaveLocked() {
	if m.left {
		return
	}
	m.left = true
	l := m.lane
	l.present--
	switch {
	case m.holdsLane:
		l.nextRound()
	case m.seat != nil:
		m.seat.vacate()
	default:
		if index, queued := l.position(m); queued {
			l.queue = slices.Delete(l.queue, index, index+1)
		}
		if l.idle {
			l.nextRound()
		}
	}
}

// goSolo gives up the member's seat for a round of its own, ahead of later arrivals.
func (m *member) goSolo() {
	m.lane.mu.Lock()
	defer m.lane.mu.Unlock()
	m.requeueLocked(true)
}

func (m *member) requeueLocked(solo bool) {
	m.solo = solo
	m.lane.enqueue(m)
	m.seat.vacate()
}
