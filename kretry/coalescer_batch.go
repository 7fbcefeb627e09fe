package kretry

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A batch is a round that several members share. It holds the lane until the
// last of them is gone, resends included, so that the next round cannot spoil them.
type batch struct {
	lane *lane
	// first lends its client and write options, which all members have in common.
	first    *call
	ctx      context.Context
	cancel   context.CancelFunc
	seats    []*seat
	occupied int
}

type seat struct {
	batch  *batch
	member *member
	// answer gives the result of a turn: the edited object, or nil for no change.
	// It is closed when the seat is vacated.
	answer  chan Object
	vacated bool
}

func (s *seat) vacate() {
	s.vacated, s.member.seat = true, nil
	close(s.answer)
	if s.batch.occupied--; s.batch.occupied == 0 {
		s.batch.cancel()
		s.batch.lane.nextRound()
	}
}

// runBatch conducts a batch up to its write, on a goroutine of its own.
func (l *lane) runBatch(gathered <-chan struct{}, gatherFor time.Duration) {
	// Callers that the last round released tend to come straight back. Without
	// this pause they would split into two batches that take turns.
	if gathered != nil {
		timer := time.NewTimer(gatherFor)
		select {
		case <-gathered:
		case <-timer.C:
		}
		timer.Stop()
	}
	// Membership closes before the read, so what is read is live for every member.
	b := l.seatBatch()
	if b == nil {
		return
	}
	began := time.Now()
	read := contained(func() reply { return b.first.read(b.ctx, began) })
	if read.err != nil || read.object.GetDeletionTimestamp() != nil {
		b.disband(read)
		return
	}
	for {
		tip, authors := b.buildChain(read.object)
		if len(authors) == 0 {
			return // each member had its verdict from the live object, and left
		}
		if b.seal(authors, &sharedWrite{ctx: b.ctx, write: b.first.newWrite(began, read.object, tip)}) {
			return
		}
	}
}

func (l *lane) seatBatch() *batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.gathered, l.crowd = nil, l.present
	size := min(len(l.queue), maxBatch)
	if solo := slices.IndexFunc(l.queue[:size], func(m *member) bool { return m.solo }); solo >= 0 {
		size = solo
	}
	if size < 2 {
		if size == 1 {
			l.queue[0].solo = true
		}
		l.nextRound()
		return nil
	}
	b := &batch{lane: l, first: l.queue[0].call, occupied: size}
	b.ctx, b.cancel = context.WithCancel(context.WithoutCancel(l.queue[0].ctx))
	for _, m := range l.queue[:size] {
		m.seat = &seat{batch: b, member: m, answer: make(chan Object, 1)}
		m.due = time.Time{}
		b.seats = append(b.seats, m.seat)
	}
	l.queue = slices.Delete(l.queue, 0, size)
	return b
}

// disband ends a batch whose read failed or found a terminating object.
func (b *batch) disband(read reply) {
	b.lane.mu.Lock()
	defer b.lane.mu.Unlock()
	missing := read.err != nil && classify(readRequest, read.err) == ReasonGone
	firstCreator := true
	for _, s := range b.seats {
		switch {
		case s.vacated:
		case read.err == nil:
			s.member.requeueLocked(true)
		case missing && s.member.call.mayCreate():
			// One creates the object, and the others can then share a write.
			s.member.requeueLocked(firstCreator)
			firstCreator = false
		default:
			s.member.orders <- order{kind: orderReadFailed, read: read}
		}
	}
}

// buildChain gives each member its turn, and returns the result with the seats
// of those who changed it.
func (b *batch) buildChain(base Object) (tip Object, authors []*seat) {
	tip = base
	for _, s := range b.seats {
		if !b.offer(s, order{kind: orderMutate, seat: s, tip: tip, unstored: len(authors) > 0}) {
			continue
		}
		if edited := <-s.answer; edited != nil {
			tip, authors = edited, append(authors, s)
		}
	}
	return tip, authors
}

func (b *batch) offer(s *seat, o order) bool {
	b.lane.mu.Lock()
	defer b.lane.mu.Unlock()
	if !s.vacated {
		s.member.orders <- o
	}
	return !s.vacated
}

// seal commits the members to the write, unless it holds the change of one who
// has left, or is about to, and is told that nothing was stored.
func (b *batch) seal(authors []*seat, w *sharedWrite) bool {
	b.lane.mu.Lock()
	defer b.lane.mu.Unlock()
	if slices.ContainsFunc(authors, func(s *seat) bool { return s.vacated || s.member.ctx.Err() != nil }) {
		return false
	}
	for _, s := range b.seats {
		if !s.vacated {
			s.member.orders <- order{kind: orderWrite, write: w}
		}
	}
	return true
}

// sharedWrite makes one request of every member's n-th send, so that all learn
// of a resend that succeeds.
type sharedWrite struct {
	*write
	ctx   context.Context
	mu    sync.Mutex
	sends []*sharedSend
}

type sharedSend struct {
	done  chan struct{}
	reply reply
}

// sender returns one member's function for sending and resending.
func (w *sharedWrite) sender() func(context.Context) reply {
	sent := 0
	return func(ctx context.Context) reply {
		send := w.start(sent)
		sent++
		select {
		case <-send.done:
		case <-ctx.Done():
			return reply{err: ctx.Err()}
		}
		own := send.reply
		if own.object != nil {
			own.object = deepCopy(own.object)
		}
		return own
	}
}

func (w *sharedWrite) start(n int) *sharedSend {
	w.mu.Lock()
	defer w.mu.Unlock()
	if n == len(w.sends) {
		send := &sharedSend{done: make(chan struct{})}
		w.sends = append(w.sends, send)
		go func() {
			defer close(send.done)
			send.reply = contained(func() reply { return w.send(w.ctx) })
		}()
	}
	return w.sends[n]
}

// contained turns a panic in the client into an error, since no caller could
// recover it on this goroutine.
func contained(request func() reply) (r reply) {
	defer func() {
		if cause := recover(); cause != nil {
			r = reply{err: fmt.Errorf("the client panicked: %v", cause)}
		}
	}()
	return request()
}
