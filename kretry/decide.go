package kretry

// This file is the table in docs/promise.md. Nothing in it waits, sends or reads
// a clock.

// An outage is better met by a requeue than by a worker that sleeps through it.
const (
	maxTransientRetries = 3
	maxResends          = 3
)

// facts are what decide needs to know of a failure.
type facts struct {
	// request is noRequest if the call failed by itself, as when mutate returned an error.
	request requestKind
	reason  Reason
	// stale says that the failure tells nothing of the live object and this caller's own
	// change, and that the store has a fresher object to offer.
	stale bool
	// repeated says that a layer below sent the write twice, and the first may be stored.
	repeated bool
	// outOfTime says that the call reached its time limit in a queue.
	outOfTime bool
}

// history is what decide remembers of a call's earlier steps.
type history struct {
	// inDoubt says that a write may have been stored.
	inDoubt bool
	// resends counts those of the current write.
	resends int
	// transients counts transient failures and unconfirmed creates.
	transients int
}

// policy is what the caller has asked for.
type policy struct {
	idempotent, canceled bool
	// mayCreate is true for a CreateOrUpdate that is tied to no one object.
	mayCreate bool
	opinion   Decision
}

type step int

const (
	// These end the call.
	stepStop   step = iota // with the failure as it is
	stepCancel             // with the context's error
	stepGiveUp             // with ErrExhausted

	// These follow a backoff, if the limits allow one.
	stepRetry  // read and mutate again, as a new attempt
	stepResend // send the same write again

	// stepRepeat mutates a fresher object at once, within the same attempt.
	stepRepeat
)

// decide says what a call does next. It lets mutate run again only if no run can
// have been committed, or if the caller does not mind.
func decide(f facts, h history, p policy) (step, history) {
	next := nextStep(f, h, p)
	h.inDoubt = h.inDoubt || f.mayBeStored()
	if h.resends++; next != stepResend {
		h.resends = 0
	}
	if f.reason == ReasonTransient || f.mayBeStored() && f.request == createRequest {
		h.transients++
	}
	return next, h
}

func nextStep(f facts, h history, p policy) step {
	inDoubt := f.mayBeStored() || h.resends > 0
	switch {
	case f.request == noRequest && !f.stale && !f.outOfTime:
		return stepStop
	case p.canceled:
		return stepCancel
	case f.outOfTime:
		return stepGiveUp
	case f.stale && !inDoubt:
		return stepRepeat
	case p.opinion == DecisionStop:
		return stepStop
	case inDoubt:
		return nextStepInDoubt(f, h, p)
	case p.opinion == DecisionRetry, f.lostRace(p.mayCreate), f.reason == ReasonThrottled:
		return stepRetry
	case f.reason != ReasonTransient:
		return stepStop
	case h.transients >= maxTransientRetries:
		return stepGiveUp
	}
	return stepRetry
}

func nextStepInDoubt(f facts, h history, p policy) step {
	switch {
	case f.request == createRequest && !p.idempotent:
		// No resourceVersion guards a POST: after a deletion it succeeds twice.
		return stepStop
	case f.request == createRequest && h.transients >= maxTransientRetries && p.opinion != DecisionRetry:
		return stepGiveUp
	case f.request == createRequest:
		return stepRetry
	case f.refused() && p.idempotent && (f.lostRace(p.mayCreate) || p.opinion == DecisionRetry):
		return stepRetry
	case f.refused():
		// The refusal may be due to our own first send, so it settles nothing.
		return stepStop
	case h.resends >= maxResends && p.opinion != DecisionRetry:
		return stepGiveUp
	}
	// Of several writes with one resourceVersion, at most one commits.
	return stepResend
}

// asksClassifier reports whether a request failed in a way that could end the
// call or cost it an attempt.
func asksClassifier(f facts, p policy) bool {
	return f.request != noRequest && !f.stale && !f.outOfTime && !p.canceled
}

func (f facts) mayBeStored() bool { return f.reason == ReasonOutcomeUnknown || f.repeated }

func (f facts) refused() bool {
	return f.request != noRequest && (f.lostRace(true) || f.reason == ReasonRejected)
}

func (f facts) lostRace(mayCreate bool) bool {
	return f.reason == ReasonConflict || (f.reason == ReasonGone || f.reason == ReasonReplaced) && mayCreate
}
