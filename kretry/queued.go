package kretry

import (
	"context"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/retry-gen/retry-gen/kretry/internal/turn"
)

const (
	// The next caller in a queue waits this long for a mutate and for a request. The first
	// frees a call that is nested in the mutate that it waits for.
	mutatePatience  = time.Second
	requestPatience = 10 * time.Second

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
	// result is a copy of the server's answer, or nil.
	result *state
	kind   string

	writesSinceGap int
}

func (l lastWrite) supersedes(obj Object) bool { return isOlder(versionOf(obj), l.version) }

// heldTurns tells those who wait behind a call or a batch that it is making progress. Their
// patience grows with its earlier steps, since a queue that is slow, as under a rate limit,
// is not stuck.
type heldTurns struct {
	// object is the turn to write the object, and coalescer the turn in a Coalescer's
	// queue. Either may be nil.
	object    *turn.Turn[lastWrite]
	coalescer *turn.Turn[*batch]

	// began is the start of the current step, not counting the wait for a turn.
	began       time.Time
	lastRequest time.Duration
}

func (h *heldTurns) requestPatience() time.Duration { return requestPatience + 2*h.lastRequest }

func (h *heldTurns) expect(patience time.Duration) {
	h.object.Expect(patience)
	h.coalescer.Expect(patience)
}

// queued lets the goroutines that write one object through one client take turns, and each
// start from the result of the one before. A turn is only a hint that saves requests. The
// resourceVersion remains the one guard.
type queued struct {
	// held offers the result of the caller ahead.
	held
	*target
	turns  *heldTurns
	budget *budget

	gap            time.Duration
	writesSinceGap int
}

func newQueued(next store, t *target, turns *heldTurns, b *budget) *queued {
	return &queued{held: held{store: next}, target: t, turns: turns, budget: b}
}

func (q *queued) write(ctx context.Context, w *write) (*state, *failure) {
	waited := false
	if q.turns.object == nil && w.kind == updateRequest && !w.resent && !q.budget.onLastAttempt() {
		var last lastWrite
		last, waited = q.await(ctx, w.base.object)
		if f := interrupted(ctx); f != nil {
			return nil, f
		}
		if last.supersedes(w.base.object) {
			return nil, q.holdBack(last)
		}
	}
	answer, f := q.held.write(ctx, w)
	q.tell(w, answer, f)
	// The read was from before the wait. Only a call that holds the turn may read again without a backoff.
	if f != nil && f.reason == ReasonConflict && !f.mayBeStored() && waited && q.turns.object != nil {
		f.stale = true
	}
	return answer, f
}

// holdBack stands in for a write that is sure to conflict.
func (q *queued) holdBack(last lastWrite) *failure {
	if last.result != nil && last.kind == q.Kind && reflect.TypeOf(last.result.object) == q.objectType {
		q.first = last.result
	}
	f := q.turns.failedRequest(noRequest, ReasonConflict, conflictError("an earlier call in this process changed the object, or met a conflict"))
	f.stale, f.outOfTime = true, q.turns.object == nil
	return f
}

// await takes the turn for obj. There is none if obj has no queue, or if ctx or the
// call's limit ends the wait.
func (q *queued) await(ctx context.Context, obj Object) (last lastWrite, waited bool) {
	key := objectKey{q.connection(), obj.GetUID(), obj.GetNamespace(), obj.GetName()}
	if key.uid == "" || key.connection == nil {
		return lastWrite{}, false
	}
	patience, joined := q.turns.requestPatience(), time.Now()
	if q.turns.object = objectQueues.Try(key, patience); q.turns.object != nil {
		return lastWrite{}, false
	}
	q.turns.expect(patience)
	// The limit starts anew, since the read may have spent it behind the same calls in a rate limiter.
	if q.turns.object, last = objectQueues.Wait(ctx, key, patience, q.budget.began, q.budget.limitFrom(joined)); q.turns.object != nil {
		q.budget.discountWait(joined)
	}
	q.turns.began, q.writesSinceGap = time.Now(), last.writesSinceGap
	return last, true
}

// tell leaves the result of a write for the waiters, if there are any.
func (q *queued) tell(w *write, answer *state, f *failure) {
	switch {
	case !q.turns.object.Contended():
	case f == nil:
		if q.writesSinceGap = (q.writesSinceGap + 1) % writesPerGap; q.writesSinceGap == 0 {
			q.gap = min(max(q.turns.lastRequest*3/2-handOver, 0), maxGap)
		}
		last := lastWrite{version: versionOf(answer.object), kind: q.Kind, writesSinceGap: q.writesSinceGap}
		if !isSameVersion(answer.object, w.base.object) { // a client may have made a dry run of it
			last.result = stateOf(clone(answer.object))
			last.result.handedOn = true
		}
		q.turns.object.SetValue(last)
	case f.reason == ReasonConflict:
		q.turns.object.SetValue(lastWrite{version: versionOf(w.base.object) + 1, writesSinceGap: q.writesSinceGap})
	}
}

func (q *queued) release() {
	q.turns.object.Done(q.gap)
	q.turns.object, q.gap, q.writesSinceGap = nil, 0, 0
	q.held.release()
}
