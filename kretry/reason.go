package kretry

import (
	"context"
	"errors"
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
	ReasonTransient         Reason = "transient"          // a read failed, or a write was not sent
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
// failure. An error that no call of this package returned is judged by its
// status code alone: a 409 Conflict, 404, 429, or another 4xx.
func ReasonFor(err error) Reason {
	var own *callError
	switch {
	case err == nil:
		return ReasonNone
	case errors.Is(err, ErrOutcomeUnknown):
		return ReasonOutcomeUnknown
	case errors.As(err, &own):
		return own.reason
	case errors.Is(err, ErrInvalidOption): // an adapter's own refusal
		return ReasonInvalidOption
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return ReasonCanceled
	case apierrors.IsAlreadyExists(err):
		return ReasonRejected
	}
	if reason, ok := refusal(err); ok {
		return reason
	}
	return ReasonOther
}

// IsGone reports whether the call's object was deleted or replaced, which a
// reconciler can usually ignore. Unlike apierrors.IsNotFound, it is false for a
// NotFound that mutate returned.
func IsGone(err error) bool {
	reason := ReasonFor(err)
	return reason == ReasonGone || reason == ReasonReplaced
}

// RetryAfter reports whether making the same call again is both safe and likely
// to help, and how long to wait first. That holds for [ErrExhausted], unless the
// outcome is unknown and the call was not [Idempotent]. Of other packages'
// errors, it holds for a 409 Conflict and a 429.
func RetryAfter(err error) (time.Duration, bool) {
	var own *callError
	if errors.As(err, &own) {
		if !own.retryable || !own.idempotent && errors.Is(err, ErrOutcomeUnknown) {
			return 0, false
		}
		return own.delay, true
	}
	if reason := ReasonFor(err); reason == ReasonConflict || reason == ReasonThrottled {
		return suggestedDelay(err), true
	}
	return 0, false
}

func suggestedDelay(err error) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return time.Duration(max(seconds, 0)) * time.Second
}
