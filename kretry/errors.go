package kretry

import (
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
	// change that belongs to another endpoint. It comes with the stored object.
	ErrPartialWrite = errors.New("the server dropped part of the change")

	// ErrReplaced means that the object was deleted and another has its name.
	ErrReplaced = errors.New("the object was deleted and created again")

	// ErrGenerationChanged means that the condition of [WithGeneration] failed.
	ErrGenerationChanged = errors.New("the object's generation changed")

	// ErrIdentityChanged means that mutate changed the name, namespace, UID or
	// resourceVersion. Nothing was sent.
	ErrIdentityChanged = errors.New("mutate changed the object's identity")

	// ErrNoSubresource means that the object exists but its subresource does not.
	ErrNoSubresource = errors.New("the server has no such subresource")

	// ErrInvalidOption means that an option or argument cannot work. Nothing was
	// sent.
	ErrInvalidOption = errors.New("invalid option")
)

// callError is every error that a call returns. The engine builds it from a
// reason and a cause; call.finish adds the rest.
type callError struct {
	reason Reason
	// sentinel is one of the exported errors, or the context's.
	sentinel error
	cause    error
	// retryable says that only a limit kept the call from trying again, after
	// delay.
	retryable bool
	delay     time.Duration

	call     Call
	attempts int
	// doubt is the failure of a write that may have been stored.
	doubt      error
	idempotent bool
}

func failed(reason Reason, sentinel, cause error) *callError {
	return &callError{reason: reason, sentinel: sentinel, cause: cause}
}

func (e *callError) Error() string {
	var parts []string
	if e.doubt != nil {
		parts = append(parts, fmt.Sprintf("%v (%v)", ErrOutcomeUnknown, e.doubt))
	}
	if e.sentinel != nil {
		parts = append(parts, e.sentinel.Error())
	}
	if e.cause != nil && (e.doubt == nil || e.cause.Error() != e.doubt.Error()) {
		parts = append(parts, e.cause.Error())
	}
	message := e.call.String() + attemptsPhrase(e.attempts) + ": " + strings.Join(parts, ": ")
	if e.doubt != nil && !e.idempotent {
		message += "; read the object before repeating the change, or pass kretry.Idempotent() if repeating it is harmless"
	}
	return message
}

func attemptsPhrase(n int) string {
	switch n {
	case 0:
		return ""
	case 1:
		return " (1 attempt)"
	}
	return fmt.Sprintf(" (%d attempts)", n)
}

func (e *callError) Unwrap() []error {
	var wrapped []error
	if e.doubt != nil {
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
	if e.doubt != nil {
		return statusCode(e.cause) != 0
	}
	return e.reason == ReasonConflict && apierrors.IsNotFound(e.cause)
}

// Is lets errors.Is reach a cause that Unwrap holds back from errors.As.
func (e *callError) Is(target error) bool {
	return e.cause != nil && e.causeMisleads() && errors.Is(e.cause, target)
}
