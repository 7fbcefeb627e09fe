package kretry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrSkip is what mutate returns to end the call successfully without a write,
// whatever it has changed. For CreateOrUpdate on a missing object, the call then
// returns NotFound.
var ErrSkip = errors.New("skip the write")

// The errors that a call can match with [errors.Is].
var (
	// ErrExhausted means that a limit was reached, or that the next wait would
	// outlast the context. It wraps the last cause, so an exhausted conflict
	// still satisfies apierrors.IsConflict.
	ErrExhausted = errors.New("gave up retrying")

	// ErrOutcomeUnknown means that a write may or may not have been stored, or
	// may yet be. It satisfies no apierrors predicate, so that no outer loop
	// repeats the change and no IgnoreNotFound hides it.
	ErrOutcomeUnknown = errors.New("the write may or may not have been stored")

	// ErrPartialWrite means that the server accepted the write but dropped a
	// change that belongs to another endpoint, or a field that its schema lacks. It
	// comes with the stored object.
	ErrPartialWrite = errors.New("the server dropped part of the change")

	// ErrReplaced means that the object was deleted and another has its name.
	ErrReplaced = errors.New("the object was deleted and created again")

	// ErrGenerationChanged means that the condition of [WithGeneration] failed.
	ErrGenerationChanged = errors.New("the object's generation changed")

	// ErrIdentityChanged means that mutate changed the name, namespace, UID or
	// resourceVersion, or an unstructured object's kind. Nothing was sent.
	ErrIdentityChanged = errors.New("mutate changed the object's identity")

	// ErrNoSubresource means that the object exists but its subresource does not.
	ErrNoSubresource = errors.New("the server has no such subresource")

	// ErrInvalidOption means that an option or argument cannot work. Nothing was
	// sent.
	ErrInvalidOption = errors.New("invalid option")
)

// callError is every error that a call returns. A failure holds its
// reason and cause; call.finish adds the rest.
type callError struct {
	reason Reason
	// sentinel is one of the exported errors, or the context's.
	sentinel error
	cause    error
	// contextCause is why the context ended, if that says more than its error does.
	contextCause error
	// retryable says that calling again after delay is likely to help.
	retryable bool
	delay     time.Duration

	call     Call
	attempts int
	// unconfirmed is the failure of a write that may have been stored.
	unconfirmed error
	idempotent  bool
}

// canceled reports a done context, and the failure that the call last met.
func canceled(ctx context.Context, last error) *failure {
	f := failed(ReasonCanceled, ctx.Err(), nil)
	if cause := context.Cause(ctx); !errors.Is(ctx.Err(), cause) {
		f.err.contextCause = cause
	}
	if last != nil && !errors.Is(ctx.Err(), last) {
		// Only its text: an outer loop must not take a cancellation for a conflict.
		f.err.cause = errors.New(last.Error())
	}
	return f
}

func notSendable(cause error) *failure {
	return failed(ReasonRejected, nil, fmt.Errorf("the object cannot be sent: %w", cause))
}

// conflictError is a 409 for a conflict that the call finds without asking the server.
func conflictError(message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusConflict, Reason: metav1.StatusReasonConflict, Message: message,
	}}
}

func (e *callError) Error() string {
	var parts []string
	if e.unconfirmed != nil {
		parts = append(parts, fmt.Sprintf("%v (%v)", ErrOutcomeUnknown, e.unconfirmed))
	}
	for _, err := range []error{e.sentinel, e.contextCause, e.cause} {
		if err != nil && (e.unconfirmed == nil || err.Error() != e.unconfirmed.Error()) {
			parts = append(parts, err.Error())
		}
	}
	subject := e.call.String()
	if e.attempts > 1 {
		subject += fmt.Sprintf(" (%d attempts)", e.attempts)
	}
	return subject + ": " + strings.Join(parts, ": ")
}

func (e *callError) Unwrap() []error {
	var wrapped []error
	if e.unconfirmed != nil {
		wrapped = append(wrapped, ErrOutcomeUnknown)
	}
	if e.sentinel != nil {
		wrapped = append(wrapped, e.sentinel)
	}
	if e.cause != nil && !e.causeMisleads() {
		wrapped = append(wrapped, e.cause)
	}
	return wrapped
}

// causeMisleads reports whether the apierrors predicates must not see the cause:
// callers would repeat a write that may be stored, or ignore as NotFound a
// CreateOrUpdate that lost a race.
func (e *callError) causeMisleads() bool {
	if e.unconfirmed != nil {
		return statusOf(e.cause).Code != 0
	}
	return e.reason == ReasonConflict && apierrors.IsNotFound(e.cause)
}

// Is lets errors.Is reach a cause that Unwrap holds back from errors.As. It also
// matches the context's cause, but nothing inside that: in an errgroup it is
// another call's error, and says nothing of this one.
func (e *callError) Is(target error) bool {
	return isComparable(e.contextCause) && e.contextCause == target || //nolint:errorlint // Only the cause itself.
		e.cause != nil && e.causeMisleads() && errors.Is(e.cause, target)
}
