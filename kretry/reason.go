package kretry

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// A Reason classifies a failure. The values are fit for a metric's label. Later
// releases may add more.
type Reason string

// The reasons that [ReasonFor] returns.
const (
	ReasonNone              Reason = ""                   // no error
	ReasonConflict          Reason = "conflict"           // another writer came first
	ReasonThrottled         Reason = "throttled"          // the server answered 429
	ReasonTransient         Reason = "transient"          // a read failed, or a write failed before its commit
	ReasonGone              Reason = "gone"               // the object does not exist
	ReasonReplaced          Reason = "replaced"           // see ErrReplaced
	ReasonRejected          Reason = "rejected"           // the server refused: invalid, forbidden and so on
	ReasonOutcomeUnknown    Reason = "outcome_unknown"    // see ErrOutcomeUnknown
	ReasonPartialWrite      Reason = "partial_write"      // see ErrPartialWrite
	ReasonNoSubresource     Reason = "no_subresource"     // see ErrNoSubresource
	ReasonGenerationChanged Reason = "generation_changed" // see ErrGenerationChanged
	ReasonIdentityChanged   Reason = "identity_changed"   // see ErrIdentityChanged
	ReasonMutateFailed      Reason = "mutate_failed"      // mutate returned an error, or panicked
	ReasonCanceled          Reason = "canceled"           // the context was done
	ReasonInvalidOption     Reason = "invalid_option"     // see ErrInvalidOption
	ReasonOther             Reason = "other"              // an error from elsewhere that fits none of these
)

// ReasonFor classifies err. For [ErrExhausted] it gives the reason of the last
// failure. An error that no call returned is judged by its status code alone, as
// a conflict, throttled or rejected; its 404 may be about anything, and so is not
// gone. Joined errors have a reason only if they all have the same, except that
// any unknown outcome prevails.
func ReasonFor(err error) Reason {
	switch {
	case err == nil:
		return ReasonNone
	case errors.Is(err, ErrOutcomeUnknown):
		return ReasonOutcomeUnknown
	}
	parts := separate(err)
	reason := reasonForPart(parts[0])
	if slices.ContainsFunc(parts[1:], func(part error) bool { return reasonForPart(part) != reason }) {
		return ReasonOther
	}
	return reason
}

func reasonForPart(err error) Reason {
	var own *callError
	switch {
	case errors.As(err, &own):
		return own.reason
	case errors.As(err, new(notCached)):
		return ReasonGone
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return ReasonCanceled
	case apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err):
		return ReasonRejected
	}
	if reason, ok := refusal(statusOf(err).Code); ok {
		return reason
	}
	return ReasonOther
}

// separate takes joined and aggregated errors apart, so that one which is safe to
// ignore cannot speak for the others. It returns at least one part.
func separate(err error) []error {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		var joined []error
		switch inner := inner.(type) { //nolint:errorlint // This walks the tree itself.
		case *callError:
			return []error{inner}
		case interface{ Errors() []error }:
			joined = inner.Errors()
		case interface{ Unwrap() []error }:
			joined = inner.Unwrap()
		}
		var parts []error
		for _, part := range joined {
			parts = append(parts, separate(part)...)
		}
		if len(parts) > 0 {
			return parts
		}
	}
	return []error{err}
}

// IsGone reports whether a call's object was deleted or replaced, which a
// reconciler can usually ignore. Unlike apierrors.IsNotFound, it is false for a
// NotFound that came from mutate, from a webhook or from any other code, and for
// one that is joined to another failure.
func IsGone(err error) bool {
	return !errors.Is(err, ErrOutcomeUnknown) && !slices.ContainsFunc(separate(err), func(part error) bool {
		reason := reasonForPart(part)
		return reason != ReasonGone && reason != ReasonReplaced
	})
}

// RetryAfter reports whether making the same call again is both safe and likely
// to help, and how long to wait first. That holds for [ErrExhausted], unless the
// outcome is unknown and the call was not [Idempotent]. It also holds for the
// conflict of [IfUnchanged], once the change is worked out again. Of other packages'
// errors, it holds for a 409 Conflict and a 429. For joined errors it must hold
// for each, and the delay is the longest, even if it does not.
func RetryAfter(err error) (delay time.Duration, ok bool) {
	ok = true
	for _, part := range separate(err) {
		partDelay, partOK := retryPartAfter(part)
		delay, ok = max(delay, partDelay), ok && partOK
	}
	return delay, ok
}

func retryPartAfter(err error) (time.Duration, bool) {
	var own *callError
	if errors.As(err, &own) {
		if !own.retryable || own.unconfirmed != nil && !own.idempotent {
			return 0, false
		}
		return own.delay, true
	}
	if reason := reasonForPart(err); reason == ReasonConflict || reason == ReasonThrottled {
		return suggestedDelay(err), true
	}
	return 0, false
}

func suggestedDelay(err error) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return time.Duration(max(seconds, 0)) * time.Second
}
