package kretry

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/retry-gen/retry-gen/kretry/internal/turn"
)

// These bound the time from a batch's read to its write, in which a rival spoils the work of all its members.
const (
	maxBatchSize = 256
	maxEditing   = time.Second
)

// A batch is one read and one write that the callers in a Coalescer's queue share. Each edits
// in its turn and becomes a member, and the last closes the batch. Its members then send the
// write together, on a goroutine that outlives any one of them.
type batch struct {
	live  *live
	store store
	// readAfter is the last caller that arrived before the read.
	readAfter   uint64
	readFailure *failure
	// ctx has the first caller's values, and ends when the last member leaves.
	ctx     context.Context
	cancel  context.CancelFunc
	members sync.WaitGroup
	// ended follows closed, once no member and no request is left.
	closed, ended chan struct{}

	mu sync.Mutex
	// write leads from what was read to the members' changes.
	write   write
	size    int
	authors []context.Context
	closeBy time.Time
	// stalled closes the batch if the next caller's mutate overruns.
	stalled *time.Timer
	// spoiled says that an author was canceled before the batch closed, so nothing may be sent.
	isClosed, spoiled bool
	replies           []*reply
}

// A reply is the outcome of a shared request, once done is closed.
type reply struct {
	done    chan struct{}
	answer  *state
	failure *failure
}

// openBatch reads the object, and takes its turn among the calls that have no Coalescer.
// It returns nil if ctx ends first.
func (b *batched) openBatch(ctx context.Context) (opened *batch) {
	requests := &live{target: b.target, turns: &heldTurns{began: b.turns.began}}
	requests.needsRead, requests.doubtsConflicts = true, true // a webhook may answer one member's change with 409
	g := &batch{live: requests, store: requests, readAfter: b.coalescer.arrivals.Load(), closed: make(chan struct{}), ended: make(chan struct{})}
	defer func() {
		if opened == nil {
			g.store.release()
		}
	}()
	read, f := requests.read(ctx)
	if f == nil && read.object != nil && !b.withoutTurns {
		inQueue := newQueued(requests, b.target, requests.turns, b.budget)
		last, _ := inQueue.await(ctx, read.object)
		if t := requests.turns.object; t != nil {
			t.Detach()
			g.store = inQueue
		}
		if last.supersedes(read.object) {
			read, f = requests.read(ctx)
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	read = cmp.Or(read, &state{})
	g.write, g.readFailure = write{kind: updateRequest, base: read, edited: read}, f
	g.ctx, g.cancel = context.WithCancel(context.WithoutCancel(ctx))
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closeBy, g.stalled = time.Now().Add(maxEditing), time.AfterFunc(mutatePatience, func() { g.close(nil) })
	return g
}

// offer returns the object with the members' changes, or nil if the batch has no room for the
// caller. One that arrived after the read needs a write to show that the read is still current.
func (g *batch) offer(arrival uint64) *state {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isClosed || g.size == maxBatchSize || !time.Now().Before(g.closeBy) || arrival > g.readAfter && !g.write.edited.unsaved {
		return nil
	}
	g.stalled.Reset(mutatePatience)
	return g.write.edited
}

// add makes a caller a member, unless it is too late. w is what it made of base, or nil. The batch
// closes within half of an author's time, which leaves the rest for the write.
func (g *batch) add(ctx context.Context, timeLeft time.Duration, base *state, w *write) (added bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isClosed || g.write.edited != base {
		return false
	}
	g.members.Add(1)
	if g.size++; w != nil {
		g.write.edited, g.authors = w.edited, append(g.authors, ctx)
		g.closeBy = time.Now().Add(min(time.Until(g.closeBy), timeLeft/2))
	}
	return true
}

// close admits no more members. The batch keeps t until it has ended, so that the next one cannot spoil a resend.
func (g *batch) close(t *turn.Turn[*batch]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.isClosed {
		g.isClosed, g.spoiled = true, slices.ContainsFunc(g.authors, func(ctx context.Context) bool { return ctx.Err() != nil })
		g.stalled.Stop()
		close(g.closed)
		go g.end()
	}
	go func() {
		<-g.ended
		t.Done(0)
	}()
}

func (g *batch) end() {
	g.members.Wait()
	g.cancel()
	for _, r := range g.replies {
		<-r.done
	}
	g.store.release()
	close(g.ended)
}

// awaitClose reports whether the write may be sent. If not, it never is.
func (g *batch) awaitClose(ctx context.Context) (committed bool) {
	select {
	case <-g.closed:
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.isClosed && !g.spoiled
}

// request returns the reply to every member's nth send, so that all learn of a resend that works.
func (g *batch) request(n int) *reply {
	g.mu.Lock()
	defer g.mu.Unlock()
	if n == len(g.replies) {
		g.replies = append(g.replies, &reply{done: make(chan struct{})})
		go g.send(g.replies[n], n > 0)
	}
	return g.replies[n]
}

func (g *batch) send(r *reply, resent bool) {
	defer close(r.done)
	defer func() {
		// No caller could recover a panic on this goroutine.
		if cause := recover(); r.answer == nil && r.failure == nil {
			r.failure = g.live.turns.failedRequest(updateRequest, ReasonOutcomeUnknown, fmt.Errorf("the client panicked, or did not return: %v", cause))
		}
	}()
	if g.write.resent = resent; resent {
		g.live.turns.began = time.Now()
	}
	if r.failure = checkSendable(g.write.edited); r.failure == nil {
		r.answer, r.failure = g.store.write(g.ctx, &g.write)
	}
}
