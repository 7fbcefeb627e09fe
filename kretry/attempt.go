package kretry

import (
	"context"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/retry-gen/retry-gen/kretry/internal/deepcopy"
	"github.com/retry-gen/retry-gen/kretry/internal/send"
)

// The functions below that return an *outcome return nil to let the attempt go on.

// attempt reads, mutates and writes once. It reads nothing if it has a held or
// cached object, and leaves all three to a batch if it joins one.
func (c *call) attempt(ctx context.Context) *outcome {
	c.write = nil
	if out := c.prepareWithoutRead(ctx); out != nil {
		return out
	}
	if out := c.coalesce(ctx); out != nil {
		return out
	}
	if c.write == nil {
		if out := c.prepareFromRead(ctx, c.read(ctx)); out != nil {
			return out
		}
	}
	if out := c.awaitTurn(ctx); out != nil {
		return out
	}
	return c.sendWrite(ctx)
}

func (c *call) prepareWithoutRead(ctx context.Context) *outcome {
	held, readsCache := c.held, c.cached != nil && !c.cacheRead
	c.held, c.cacheRead = nil, true
	if held != nil {
		return c.prepareUpdate(ctx, reply{object: held}, fromHeld)
	}
	if !readsCache {
		return nil
	}
	// A client may cache only some kinds. If the server answers, the read is live.
	var cached Object
	result, from := new(send.Tracer).Do(ctx, func(ctx context.Context) (err error) {
		cached, err = c.cached(ctx, c.name)
		return err
	}), fromCache
	if result.Delivery == send.Answered {
		from = fromServer
	}
	switch {
	case result.Err == nil:
		return c.prepareUpdate(ctx, reply{object: cached, onWire: from == fromServer}, from)
	case ctx.Err() != nil:
		return unsent(from, canceled(ctx, nil))
	case apierrors.IsNotFound(result.Err) && c.mayCreate():
		return c.prepareCreate(ctx, result.Err, from)
	}
	return nil // the live read will tell
}

func (c *call) prepareFromRead(ctx context.Context, read reply) *outcome {
	switch {
	case read.err == nil:
		return c.prepareUpdate(ctx, read, fromServer)
	case read.reason == ReasonGone && c.mayCreate():
		return c.prepareCreate(ctx, read.err, fromServer)
	}
	return c.readFailed(read)
}

// prepareUpdate runs mutate on the object that was read, and sets c.write.
func (c *call) prepareUpdate(ctx context.Context, read reply, from source) *outcome {
	if failure := c.checkPreconditions(read.object, read.onWire); failure != nil {
		return unsent(from, failure)
	}
	// Encoding would be most of the cost of a no-op on a cached object. It can wait until
	// after mutate, unless an outdated DeepCopy lets mutate edit the original too.
	obj := deepCopy(read.object)
	var base snapshot
	var err error
	exactCopy := deepcopy.IsExact(read.object, obj)
	if !exactCopy {
		base, err = c.snapshot(read.object)
	}
	if skipped, failure := c.runMutate(ctx, obj); skipped || failure != nil {
		return unsent(from, failure).withCopyOf(read.object)
	}
	if exactCopy {
		if !c.alwaysWrite && deepcopy.IsExact(read.object, obj) {
			return &outcome{situation: situation{source: from}, object: obj}
		}
		base, err = c.snapshot(read.object)
	}
	if err != nil {
		return unsent(from, notSendable(err))
	}
	edited, failure := c.checkEdited(read.object, obj)
	if !c.needsWrite(base, edited) {
		return unsent(from, failure).withCopyOf(read.object)
	}
	if c.write, err = c.newUpdate(base, *edited); err != nil {
		return unsent(from, notSendable(err))
	}
	c.write.source = from
	if c.write.needsLiveBase && from != fromServer {
		return readAgain()
	}
	return nil
}

// prepareCreate runs mutate on a new object, and sets c.write.
func (c *call) prepareCreate(ctx context.Context, notFound error, from source) *outcome {
	template, err := c.template()
	if err != nil {
		return unsent(from, notSendable(err))
	}
	switch edited, failure := c.edit(ctx, template); {
	case failure != nil:
		return unsent(from, failure)
	case edited == nil:
		return unsent(from, failed(ReasonGone, nil, notFound))
	default:
		c.write = c.newCreate(template, *edited)
		c.write.source = from
		return nil
	}
}

func (c *call) template() (snapshot, error) {
	obj := c.createFrom
	if obj == nil {
		obj = c.newObject()
	}
	obj, err := normalized(obj)
	if err != nil {
		return snapshot{}, err
	}
	obj = deepCopy(obj)
	obj.SetName(c.name)
	if !c.namespaceUnknown {
		obj.SetNamespace(c.namespace)
	}
	return c.snapshot(obj)
}

// sendWrite sends or resends c.write.
func (c *call) sendWrite(ctx context.Context) *outcome {
	if c.share != nil {
		return c.sendInBatch(ctx)
	}
	return c.writeOutcome(c.send(ctx, c.write), c.write.base)
}

// writeOutcome takes the reply to c.write. original is what the server held before
// it, which in a batch is not what mutate saw.
func (c *call) writeOutcome(r reply, original snapshot) *outcome {
	w := c.write
	if r.err != nil {
		out := requestFailed(w.request, r)
		out.source, out.canPatchInstead = w.source, w.patchInstead != nil
		out.unexplained404 = w.request == updateRequest && statusOf(r.err).Code == http.StatusNotFound
		return out
	}
	c.report.Written, c.report.Created = true, w.request == createRequest
	// Finding out can cost an encoding, so it is done only if somebody may ask.
	c.report.storedNothing = (c.reportTo != nil || len(c.observers) > 0) && !c.storedSomething(w, original, r)
	if c.options.dryRun() {
		r.object.SetResourceVersion("")
	}
	return &outcome{situation: situation{request: w.request, accepted: true}, object: r.object, err: c.checkStored(w, r.object)}
}

func (c *call) readFailed(read reply) *outcome {
	out := requestFailed(readRequest, read)
	if statusOf(read.err).Code == http.StatusNotFound {
		out.unexplained404 = c.getParent != nil
		if read.reason == ReasonRejected {
			out.err.cause = fmt.Errorf("%w; check that the namespace is set, and that the API version is served", read.err)
		}
	}
	return out
}

func requestFailed(request requestKind, r reply) *outcome {
	return &outcome{
		situation: situation{request: request, reason: r.reason, forbidden: statusOf(r.err).Code == http.StatusForbidden},
		err:       failed(r.reason, nil, r.err),
		reply:     r,
	}
}

// unsent is the outcome of a step that ended before its write, with err or as a no-op.
func unsent(from source, err *callError) *outcome {
	out := &outcome{situation: situation{source: from}, err: err}
	if err != nil {
		out.reason = err.reason
	}
	return out
}

// readAgain is the outcome of a step whose object was no base for a write.
func readAgain() *outcome { return &outcome{situation: situation{heldBack: true}} }

// withCopyOf sets the result of a no-op. The original may be a cache's or a batch's.
func (out *outcome) withCopyOf(obj Object) *outcome {
	if out.err == nil && obj != nil {
		out.object = deepCopy(obj)
	}
	return out
}
