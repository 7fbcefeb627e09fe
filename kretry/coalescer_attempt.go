package kretry

import (
	"context"
	"time"

	"github.com/retry-gen/retry-gen/kretry/internal/jsonform"
)

// maxSharedConflicts is how many shared writes may draw a 409 before a call
// suspects that the cause is a member's change, not a rival.
const maxSharedConflicts = 8

// sharingHistory is what a call has learnt from its earlier batches.
type sharingHistory struct {
	conflicts int
	// conflictedAt is the resourceVersion of the last shared write that drew a 409.
	conflictedAt string
	solo         bool
	// due is the end of a backoff that the next attempt serves in the lane.
	due         time.Time
	lastSetback *setback
}

// turn is what a member made of the chain.
type turn struct {
	changed bool
	// err is a verdict that stands only once the chain is stored.
	err *callError
}

// attemptInLane stands in for attempt when there is a Coalescer. The loop around
// it, and so the limits and the decision table, are the same.
func (c *call) attemptInLane(ctx context.Context) outcome {
	key, mergeable := c.laneKey()
	if !mergeable {
		return c.attempt(ctx)
	}
	if out, done := c.followOrders(ctx, key); done {
		return out
	}
	if ctx.Err() != nil {
		return outcome{err: canceled(ctx, nil)}
	}
	if last := c.sharing.lastSetback; last != nil && c.maxElapsed > 0 && time.Since(c.started) >= c.maxElapsed {
		c.report.Attempts-- // the limit came before this one's turn
		return outcome{err: exhausted(last, 0)}
	}
	return c.attempt(ctx)
}

// pauseInLane stands in for pause. The default backoff after a conflict is served
// in the lane's queue, and ends early if a round starts anyway: joining it costs
// the server nothing, whereas members who woke one by one would make small
// batches that collide with other processes' for ever.
func (c *call) pauseInLane(ctx context.Context, s *setback) *callError {
	c.sharing.lastSetback = s
	_, mergeable := c.laneKey()
	if !mergeable || c.sharing.solo || c.backOff != nil || s.reason != ReasonConflict || s.reply.hint > 0 {
		return c.pause(ctx, s)
	}
	delay, err := c.schedule(ctx, s)
	c.sharing.due = time.Now().Add(delay)
	return err
}

// followOrders is not done if the member left the lane with nothing sent.
func (c *call) followOrders(ctx context.Context, key laneKey) (out outcome, done bool) {
	m := &member{ctx: ctx, call: c, orders: make(chan order, 1), solo: c.sharing.solo, due: c.sharing.due}
	c.sharing.due = time.Time{}
	c.coalescer.join(key, m)
	defer m.leave() // also passes the turn on after a panic

	mutate := c.mutate
	c.mutate = m.lane.timed(mutate)
	defer func() { c.mutate = mutate }()

	var last turn
	for !done {
		o, ok := m.await()
		if !ok {
			return outcome{}, false
		}
		switch o.kind {
		case orderAlone:
			return c.attempt(ctx), true
		case orderReadFailed:
			return c.readFailed(ctx, o.read), true
		case orderMutate:
			out, done = c.takeTurn(m, o, &last)
		case orderWrite:
			out, done = c.followWrite(m, o.write, last)
		}
	}
	return out, true
}

func (c *call) takeTurn(m *member, o order, t *turn) (out outcome, done bool) {
	c.held = nil
	if err := c.admit(o.tip); err != nil {
		return outcome{err: err}, true
	}
	if version := o.tip.GetResourceVersion(); version != "" && version == c.sharing.conflictedAt {
		// No rival wrote, so admission refused somebody's change with that 409.
		c.sharing.solo = true
		m.goSolo()
		return outcome{}, false
	}
	edited, err := c.edit(m.ctx, o.tip)
	switch {
	case err != nil && (!o.unstored || err.reason == ReasonCanceled):
		return outcome{err: err}, true
	case edited == nil && !o.unstored:
		return outcome{object: deepCopy(o.tip)}, true
	case edited == nil:
		*t = turn{err: err}
		o.seat.answer <- nil
	case !c.canBeBuiltOn(o.tip, edited):
		m.goSolo()
	default:
		*t = turn{changed: true}
		// edited may share memory with the caller, whom the batch can outlive.
		o.seat.answer <- deepCopy(edited)
	}
	return outcome{}, false
}

// canBeBuiltOn is false for a change that a later read would not show as it was
// made: one that the endpoint may drop, or a Secret's write-only stringData,
// which the next mutate may rightly assume to be empty and overwrite.
func (c *call) canBeBuiltOn(tip, edited Object) bool {
	_, writeOnly := jsonform.Of(edited)["stringData"]
	return !writeOnly && len(c.changedOutOfScope(tip, edited)) == 0
}

func (c *call) followWrite(m *member, w *sharedWrite, t turn) (out outcome, done bool) {
	send := w.sender()
	first := send(m.ctx)
	reason := ReasonNone
	if first.err != nil {
		reason = classify(updateRequest, first.err)
	}
	if reason == ReasonConflict {
		c.sharing.conflicts++
		c.sharing.conflictedAt = w.base.GetResourceVersion()
		c.sharing.solo = c.sharing.conflicts >= maxSharedConflicts
	}
	switch {
	case reason == ReasonRejected, reason == ReasonGone, reason == ReasonOutcomeUnknown && !t.changed:
		// Whose fault it is, or what this member should conclude, only an
		// attempt of its own can tell.
		m.goSolo()
		return outcome{}, false
	case t.changed:
		return c.commit(m.ctx, w.write, first, send), true
	case first.err != nil:
		return c.judge(m.ctx, updateRequest, first, 0), true
	case t.err != nil:
		return outcome{err: t.err}, true
	}
	return outcome{object: first.object}, true
}
