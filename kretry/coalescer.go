package kretry

import (
	"context"
	"reflect"
	"time"

	"github.com/retry-gen/retry-gen/kretry/internal/batch"
)

// A Coalescer lets concurrent calls to one object share a write. Make one for each
// cluster, and give it to calls with [WithCoalescer]. It serves any number of
// clients and objects, and holds nothing for an idle one.
//
// Calls that arrive while another is under way form a batch. The batch reads the
// object once, runs each mutate on a copy of the last one's result, in order of
// arrival, and stores them all with one request. The promise holds for each
// caller, whose limits, classifier and result stay its own. A lone caller never
// waits for company.
//
// Calls are merged only if they go through the same underlying client to the same
// name and endpoint, with the same write options, and never if their known UIDs
// differ. Creates, deletes, dry runs, terminating objects and calls with [WithGeneration]
// or [IfUnchanged] are never merged. At most 256 calls share a write.
//
// A mutate may see an object that the server has not yet defaulted, admitted or
// given a new generation, and admission and watchers see only the net change. If
// the server refuses it, the calls go one by one. So does a call whose mutate
// takes over a second. The shared requests carry the context values of the call
// that came first, and are canceled when the last call leaves.
type Coalescer struct {
	batches batch.Group[batchKey, batchValue, batchReply]
}

// NewCoalescer returns a Coalescer that is ready for concurrent use.
func NewCoalescer() *Coalescer { return &Coalescer{} }

// batchKey is equal for the calls that may share a write.
type batchKey struct {
	client                             any
	objectType                         reflect.Type
	kind, namespace, name, subresource string
	fieldManager, fieldValidation      string
	method                             writeMethod
}

func (c *call) mayShareWrite() bool {
	return c.coalescer != nil && c.verb != verbDelete && c.generation == nil && c.ifUnchanged == nil && !c.options.dryRun() && isComparable(c.client)
}

// batchValue passes from each caller in a batch to the next.
type batchValue struct {
	// original is what was read, and current holds the earlier callers' changes too.
	original, current *state
	readFailure       *failure
	// create is the write of the first caller that creates a missing object.
	create *write
}

type batchReply struct {
	answer  *state
	failure *failure
}

// batchStore makes a batch's requests, with the client of its first caller.
type batchStore struct {
	live   *live
	queued *queued // nil under WithoutTurns
	store  store
	write  *write
}

// newBatchStore runs on the batch's goroutine, and uses only what never changes in a call.
func newBatchStore(t *target, withoutTurns bool) *batchStore {
	b := &batchStore{live: newLive(t, &heldTurns{})}
	b.live.needsRead = true
	// A webhook may answer one caller's change with 409.
	b.live.doubtsConflicts, b.store = true, b.live
	if !withoutTurns {
		b.queued = newQueued(b.live, t, b.live.turns, &budget{settings: &settings{}})
		b.store = b.queued
	}
	return b
}

func (b *batchStore) Load(ctx context.Context) batchValue {
	b.live.turns.began = time.Now()
	read, f := b.live.read(ctx)
	if f == nil && read.object != nil && b.queued != nil {
		if last, _ := b.queued.await(ctx, read.object); last.supersedes(read.object) {
			read, f = b.live.read(ctx)
		}
	}
	return batchValue{original: read, current: read, readFailure: f}
}

func (b *batchStore) Save(ctx context.Context, v batchValue) (r batchReply) {
	switch {
	case b.write != nil:
		b.write.resent, b.live.turns.began = true, time.Now()
	case v.create != nil:
		b.write = &write{kind: createRequest, base: v.create.base, edited: v.create.edited}
	default:
		if _, err := v.current.snapshot(); err != nil {
			return batchReply{failure: b.live.turns.failedRequest(updateRequest, ReasonRejected, err)}
		}
		b.write = &write{kind: updateRequest, base: v.original, edited: v.current}
	}
	r.answer, r.failure = b.store.write(ctx, b.write)
	return r
}

func (b *batchStore) Close() { b.store.release() }
