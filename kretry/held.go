package kretry

import "context"

// held starts from an object that may be stale: From's, a cache's, or the result of the
// caller ahead in the queue. Only a successful write from such an object is final.
type held struct {
	store
	// first, if not nil, is what the next prepare offers.
	first *state
	// trusted lets a no-op, or an error from mutate, stand as well.
	trusted bool
	// unchecked is the failure that the next live read is to check.
	unchecked *failure
}

func (h *held) prepare(ctx context.Context, e *editor) (draft, *failure) {
	if base := h.first; base != nil {
		h.first = nil
		return h.edit(ctx, e, base)
	}
	d, f := h.store.prepare(ctx, e)
	if f.isForbiddenRead() && h.unchecked != nil {
		f.err = e.notChecked(h.unchecked.err, f.cause)
	} else if f == nil || f.request != readRequest {
		h.unchecked = nil
	}
	return d, f
}

func (h *held) edit(ctx context.Context, e *editor, base *state) (draft, *failure) {
	d, f := e.edit(ctx, base)
	switch {
	case base.live, d.write != nil, e.sawDeletion, ctx.Err() != nil,
		h.trusted && (f == nil || f.reason == ReasonMutateFailed || f.reason == ReasonGone):
		return d, f
	case f != nil && f.reason != ReasonGone && f.reason != ReasonReplaced:
		// A stale cache must not make a caller ignore an object as gone or replaced.
		h.unchecked = f
	}
	return draft{}, readAgain()
}

func (h *held) write(ctx context.Context, w *write) (*state, *failure) {
	answer, f := h.store.write(ctx, w)
	if f == nil || w.base.live || w.resent || f.mayBeStored() || f.stale || w.kind == deleteRequest && f.reason == ReasonGone {
		return answer, f
	}
	if f.lostRace(true) {
		f.stale, h.unchecked = true, f
	}
	return answer, f
}
