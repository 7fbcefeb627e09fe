package kretry

import (
	"context"
	"fmt"
	"math"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/retry-gen/retry-gen/kretry/internal/send"
)

// A cache is one call's use of its caller's cache, and of what this process knows better.
type cache struct {
	*target
	guard *guard
	// shown is what the cache or the memory had, or nil.
	shown Object
	// isLive says that a server answered the client's read. A client may cache only some kinds.
	isLive bool
}

// lookUp returns the state for the first attempt, or nil if that needs a live read. It
// also tells the guard what the caller has seen.
func (c *cache) lookUp(ctx context.Context) *state {
	// The memory comes first. Were it second, another goroutine could find the cache caught up
	// and forget the result in between, which would leave this one with the older object.
	known := c.memory().recall(c.memoryKey(objectTopic))
	cached, err := c.read(ctx)
	c.guard.rodeOver = c.memory().recall(c.memoryKey(rodeOverTopic)).noted
	c.guard.mayAdopt = c.guard.catchesBlindWrites && c.mayCreate() && !c.isLive && (cached != nil || apierrors.IsNotFound(err))
	c.guard.created = known.created
	switch {
	case cached != nil && c.isLive:
		base := stateOf(cached)
		base.live, base.onWire = true, true
		return base
	case cached != nil:
		c.memory().forgetIfCaughtUp(c.memoryKey(objectTopic), known, cached)
	case c.standIn != nil:
		cached = c.standIn
	case apierrors.IsNotFound(err) && c.mayCreate():
		if c.guard.mayAdopt && c.guard.view == nil && c.guard.created != "" {
			c.guard.view = stateOf(known.result)
		}
		return &state{notFound: &failure{cause: err}, live: c.isLive}
	default:
		return nil
	}

	c.shown = c.memory().passedOn(c.memoryKey(unversionedTopic), known.newest(cached), c.passed)
	base := stateOf(c.shown)
	switch {
	case !c.guard.catchesBlindWrites:
	case isSameVersion(c.passed, cached) && !isSameVersion(cached, c.shown):
		asRead := stateOf(cached)
		c.guard.findEarlierEdits(asRead)
		if !c.memory().recall(c.memoryKey(mixedTopic + cached.GetResourceVersion())).noted {
			c.guard.view = asRead // the caller may have edited its own copy
		}
	case c.guard.view == nil, isSameVersion(c.passed, c.shown):
		c.guard.view = base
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

// read returns nil, nil if there is no cache. After any error but NotFound, the live read will tell.
func (c *cache) read(ctx context.Context) (cached Object, err error) {
	if c.Cached == nil || c.Ready != nil && c.Ready(ctx) != nil {
		return nil, nil //nolint:nilerr // A cache that is not ready counts as none.
	}
	result := new(send.Tracer).Do(ctx, func(ctx context.Context) (err error) {
		cached, err = c.Cached(ctx, c.name)
		return err
	})
	c.isLive = result.Delivery == send.Answered
	return cached, result.Err
}

// storedNothing reports whether the same change to the same version has been tried.
func (c *cache) storedNothing(w *write) bool {
	return c != nil && c.memory() != nil && c.memory().recall(c.settledKey(w)).noted
}

// settledKey is the same for a cached and a live copy of one version.
func (c *cache) settledKey(w *write) memoryKey {
	base := w.base.object
	return c.memoryKey(fmt.Sprintf("%x stores nothing in %s/%s at %q as %q, %d", diffContent(w.base, w.edited).Digest(),
		base.GetUID(), base.GetResourceVersion(), c.subresource, c.updateOptions.FieldManager, c.method))
}

// learn takes the end of a call. w is its last write, or the one that is in doubt.
func (c *cache) learn(result Object, w *write, report Report, inDoubt bool, f *failure) {
	if c == nil || c.dryRun() {
		return
	}
	switch {
	case f == nil && c.guard.ridesOver:
		c.keep().note(c.memoryKey(rodeOverTopic), true)
	case f != nil && c.guard.rodeOver:
		c.memory().note(c.memoryKey(rodeOverTopic), false) // the caller starts afresh
	}
	// A dry run keeps the version too, and a client may make one of any write. A writer's is its own.
	unconfirmed := report.Written && w.kind == updateRequest && isSameVersion(result, w.base.object) && c.ownMemory == nil
	switch {
	case w != nil && w.kind == deleteRequest && (f == nil || f.isGone() || inDoubt):
		c.keep().doubt(c.memoryKey(objectTopic), w.base.object, math.MaxUint64)
	case inDoubt, unconfirmed && awaitsDeletion(result):
		c.keep().doubt(c.memoryKey(objectTopic), w.base.object, versionOf(w.base.object))
	case f.isGone() && c.shown != nil && (isNil(c.passed) || c.passed.GetUID() == "" || c.passed.GetUID() == c.shown.GetUID()):
		c.keep().doubt(c.memoryKey(objectTopic), c.shown, math.MaxUint64)
	case f == nil && w != nil && w.storedNothing:
		c.keep().note(c.settledKey(w), true)
	case report.Changed() && isSameVersion(result, c.shown) && !awaitsDeletion(result):
		c.ownMemory.keepResult(c.memoryKey(unversionedTopic), result, false)
	}
	// An aggregated server's version may not be a number.
	isNews := !isSameVersion(result, c.shown) || report.Written && awaitsDeletion(result)
	if versionOf(result) != 0 && c.verb != verbDelete && !unconfirmed && isNews {
		c.keep().keepResult(c.memoryKey(objectTopic), result, report.Created)
	}
}
