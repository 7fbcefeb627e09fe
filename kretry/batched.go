package kretry

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/retry-gen/retry-gen/kretry/internal/deepcopy"
)

// After this many batches that stored nothing, a call suspects that the cause is another
// caller, as when a webhook answers that caller's change with 409.
const maxFailedBatches = 8

// batched shares a read and a write with the other calls of a Coalescer. A call that finds
// the Coalescer's queue empty uses the next store.
type batched struct {
	store
	*target
	budget *budget
	turns  *heldTurns
	key    batchKey

	// open is the batch that the call has the turn for, and joined the one that it is a member of.
	open, joined  *batch
	arrival       uint64
	sends         int
	failedBatches int
	// own is a write from a held object, which was put aside to join a batch.
	own *write
	// alone says that the call joins no more batches.
	alone bool
	// cannotRead says that the role allows no read, which a batch needs. The call then
	// takes only the object's turn, which gives it the result of the caller ahead.
	cannotRead bool
}

func newBatched(next store, t *target, turns *heldTurns, b *budget) *batched {
	return &batched{store: next, target: t, turns: turns, budget: b, key: batchKey{
		client: t.identity, objectType: t.objectType, kind: t.Kind, namespace: t.Namespace, name: t.name, subresource: t.subresource,
		fieldManager: t.updateOptions.FieldManager, fieldValidation: t.updateOptions.FieldValidation, method: t.method,
	}}
}

func (b *batched) tryTurn() bool {
	if b.turns.coalescer == nil {
		b.turns.coalescer = b.coalescer.queues.Try(b.key, requestPatience)
	}
	return b.turns.coalescer != nil
}

func (b *batched) prepare(ctx context.Context, e *editor) (draft, *failure) {
	if b.cannotRead || b.tryTurn() {
		return b.store.prepare(ctx, e)
	}
	base, f := b.awaitTurn(ctx)
	switch {
	case f != nil:
		return draft{}, f
	case b.alone:
		return b.store.prepare(ctx, e)
	case base == nil:
		if b.open = b.openBatch(ctx); b.open == nil {
			return draft{}, interrupted(ctx)
		}
		base = b.open.write.base
		b.turns.coalescer.SetValue(b.open)
	}
	switch failed := b.open.readFailure; {
	case failed.isForbiddenRead() && b.own != nil:
		b.alone, b.cannotRead = true, true
		b.passTurn()
		return draft{write: b.own}, nil
	case failed != nil:
		own := *failed
		return draft{}, &own
	}
	return b.join(ctx, e, base)
}

// awaitTurn returns what the open batch offers. If there is none that the call can join,
// it waits for the last one to end, and returns nil.
func (b *batched) awaitTurn(ctx context.Context) (*state, *failure) {
	arrived := time.Now()
	defer func() { b.turns.began = time.Now() }()
	b.arrival = b.coalescer.arrivals.Add(1)
	var last *batch
	if b.turns.coalescer, last = b.coalescer.queues.Wait(ctx, b.key, requestPatience, b.budget.began, b.budget.deadline()); b.turns.coalescer == nil {
		if b.alone = true; b.budget.lastFailure == nil || ctx.Err() != nil {
			return nil, interrupted(ctx)
		}
		b.budget.attempts-- // the time limit came before this retry could begin
		f := *b.budget.lastFailure
		f.facts = facts{reason: f.reason, outOfTime: true}
		return nil, &f
	}
	defer b.budget.discountWait(arrived)
	if last == nil {
		return nil, nil
	}
	if base := last.offer(b.arrival); base != nil && !b.alone {
		b.open = last
		return base, nil
	}
	last.close(nil)
	select {
	case <-last.ended:
	case <-ctx.Done():
	case <-time.After(mutatePatience):
	}
	return nil, interrupted(ctx)
}

// join edits the batch's object, and returns once the batch has closed.
func (b *batched) join(ctx context.Context, e *editor, base *state) (draft, *failure) {
	pinned := e.uid
	if pinned != "" && (base.object == nil || base.object.GetUID() != pinned) {
		return draft{}, b.goAlone() // the batch's context may lead to another cluster
	}
	d, concluded := e.edit(ctx, base)
	if b.arrival > b.open.readAfter {
		e.uid = pinned // the object may have been replaced before this call began
	}
	switch w := d.write; {
	case w == nil && !base.unsaved:
		return d, concluded
	case w == nil:
	case w.kind == createRequest, base.object.GetDeletionTimestamp() != nil:
		// The call keeps the turn for a write of its own, after which the others must read again.
		b.open.close(nil)
		return d, nil
	case !w.plain && (slices.Contains(diff(base, w.edited).Sections, "stringData") || len(b.changedOutOfScope(base, w.edited)) > 0):
		// The next mutate would see what a read would never show: a Secret's write-only
		// field, or a change that the endpoint may drop.
		return draft{}, b.goAlone()
	default:
		// mutate may have put its caller's own maps in the object, and a batch can outlive that caller.
		w.edited = stateOf(clone(w.edited.object))
		w.edited.live, w.edited.onWire, w.edited.unsaved = true, base.onWire, true
	}
	if !b.open.add(ctx, b.turns.coalescer.TimeLeft(), base, d.write) {
		return draft{}, b.goAlone()
	}
	b.joined = b.open
	b.passTurn()
	switch {
	case !b.joined.awaitClose(ctx):
		b.countFailedBatch()
		return draft{}, cmp.Or(interrupted(ctx), readAgain())
	case d.write == nil:
		return b.follow(ctx, d, concluded)
	}
	return d, nil
}

// passTurn leaves the open batch to the next caller, or closes it if there is none.
func (b *batched) passTurn() {
	if t := b.turns.coalescer; b.open == nil {
		t.Done(0)
	} else if b.open.offer(b.arrival) == nil || !t.HandOver() {
		t.Expect(b.turns.requestPatience())
		t.Detach()
		b.open.close(t)
	}
	b.turns.coalescer, b.open = nil, nil
}

func (b *batched) goAlone() *failure {
	b.alone = true
	b.release()
	return readAgain()
}

// plainFields gives, for an endpoint, the Go fields whose changes it stores as they are.
var plainFields = map[string][]string{"": {"ObjectMeta", "Spec", "Data"}, statusSubresource: {"Status"}}

// isPlainChange lets a change join a batch's write without being encoded.
func (t *target) isPlainChange(before, after Object) bool {
	changed := deepcopy.ChangedFields(before, after)
	return len(changed) > 0 && !slices.ContainsFunc(changed, func(field string) bool { return !slices.Contains(plainFields[t.subresource], field) })
}

// follow returns a conclusion that rests on earlier callers' changes, once those are stored.
func (b *batched) follow(ctx context.Context, d draft, concluded *failure) (draft, *failure) {
	defer b.release()
	answer, f := b.send(ctx)
	switch {
	case concluded != nil && (f == nil || concluded.stale):
		return draft{}, concluded
	case f == nil:
		d.result = answer.object
		return d, nil
	case f.mayBeStored():
		return draft{}, b.goAlone() // it had no part in the write
	}
	return draft{}, b.judge(f)
}

func (b *batched) write(ctx context.Context, w *write) (*state, *failure) {
	if b.joined == nil {
		if !w.resent && !b.alone && !b.tryTurn() {
			b.own = w
			return nil, readAgain()
		}
		return b.store.write(ctx, w)
	}
	answer, f := b.send(ctx)
	if f == nil || w.resent || f.mayBeStored() {
		return answer, f
	}
	return nil, b.judge(f)
}

// send returns the caller's own copy of the batch's reply.
func (b *batched) send(ctx context.Context) (*state, *failure) {
	r := b.joined.request(b.sends)
	b.sends++
	select {
	case <-r.done:
	case <-ctx.Done():
		return nil, b.turns.failedRequest(updateRequest, ReasonOutcomeUnknown, ctx.Err())
	}
	if r.failure != nil {
		own := *r.failure
		return nil, &own
	}
	own := *r.answer
	own.object, own.shared = clone(own.object), true
	return &own, nil
}

// judge sends the call on by itself unless a rival or the server was the cause. Only a
// write of its own can show whose change was at fault.
func (b *batched) judge(f *failure) *failure {
	switch {
	case f.reason == ReasonConflict && !f.unmoved && !f.stale:
		b.countFailedBatch()
	case f.refused(), f.request == noRequest, f.reason == ReasonNoSubresource:
		return b.goAlone()
	}
	return f
}

func (b *batched) countFailedBatch() {
	b.failedBatches++
	b.alone = b.failedBatches >= maxFailedBatches
}

func (b *batched) release() {
	b.store.release()
	if b.passTurn(); b.joined != nil {
		b.joined.members.Done()
	}
	b.joined, b.sends, b.own = nil, 0, nil
}
