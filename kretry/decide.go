package kretry

import "time"

// This file is the table in docs/promise.md. Nothing in it waits, sends or reads
// a clock.

const (
	// An outage is better met by a requeue than by a worker that sleeps through it.
	maxTransientRetries = 3
	maxResends          = 3
	// After this many conflicts in batches, a call suspects that the cause is
	// another caller's change, which a webhook answers with 409.
	maxBatchConflicts = 8
)

// A source is where the object that mutate saw came from.
type source int

const (
	// fromServer is a live read in this attempt.
	fromServer source = iota
	// fromBeforeWait is a live read that has since waited for its turn.
	fromBeforeWait
	// fromHeld may be stale: From's object, or the result of the caller ahead in the queue.
	fromHeld
	// fromCache is the call's own read of a cache.
	fromCache
	// fromBatch holds other callers' changes, and the write is shared with them.
	fromBatch
)

// A situation is what decide needs to know of a step's outcome.
type situation struct {
	// request is noRequest if the step ended before its write, as after a no-op.
	request requestKind
	// reason is ReasonNone after a success or a no-op.
	reason Reason
	source source

	// accepted says that the server answered the write with success.
	accepted bool
	// forbidden says that the server answered 403.
	forbidden bool
	// unexplained404 may mean a missing object, a missing subresource or a webhook's refusal.
	unexplained404 bool
	// canPatchInstead marks the PUT that removes a last finalizer under WithPatch.
	canPatchInstead bool
	// heldBack marks a write that was not sent because its base will not do.
	heldBack bool
	// outOfTime says that the call reached its time limit in a queue.
	outOfTime bool

	// bystander marks a caller that added no change to its batch's write.
	bystander bool
	// noRival says that the batch's write drew a 409 though nobody else had written.
	noRival bool
}

// history is what decide remembers of a call's earlier steps.
type history struct {
	// inDoubt says that a write may have been stored.
	inDoubt bool
	// resends counts those of the current write.
	resends int
	// transients counts transient failures and unconfirmed creates.
	transients     int
	batchConflicts int
	// alone says that the call joins no more batches.
	alone bool
	// checksFailure says that the next live read checks a failure on a held or
	// cached object. If that read is forbidden, the call returns the failure.
	checksFailure bool
}

// policy is what the caller has asked for.
type policy struct {
	idempotent, trustCached, canceled bool
	// mayCreate is true for a CreateOrUpdate that is tied to no one object.
	mayCreate bool
	opinion   Decision
}

type step int

const (
	noStep step = iota

	// These end the call.
	stepStop          // with the outcome as it is
	stepStopUnchecked // with the failure that the read was to check
	stepCancel        // with the context's error
	stepGiveUp        // with ErrExhausted

	// These follow a backoff, if the limits allow one.
	stepRetry  // read and mutate again, as a new attempt
	stepResend // send the same write again

	// These follow at once, within the same attempt.
	stepReadAgain       // mutate a fresher object
	stepGoAlone         // read, mutate and write outside any batch
	stepExplainNotFound // read, to learn what a 404 meant
	stepSendPatch       // send the patch in place of the refused PUT
)

// decide says what a call does next. It lets mutate run again only if no run can
// have been committed, or if the caller does not mind.
func decide(s situation, h history, p policy) (step, history) {
	next := followUp(s, h, p)
	switch {
	case next == noStep:
		next = conclude(s, h, p)
	case p.canceled:
		next = stepCancel
	}
	return next, h.after(s, next)
}

// followUp handles the outcomes that say nothing certain of the live object and of
// this caller's own change, and that cannot have stored it. For any other it returns noStep.
func followUp(s situation, h history, p policy) step {
	unsent, refused, conflict := s.request == noRequest, s.refused(), s.reason == ReasonConflict
	trusted := p.trustCached && unsent && (s.reason == ReasonNone || s.reason == ReasonMutateFailed || s.reason == ReasonGone)
	switch {
	case s.accepted, s.outOfTime, h.resends > 0, s.reason == ReasonCanceled:
		return noStep
	case s.heldBack:
		return stepReadAgain
	case s.source == fromBatch && (unsent || s.bystander && s.reason == ReasonOutcomeUnknown):
		return stepGoAlone
	case s.source == fromBatch && refused && (!conflict || s.noRival):
		return stepGoAlone // only a write of its own can show whose change was at fault
	case s.source == fromBatch:
		return noStep
	case s.canPatchInstead && s.reason == ReasonRejected && !s.unexplained404:
		return stepSendPatch
	case s.source == fromHeld && (unsent || refused),
		s.source == fromCache && (unsent || refused) && !trusted,
		s.source == fromBeforeWait && conflict:
		return stepReadAgain
	case s.unexplained404:
		return stepExplainNotFound
	}
	return noStep
}

func conclude(s situation, h history, p policy) step {
	switch {
	case s.accepted, s.request == noRequest && !s.outOfTime:
		return stepStop
	case p.canceled:
		return stepCancel
	case s.outOfTime:
		return stepGiveUp
	case s.request == readRequest && s.forbidden && h.checksFailure && p.opinion != DecisionRetry:
		return stepStopUnchecked
	case p.opinion == DecisionStop:
		return stepStop
	case s.reason == ReasonOutcomeUnknown || h.resends > 0:
		return concludeInDoubt(s, h, p)
	case p.opinion == DecisionRetry, s.lostRace(p.mayCreate), s.reason == ReasonThrottled:
		return stepRetry
	case s.reason != ReasonTransient:
		return stepStop
	case h.transients >= maxTransientRetries:
		return stepGiveUp
	}
	return stepRetry
}

func concludeInDoubt(s situation, h history, p policy) step {
	switch {
	case s.request == createRequest && !p.idempotent:
		// No resourceVersion guards a POST: after a deletion it succeeds twice.
		return stepStop
	case s.request == createRequest && h.transients >= maxTransientRetries && p.opinion != DecisionRetry:
		return stepGiveUp
	case s.request == createRequest:
		return stepRetry
	case s.refused() && p.idempotent && (s.lostRace(p.mayCreate) || p.opinion == DecisionRetry):
		return stepRetry
	case s.refused():
		// The refusal may be due to our own first send, so it settles nothing.
		return stepStop
	case h.resends >= maxResends && p.opinion != DecisionRetry:
		return stepGiveUp
	}
	// Of several writes with one resourceVersion, at most one commits.
	return stepResend
}

func (h history) after(s situation, next step) history {
	unknown := s.reason == ReasonOutcomeUnknown && !s.bystander
	h.inDoubt = unknown || h.inDoubt && !s.accepted
	if next == stepResend {
		h.resends++
	} else {
		h.resends = 0
	}
	if s.reason == ReasonTransient || unknown && s.request == createRequest {
		h.transients++
	}
	if s.source == fromBatch && s.reason == ReasonConflict {
		h.batchConflicts++
	}
	h.alone = h.alone || next == stepGoAlone || h.batchConflicts >= maxBatchConflicts
	if s.request != readRequest {
		// A stale cache must not make a caller ignore an object as gone or replaced.
		seemsGone := s.request == noRequest && (s.reason == ReasonGone || s.reason == ReasonReplaced)
		h.checksFailure = next == stepReadAgain && s.reason != ReasonNone && !seemsGone
	}
	return h
}

// asksClassifier reports whether a request failed in a way that could end the
// call or cost it an attempt.
func asksClassifier(s situation, h history, p policy) bool {
	return s.request != noRequest && !s.accepted && !s.outOfTime && !p.canceled && followUp(s, h, p) == noStep
}

// keepsTurn reports whether the next step is still on the way to this write. A
// call that gave up its turn for it would find its object superseded again.
func keepsTurn(s situation, next step) bool {
	return next == stepResend || next == stepSendPatch || next == stepReadAgain && (s.heldBack || s.request != noRequest)
}

// limits is what is left of a call's limits.
type limits struct {
	lastAttempt, noWait bool
	// timeLeft is the longest backoff that WithMaxElapsed and the context allow.
	timeLeft time.Duration
}

func (l limits) allow(next step, delay time.Duration) bool {
	return (next == stepResend || next == stepRetry && !l.lastAttempt) && !l.noWait && delay <= l.timeLeft
}

func (s situation) refused() bool {
	return s.request != noRequest && (s.reason == ReasonConflict || s.reason == ReasonGone || s.reason == ReasonRejected)
}

func (s situation) lostRace(mayCreate bool) bool {
	return s.reason == ReasonConflict || s.reason == ReasonGone && mayCreate
}
