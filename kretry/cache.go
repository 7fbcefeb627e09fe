package kretry

import (
	"context"
	"math"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/retry-gen/retry-gen/kretry/internal/send"
)

// A cache is one call's use of its caller's cache, and of what this process knows better.
// The methods of a nil cache do nothing.
type cache struct {
	*target
	// passed is the object that the caller named the call's object by.
	passed Object
	// shown is what the cache or the memory had, or nil.
	shown Object
	// isLive says that a server answered the client's read. A client may cache only some kinds.
	isLive bool
}

func (c *cache) key() memoryKey {
	key := memoryKey{objectType: c.objectType, namespace: c.namespace, name: c.name}
	if c.ownMemory == nil {
		key.kind = c.kind // unstructured objects of every kind share a type
	}
	return key
}

// lookUp returns the state for the first attempt, or nil if that needs a live read. It
// also gives the guard its view.
func (c *cache) lookUp(ctx context.Context, e *editor) *state {
	if c.ready != nil && c.ready(ctx) != nil {
		return nil // the live read will tell
	}
	// The memory comes first. Were it second, another goroutine could find the cache caught up
	// and forget the result in between, which would leave this one with the older object.
	known := c.memory().recall(c.key())
	var cached Object
	result := new(send.Tracer).Do(ctx, func(ctx context.Context) (err error) {
		cached, err = c.cached(ctx, c.name)
		return err
	})
	c.isLive = result.Delivery == send.Answered
	if e.guard.mayAdopt = e.guard.catchesBlindWrites && e.mayCreate() && !c.isLive; known != nil && known.created {
		e.guard.created = known.result.GetUID()
	}
	switch {
	case apierrors.IsNotFound(result.Err) && e.mayCreate():
		return &state{notFound: &failure{cause: result.Err}, live: c.isLive}
	case result.Err != nil:
		e.guard.mayAdopt = false
		return nil
	case c.isLive:
		base := stateOf(cached)
		base.live, base.onWire = true, true
		return base
	}

	c.shown = c.memory().passedOn(c.key(), c.memory().newest(c.key(), known, cached), c.passed)
	base := stateOf(c.shown)
	switch {
	case !e.guard.catchesBlindWrites:
	case e.guard.view == nil, isSameVersion(c.passed, c.shown):
		e.guard.view = base
	case isSameVersion(c.passed, cached):
		e.guard.view = stateOf(cached) // the caller may have edited its own copy
	}
	switch {
	case isOlder(versionOf(c.shown), versionOf(c.passed)), known.outdates(c.shown):
		return nil
	case c.verb == verbCreateOrUpdate && awaitsDeletion(c.shown):
		return nil
	case c.shown.GetUID() != cached.GetUID() && c.ownMemory == nil:
		return nil // a shared client may choose its cluster by the context
	}
	return base
}

// storedNothing reports whether the same change to the same version has been tried.
func (c *cache) storedNothing(w *write) bool {
	return c != nil && c.memory().recall(c.key().of(settled{})) != nil && c.memory().recall(c.settledKey(w)) != nil
}

func (c *cache) settledKey(w *write) memoryKey {
	edited, _ := w.edited.snapshot()
	return c.key().of(settled{edited.Digest(), c.subresource, c.options.update.FieldManager, c.options.method})
}

// learn takes the end of a call.
func (c *cache) learn(result Object, w *write, report Report, inDoubt bool, err *callError) {
	if c == nil || c.options.dryRun() {
		return
	}
	gone := err != nil && (err.reason == ReasonGone || err.reason == ReasonReplaced)
	switch {
	case w != nil && w.kind == deleteRequest && (err == nil || gone || inDoubt):
		c.doubt(w.base.object, math.MaxUint64)
	case inDoubt && w != nil:
		c.doubt(w.base.object, versionOf(w.base.object))
	case gone && c.shown != nil && (c.passed.GetUID() == "" || c.passed.GetUID() == c.shown.GetUID()):
		c.doubt(c.shown, math.MaxUint64)
	case result == nil:
	case w != nil && err == nil && w.storedNothing:
		// The first key spares other objects' calls the digest.
		c.keep().note(c.key().of(settled{}))
		c.keep().note(c.settledKey(w))
	case report.Changed() && isSameVersion(result, c.shown) && !awaitsDeletion(result):
		c.keep().keepResult(c.key().of(unversioned{}), result, false)
	}
	// A dry run's result has no version, and an aggregated server's may not be a number.
	if versionOf(result) != 0 && c.verb != verbDelete && !c.isLive && (!isSameVersion(result, c.shown) || awaitsDeletion(result) && report.Written) {
		c.keep().keepResult(c.key(), result, report.Created)
	}
}

func (c *cache) doubt(obj Object, through uint64) {
	if !c.isLive {
		c.keep().doubt(c.key(), obj.GetUID(), through)
	}
}

// memory returns nil if nothing is known.
func (c *cache) memory() *memory {
	if c.ownMemory != nil {
		return c.ownMemory
	}
	return sharedMemory(c.connection(), false)
}

// keep returns the memory to add to. A fake has no cache that lags, and starts its
// versions again with each object, so only a writer remembers anything of one.
func (c *cache) keep() *memory {
	if c.ownMemory != nil || c.traits().Fake {
		return c.ownMemory
	}
	return sharedMemory(c.connection(), true)
}
