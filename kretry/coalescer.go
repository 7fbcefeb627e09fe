package kretry

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/retry-gen/retry-gen/kretry/internal/batch"
	"github.com/retry-gen/retry-gen/kretry/internal/deepcopy"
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
// differ. Creates, dry runs, terminating objects and calls with [WithGeneration]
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
	usePatch                           bool
}

// batchValue passes from each caller in a batch to the next.
type batchValue struct {
	*batchRead
	// current is the object with the earlier callers' changes. Nobody modifies it.
	current snapshot
	// create is the write of the first caller that creates a missing object.
	create *write
}

type batchRead struct {
	read     reply
	original snapshot
}

type batchReply struct {
	reply
	original snapshot
	noRival  bool
}

// coalesce returns the outcome of the call's batch, or nil if the call is to make
// its own requests.
func (c *call) coalesce(ctx context.Context) *outcome {
	if c.coalescer == nil || c.soleTurn != nil || c.generation != nil || c.ifUnchanged != nil || c.options.dryRun() || !isComparable(c.client) {
		return nil
	}
	batches, key := &c.coalescer.batches, batchKey{
		client: c.client, objectType: c.objectType, kind: c.kind, namespace: c.namespace, name: c.name, subresource: c.subresource,
		fieldManager: c.options.update.FieldManager, fieldValidation: c.options.update.FieldValidation, usePatch: c.options.usePatch,
	}
	if c.history.alone {
		return c.awaitSoleTurn(ctx, key)
	}
	if c.soleTurn = batches.TryAlone(key); c.soleTurn != nil {
		return nil
	}

	var concluded *outcome
	action := batch.Follow
	c.share = batches.Join(ctx, key, c.deadline(), c.newBatchStore, func(v batchValue, unsaved bool) (batchValue, batch.Action) {
		concluded, action = c.editInBatch(ctx, &v, unsaved)
		return v, action
	})
	switch {
	case action == batch.Leave:
		return concluded
	case c.share == nil:
		return goAlone()
	case action == batch.Follow:
		return c.followBatch(ctx, concluded)
	}
	return c.sendInBatch(ctx)
}

// goAlone is the outcome of a call whose change is in no batch.
func goAlone() *outcome { return unsent(fromBatch, nil) }

func (c *call) awaitSoleTurn(ctx context.Context, key batchKey) *outcome {
	c.soleTurn, c.began = c.coalescer.batches.WaitAlone(ctx, key, c.deadline()), time.Now()
	switch {
	case ctx.Err() != nil:
		return unsent(fromServer, canceled(ctx, nil))
	case c.soleTurn == nil && c.lastFailure != nil:
		c.report.Attempts-- // the time limit came before this retry could begin
		out := requestFailed(noRequest, c.lastFailure.reply)
		out.outOfTime = true
		return out
	}
	return nil
}

// editInBatch is the call's step in a batch. It either changes v and sets c.write,
// or returns an outcome. An outcome that rests on earlier callers' changes holds
// only once they are stored.
func (c *call) editInBatch(ctx context.Context, v *batchValue, unsaved bool) (*outcome, batch.Action) {
	// The batch's context may lead to another cluster than this call's does.
	otherObject := c.uid != "" && (v.read.reason == ReasonGone || v.read.err == nil && v.read.object.GetUID() != c.uid)
	switch {
	case otherObject, v.read.err == nil && v.read.object.GetDeletionTimestamp() != nil:
		return goAlone(), batch.Leave
	case c.write != nil && c.write.source != fromBatch && statusOf(v.read.err).Code == http.StatusForbidden:
		return nil, batch.Leave // a role without get can still send the write that it has
	case v.create != nil && c.mayCreate():
		return readAgain(), batch.Follow // once the create is over
	case v.read.err != nil:
		if out := c.prepareFromRead(ctx, v.read); out != nil {
			return out, batch.Leave
		}
		c.write = c.newCreate(c.write.base, detached(c.write.edited))
		v.create = c.write
		return nil, batch.Change
	}

	c.uid = v.read.object.GetUID()
	edited, out := c.changeInBatch(ctx, v.current, unsaved)
	switch {
	case out != nil && out.source == fromServer && unsaved:
		return out, batch.Follow
	case out != nil:
		return out.withCopyOf(v.current.object), batch.Leave
	}
	c.write = &write{request: updateRequest, source: fromBatch, base: v.current, edited: detached(edited)}
	v.current = c.write.edited
	return nil, batch.Change
}

// detached returns s with a copy of its object. mutate may have put its caller's own
// maps in the object, and a batch can outlive that caller.
func detached(s snapshot) snapshot {
	s.object = deepCopy(s.object)
	return s
}

// plainFields gives, for an endpoint, the Go fields whose changes it stores as they are.
var plainFields = map[string][]string{"": {"ObjectMeta", "Spec", "Data"}, statusSubresource: {"Status"}}

// changeInBatch returns what mutate makes of current, if the next caller can build on that.
func (c *call) changeInBatch(ctx context.Context, current snapshot, unsaved bool) (snapshot, *outcome) {
	obj := deepCopy(current.object)
	if skipped, failure := c.runMutate(ctx, obj); skipped || failure != nil {
		return snapshot{}, unsent(fromServer, failure)
	}
	// Once the batch has a write to make, a plain change joins it without being encoded.
	if unsaved && c.changedIdentity(current.object, obj) == "" {
		changed := deepcopy.ChangedFields(current.object, obj)
		if len(changed) > 0 && !slices.ContainsFunc(changed, func(field string) bool { return !slices.Contains(plainFields[c.subresource], field) }) {
			return snapshot{object: obj}, nil
		}
	}
	current = c.encoded(current)
	switch edited, failure := c.checkEdited(current.object, obj); {
	case !c.needsWrite(current, edited):
		return snapshot{}, unsent(fromServer, failure)
	case edited.sections["stringData"] != nil || len(c.changedOutOfScope(current, *edited)) > 0:
		// The next mutate would see what a read would never show: a Secret's write-only
		// field, or a change that the endpoint may drop.
		return snapshot{}, goAlone()
	default:
		return *edited, nil
	}
}

func (c *call) sendInBatch(ctx context.Context) *outcome {
	r := c.sendShared(ctx)
	if r.err == nil {
		r.object = deepCopy(r.object)
	}
	out := c.writeOutcome(r.reply, r.original)
	out.noRival = r.noRival
	return out
}

// followBatch returns concluded if the write that it rests on is stored.
func (c *call) followBatch(ctx context.Context, concluded *outcome) *outcome {
	defer c.releaseTurns()
	r := c.sendShared(ctx)
	if r.err == nil || concluded.heldBack {
		return concluded.withCopyOf(r.object)
	}
	out := requestFailed(updateRequest, r.reply)
	out.source, out.bystander, out.noRival = fromBatch, true, r.noRival
	return out
}

func (c *call) sendShared(ctx context.Context) batchReply {
	r, err := c.share.Send(ctx)
	if err != nil {
		r.reply = c.failedReply(ReasonOutcomeUnknown, err)
	}
	return r
}

// batchStore makes a batch's requests, with the client of its first caller.
type batchStore struct {
	objectClient
	withoutTurns bool
	write        *write
}

// newBatchStore runs on the batch's goroutine, and uses only what never changes in a call.
func (c *call) newBatchStore() batch.Store[batchValue, batchReply] {
	b := &batchStore{objectClient: newObjectClient(c.endpoint, c.name), withoutTurns: c.withoutTurns}
	b.options = c.options
	return b
}

func (b *batchStore) Load(ctx context.Context) batchValue {
	b.began = time.Now()
	read := b.read(ctx)
	if read.err == nil && !b.withoutTurns {
		if last, _ := b.queueFor(ctx, read.object, time.Time{}); last.supersedes(read.object) {
			read = b.read(ctx)
		}
	}
	if read.err != nil {
		return batchValue{batchRead: &batchRead{read: read}}
	}
	original, err := b.snapshot(read.object)
	if err != nil {
		return batchValue{batchRead: &batchRead{read: b.failedReply(ReasonRejected, err)}}
	}
	return batchValue{batchRead: &batchRead{read, original}, current: original}
}

func (b *batchStore) Save(ctx context.Context, v batchValue) batchReply {
	if v.create != nil {
		return batchReply{reply: b.send(ctx, v.create)}
	}
	if b.write != nil {
		b.began = time.Now()
		return batchReply{reply: b.send(ctx, b.write), original: v.original}
	}
	edited, err := b.snapshot(v.current.object)
	if err == nil {
		b.write, err = b.newUpdate(v.original, edited)
	}
	if err != nil {
		return batchReply{reply: b.failedReply(ReasonRejected, err)}
	}
	r := batchReply{reply: b.send(ctx, b.write), original: v.original}
	if r.reason == ReasonConflict {
		// A webhook may have answered one caller's change with 409.
		now := b.read(ctx)
		r.noRival = now.err == nil && now.object.GetResourceVersion() == v.original.object.GetResourceVersion()
	}
	return r
}

func (b *batchStore) Close() { b.releaseTurns() }
