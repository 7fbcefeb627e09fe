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
	select {
	case o = <-m.orders:
		return o, true
	default:
	}
	timer := time.NewTimer(m.nextCheck())
	defer timer.Stop()
	for {
		select {
		case o = <-m.orders:
			return o, true
		case <-m.ctx.Done():
		case <-timer.C:
		}
		if m.giveUp() {
			return order{}, false
		}
		timer.Reset(m.nextCheck())
	}
}

func (m *member) nextCheck() time.Duration {
	if m.call.maxElapsed == 0 {
		return patienceCheck
	}
	return min(patienceCheck, m.call.maxElapsed-time.Since(m.call.started))
}

// giveUp leaves if there is cause to. An order that has come must be obeyed
// first: it may say that the member's change is already on its way.
func (m *member) giveUp() bool {
	m.lane.mu.Lock()
	defer m.lane.mu.Unlock()
	if len(m.orders) > 0 || m.ctx.Err() == nil && m.nextCheck() > 0 && !m.lane.stuck() {
		return false
	}
	m.leaveLocked()
	return true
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
