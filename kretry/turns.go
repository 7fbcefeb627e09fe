package kretry

import (
	"context"
	"reflect"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/retry-gen/retry-gen/kretry/internal/batch"
	"github.com/retry-gen/retry-gen/kretry/internal/turn"
)

// Goroutines that write one object through one client take turns, and each starts
// from the result of the one before. A turn is only a hint that saves requests.
// The resourceVersion remains the one guard.

const (
	// Writes that follow each other at once leave another process no time to read
	// and write. So after every few, the queue pauses for a write and a half.
	writesPerGap = 4
	maxGap       = 60 * time.Millisecond
	// handOver is the part of a pause that waking the next caller takes anyway.
	handOver = 2 * time.Millisecond
)

var objectQueues turn.Queues[objectKey, lastWrite]

// objectKey holds the name too, since fixtures in tests often share a UID.
type objectKey struct {
	connection      any
	uid             types.UID
	namespace, name string
}

// lastWrite is what a turn leaves for those behind it.
type lastWrite struct {
	// A write from a resourceVersion below this one would conflict.
	version uint64
	// result returns a copy of the server's answer. It is nil after a conflict.
	result     func() (Object, error)
	kind       string
	objectType reflect.Type

	writesSinceGap int
}

// heldTurns are the places that a call or a batch holds in queues. Any may be nil.
type heldTurns struct {
	// objectTurn is for writing the object.
	objectTurn *turn.Turn[lastWrite]
	// With a Coalescer, a call has either a turn to itself or a share in a batch.
	soleTurn *turn.Turn[struct{}]
	share    *batch.Share[batchReply]

	lastRequest, gap time.Duration
	writesSinceGap   int
}

// The waiters' patience grows with the holder's earlier steps, since a queue that
// is slow, as under a rate limit, is not stuck.

func (h *heldTurns) requestPatience() time.Duration { return batch.RequestPatience + 2*h.lastRequest }
func (h *heldTurns) expectRequest()                 { h.expect(h.requestPatience()) }

func (h *heldTurns) expectMutate(earlierRun time.Duration) {
	h.expect(batch.EditPatience + 2*earlierRun)
}

func (h *heldTurns) expect(patience time.Duration) {
	h.objectTurn.Expect(patience)
	h.soleTurn.Expect(patience)
}

func (h *heldTurns) releaseTurns() {
	h.objectTurn.Done(h.gap)
	h.soleTurn.Done(0)
	h.share.Done()
	*h = heldTurns{lastRequest: h.lastRequest}
}

// awaitTurn queues for c.write, and holds it back if it is sure to conflict.
func (c *call) awaitTurn(ctx context.Context) *outcome {
	w := c.write
	if c.objectTurn != nil || c.withoutTurns || c.noWait || c.options.dryRun() || c.onLastAttempt() || w.request == createRequest {
		return nil
	}
	last, waited := c.queueFor(ctx, w.base.object, c.deadline())
	if !waited {
		return nil
	}
	if ctx.Err() != nil {
		return unsent(fromServer, canceled(ctx, nil))
	}
	if !last.supersedes(w.base.object) {
		// Only a call that holds the turn may read again without a backoff.
		if w.source == fromServer && c.objectTurn != nil {
			w.source = fromBeforeWait
		}
		return nil
	}
	if last.result != nil && last.kind == c.kind && last.objectType == c.objectType {
		if newer, err := last.result(); err == nil {
			c.held = newer
		}
	}
	out := requestFailed(noRequest, c.failedReply(ReasonConflict, conflictError("an earlier call in this process changed the object, or met a conflict")))
	out.heldBack, out.outOfTime = true, c.objectTurn == nil
	return out
}

// queueFor takes the turn for obj. o.objectTurn stays nil if obj has no queue, or
// if ctx or the deadline ends the wait.
func (o *objectClient) queueFor(ctx context.Context, obj Object, deadline time.Time) (last lastWrite, waited bool) {
	if obj.GetUID() == "" || !isComparable(o.connection) {
		return lastWrite{}, false
	}
	key := objectKey{o.connection, obj.GetUID(), obj.GetNamespace(), obj.GetName()}
	if o.objectTurn = objectQueues.Try(key, o.requestPatience()); o.objectTurn != nil {
		return lastWrite{}, false
	}
	o.expectRequest()
	o.objectTurn, last = objectQueues.Wait(ctx, key, o.requestPatience(), deadline)
	o.began, o.writesSinceGap = time.Now(), last.writesSinceGap
	return last, true
}

// tellQueue leaves the result of a write for the waiters, if there are any.
func (o *objectClient) tellQueue(w *write, r reply) {
	if !o.objectTurn.Contended() {
		return
	}
	switch {
	case r.err == nil:
		if o.writesSinceGap = (o.writesSinceGap + 1) % writesPerGap; o.writesSinceGap == 0 {
			o.gap = min(max(o.lastRequest*3/2-handOver, 0), maxGap)
		}
		o.objectTurn.SetValue(lastWrite{
			version: versionOf(r.object), result: copier(r.object), kind: o.kind, objectType: o.objectType, writesSinceGap: o.writesSinceGap,
		})
	case r.reason == ReasonConflict:
		o.objectTurn.SetValue(lastWrite{version: versionOf(w.base.object) + 1, writesSinceGap: o.writesSinceGap})
	}
}

// copier returns a function that makes copies of obj as it is now. They must share no
// memory, even if a project's DeepCopy is out of date, so they are made through JSON. A
// built-in kind may have come as protobuf, whose strings JSON cannot always hold.
func copier(obj Object) func() (Object, error) {
	if isBuiltIn(obj) {
		own := deepCopy(obj)
		return func() (Object, error) { return deepCopy(own), nil }
	}
	data, err := encode(obj)
	if err != nil {
		return nil
	}
	return func() (Object, error) { return decodeLike(obj, data) }
}

func (l lastWrite) supersedes(obj Object) bool { return isOlder(versionOf(obj), l.version) }

// versionOf returns 0 if the resourceVersion is not a number. It is one for
// built-in kinds and custom resources, but an aggregated server's may not be.
func versionOf(obj Object) uint64 {
	version, err := strconv.ParseUint(obj.GetResourceVersion(), 10, 64)
	if err != nil {
		return 0
	}
	return version
}

func isOlder(version, than uint64) bool { return version != 0 && version < than }

func isComparable(value any) bool {
	v := reflect.ValueOf(value)
	return v.IsValid() && v.Comparable()
}
