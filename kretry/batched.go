package kretry

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/retry-gen/retry-gen/kretry/internal/batch"
	"github.com/retry-gen/retry-gen/kretry/internal/deepcopy"
)

// After this many conflicts in batches, a call suspects that the cause is another
// caller's change, which a webhook answers with 409.
const maxBatchConflicts = 8

// batched shares a read and a write with the other calls of a Coalescer. A call that has the
// Coalescer's turn to itself uses the next store.
type batched struct {
	store
	*target
	turns  *heldTurns
	budget *budget
	group  *batch.Group[batchKey, batchValue, batchReply]
	key    batchKey

	share *batch.Share[batchReply]
	// own is a write from a held object, which was put aside to join a batch.
	own       *write
	conflicts int
	// alone says that the call joins no more batches.
	alone bool
	// cannotRead says that the role allows no read, which a batch needs. The call then takes only the
	// object's turn. To wait for the Coalescer's while holding that one would stall both queues.
	cannotRead bool
}

func newBatched(next store, t *target, turns *heldTurns, b *budget) *batched {
	return &batched{store: next, target: t, turns: turns, budget: b, group: &b.coalescer.batches, key: batchKey{
		client: t.client, objectType: t.objectType, kind: t.kind, namespace: t.namespace, name: t.name, subresource: t.subresource,
		fieldManager: t.options.update.FieldManager, fieldValidation: t.options.update.FieldValidation, method: t.options.method,
	}}
}

func (b *batched) prepare(ctx context.Context, e *editor) (draft, *failure) {
	if b.alone && !b.cannotRead && b.turns.sole == nil {
		if f := b.awaitSoleTurn(ctx); f != nil {
			return draft{}, f
		}
	}
	if b.alone || b.trySoleTurn() {
		return b.store.prepare(ctx, e)
	}
	return b.join(ctx, e)
}

func (b *batched) trySoleTurn() bool {
	if b.turns.sole == nil {
		b.turns.sole = b.group.TryAlone(b.key)
	}
	return b.turns.sole != nil
}

func (b *batched) awaitSoleTurn(ctx context.Context) *failure {
	joined := time.Now()
	b.turns.sole = b.group.WaitAlone(ctx, b.key, b.budget.deadline())
	b.turns.began = time.Now()
	if b.turns.sole != nil {
		b.budget.discountWait(joined)
	} else if last := b.budget.lastFailure; last != nil && ctx.Err() == nil {
		b.budget.attempts-- // the time limit came before this retry could begin
		f := *last
		f.facts = facts{reason: last.reason, outOfTime: true}
		return &f
	}
	return interrupted(ctx)
}

func (b *batched) goAlone() *failure {
	b.alone = true
	b.release()
	return readAgain()
}

func (b *batched) join(ctx context.Context, e *editor) (d draft, f *failure) {
	joined, withoutTurns := time.Now(), b.budget.withoutTurns
	reached := sync.OnceFunc(func() { b.budget.discountWait(joined) })
	newStore := func() batch.Store[batchValue, batchReply] { return newBatchStore(b.target, withoutTurns) }
	action := batch.Follow
	b.share = b.group.Join(ctx, b.key, b.budget.deadline(), newStore, func(v batchValue, unsaved bool) (batchValue, batch.Action) {
		reached()
		d, f = b.edit(ctx, e, &v)
		switch {
		case b.alone, d.write == nil && (!unsaved || v.create != nil && !e.mayCreate()):
			action = batch.Leave
		case d.write == nil:
			action = batch.Follow
		default:
			action = batch.Change
		}
		return v, action
	})
	switch {
	case action == batch.Leave:
		return d, f
	case b.share == nil:
		return draft{}, b.goAlone()
	case action == batch.Follow:
		return b.follow(ctx, d, f)
	}
	return d, nil
}

// edit is the call's step in a batch. If it returns a write, that is in v.
func (b *batched) edit(ctx context.Context, e *editor, v *batchValue) (draft, *failure) {
	switch {
	case v.readFailure.isForbiddenRead() && b.own != nil:
		b.alone, b.cannotRead = true, true
		return draft{write: b.own}, nil
	case v.readFailure != nil:
		own := *v.readFailure
		return draft{}, &own
	case e.uid != "" && (v.original.object == nil || v.original.object.GetUID() != e.uid), // the batch's context may lead to another cluster
		v.original.object != nil && v.original.object.GetDeletionTimestamp() != nil:
		b.alone = true
		return draft{}, readAgain()
	case v.create != nil && e.mayCreate():
		return draft{}, readAgain() // once the create is over
	}
	d, f := e.edit(ctx, v.current)
	w := d.write
	if w == nil {
		return d, f
	}
	if w.kind == updateRequest && !w.plain && (slices.Contains(diff(w.base, w.edited).Sections, "stringData") || len(b.changedOutOfScope(w.base, w.edited)) > 0) {
		// The next mutate would see what a read would never show: a Secret's write-only
		// field, or a change that the endpoint may drop.
		b.alone = true
		return draft{}, readAgain()
	}
	// mutate may have put its caller's own maps in the object, and a batch can outlive that caller.
	w.edited = stateOf(clone(w.edited.object))
	if w.kind == createRequest {
		v.create = w
	} else {
		v.current = w.edited
		v.current.live, v.current.onWire, v.current.unsaved = true, v.original.onWire, true
	}
	return d, nil
}

// plainFields gives, for an endpoint, the Go fields whose changes it stores as they are.
var plainFields = map[string][]string{"": {"ObjectMeta", "Spec", "Data"}, statusSubresource: {"Status"}}

// isPlainChange lets a change join a batch's write without being encoded.
func (e *endpoint) isPlainChange(before, after Object) bool {
	changed := deepcopy.ChangedFields(before, after)
	return len(changed) > 0 && !slices.ContainsFunc(changed, func(field string) bool { return !slices.Contains(plainFields[e.subresource], field) })
}

// follow returns a conclusion that rests on earlier callers' changes, once those are stored.
func (b *batched) follow(ctx context.Context, d draft, concluded *failure) (draft, *failure) {
	defer b.release()
	answer, f := b.send(ctx)
	switch {
	case concluded != nil && (f == nil || concluded.stale):
		return draft{}, concluded
	case f == nil:
		d.result = answer
		return d, nil
	case f.mayBeStored():
		return draft{}, b.goAlone() // it had no part in the write
	}
	return draft{}, b.judge(f)
}

func (b *batched) write(ctx context.Context, w *write) (*state, *failure) {
	if b.share == nil {
		if !w.resent && !b.alone && !b.trySoleTurn() {
			b.own = w
			return nil, readAgain()
		}
		return b.store.write(ctx, w)
	}
	answer, f := b.send(ctx)
	if f == nil || w.resent || w.kind == createRequest || f.mayBeStored() {
		return answer, f
	}
	return nil, b.judge(f)
}

// send returns the caller's own copy of the batch's reply.
func (b *batched) send(ctx context.Context) (*state, *failure) {
	r, err := b.share.Send(ctx)
	switch {
	case err != nil:
		return nil, b.turns.failedRequest(updateRequest, ReasonOutcomeUnknown, err)
	case r.failure != nil:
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
	case f.reason == ReasonConflict && !f.unmoved:
		b.conflicts++
		b.alone = b.conflicts >= maxBatchConflicts
	case f.refused(), f.request == noRequest, f.reason == ReasonNoSubresource:
		return b.goAlone()
	}
	return f
}

func (b *batched) release() {
	b.store.release()
	b.turns.sole.Done(0)
	b.share.Done()
	b.turns.sole, b.share, b.own = nil, nil, nil
}
