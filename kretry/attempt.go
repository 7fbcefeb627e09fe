package kretry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// attempt reads, mutates and writes once.
func (c *call) attempt(ctx context.Context) outcome {
	if held := c.held; held != nil {
		c.held = nil
		if out, trusted := c.attemptFromHeld(ctx, held); trusted {
			return out
		}
		if ctx.Err() != nil {
			return outcome{err: canceled(ctx, nil)}
		}
		c.logRecheck(ctx)
	}

	began := time.Now()
	read := c.read(ctx, began)
	if read.err != nil {
		if c.mayCreate() && classify(readRequest, read.err) == ReasonGone {
			return c.attemptCreate(ctx, began, read.err)
		}
		return c.readFailed(ctx, read)
	}
	base := read.object
	if err := c.admit(base); err != nil {
		return outcome{err: err}
	}
	edited, err := c.edit(ctx, base)
	switch {
	case err != nil:
		return outcome{err: err}
	case edited == nil:
		return outcome{object: base}
	}
	w := c.newWrite(began, base, edited)
	return c.commit(ctx, w, w.send(ctx), w.send)
}

// attemptFromHeld tries From's object. It may be stale, so only what the server
// stored, or never looked at, is trusted.
func (c *call) attemptFromHeld(ctx context.Context, held Object) (out outcome, trusted bool) {
	began := time.Now()
	if c.admit(held) != nil {
		return outcome{}, false
	}
	edited, _ := c.edit(ctx, held)
	if edited == nil {
		return outcome{}, false
	}
	w := c.newWrite(began, held, edited)
	first := w.send(ctx)
	if first.err != nil {
		if reason := classify(updateRequest, first.err); reason == ReasonConflict || reason == ReasonGone || reason == ReasonRejected {
			return outcome{}, false
		}
	}
	return c.commit(ctx, w, first, w.send), true
}

func (c *call) attemptCreate(ctx context.Context, began time.Time, notFound error) outcome {
	blank := c.newObject()
	blank.SetName(c.name)
	blank.SetNamespace(c.namespace)
	edited, err := c.runMutate(ctx, blank)
	switch {
	case err != nil:
		return outcome{err: err}
	case edited == nil:
		return outcome{err: failed(ReasonGone, nil, notFound)}
	}
	w := c.newCreate(began, blank, edited)
	return c.commit(ctx, w, w.send(ctx), w.send)
}

// admit checks that obj is the object that the caller means, and pins its UID.
func (c *call) admit(obj Object) *callError {
	if c.uid != "" && obj.GetUID() != c.uid && !c.mayCreate() {
		return failed(ReasonReplaced, ErrReplaced,
			fmt.Errorf("its UID is %s, not %s; work out the change afresh for the new object", obj.GetUID(), c.uid))
	}
	c.uid = obj.GetUID()
	if c.generation != nil && obj.GetGeneration() != *c.generation {
		return failed(ReasonGenerationChanged, ErrGenerationChanged,
			fmt.Errorf("it is %d, not %d; work out the change afresh from the new spec", obj.GetGeneration(), *c.generation))
	}
	return nil
}

// edit returns base as mutate would have it, or nil if there is nothing to write.
func (c *call) edit(ctx context.Context, base Object) (Object, *callError) {
	edited, err := c.runMutate(ctx, base)
	if edited == nil || !c.alwaysWrite && unchanged(base, edited) {
		return nil, err
	}
	return edited, nil
}

// runMutate runs mutate on a copy of base. It returns neither for ErrSkip.
func (c *call) runMutate(ctx context.Context, base Object) (Object, *callError) {
	if ctx.Err() != nil {
		return nil, canceled(ctx, nil)
	}
	edited := deepCopy(base)
	err := c.mutate(edited)
	switch {
	case errors.Is(err, ErrIdentityChanged) && !errors.As(err, new(*callError)):
		return nil, failed(ReasonIdentityChanged, nil, err) // an adapter's own check
	case err != nil && slices.ContainsFunc(separate(err), func(part error) bool { return !errors.Is(part, ErrSkip) }):
		return nil, failed(ReasonMutateFailed, nil, err)
	case ctx.Err() != nil:
		return nil, canceled(ctx, nil)
	case err != nil:
		return nil, nil //nolint:nilerr // ErrSkip is no failure.
	}
	if field := c.changedIdentity(base, edited); field != "" {
		return nil, failed(ReasonIdentityChanged, ErrIdentityChanged,
			fmt.Errorf("metadata.%s differs; set the fields that you own rather than assigning the whole object or its metadata", field))
	}
	return edited, nil
}

func (c *call) changedIdentity(base, edited Object) string {
	// The server checks a new object's namespace against the client's.
	namespaceIsOpen := c.namespaceUnknown && base.GetNamespace() == ""
	switch {
	case edited.GetName() != base.GetName():
		return "name"
	case edited.GetNamespace() != base.GetNamespace() && !namespaceIsOpen:
		return "namespace"
	case edited.GetUID() != base.GetUID():
		return "uid"
	case edited.GetResourceVersion() != base.GetResourceVersion():
		return "resourceVersion"
	}
	return ""
}

// commit follows a write from its first reply until it is stored or has failed.
func (c *call) commit(ctx context.Context, w *write, r reply, resend func(context.Context) reply) outcome {
	for resends := 0; r.err != nil; resends++ {
		if resends == 0 && classify(w.request, r.err) == ReasonGone {
			return c.explainNotFound(ctx, w, r)
		}
		out := c.judge(ctx, w.request, r, resends)
		if out.setback == nil || out.setback.step != stepResend {
			return out
		}
		if err := c.pause(ctx, out.setback); err != nil {
			return outcome{err: err}
		}
		r = resend(ctx)
	}
	c.doubt = nil
	c.report.Written, c.report.Created = true, w.request == createRequest
	if c.dryRun() {
		r.object.SetResourceVersion("")
	}
	return outcome{object: r.object, err: c.checkStored(w, r.object)}
}
