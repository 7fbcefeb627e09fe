package kretry

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A CallOption adjusts one call. Every [Option] is one too. An option that
// cannot work ends the call with [ErrInvalidOption] before any request.
type CallOption interface {
	apply(*settings)
}

type callOption func(*settings)

func (o callOption) apply(s *settings) { o(s) }

// From makes the first attempt from obj, a held or cached object, which saves
// the read. Its UID is pinned. obj is never modified, and must be as the server
// sent it: neither edited, nor stripped by an informer's transform.
//
// Only a successful write is trusted from obj. A no-op, [ErrSkip], an error from
// mutate or a rejection is checked again on a live read, at once and as part of
// the same attempt. The call also reads live if obj is nil, or lacks a UID or a
// real resourceVersion.
func From(obj Object) CallOption {
	return callOption(func(s *settings) { s.from = obj })
}

// WithUID ends the call with [ErrReplaced] if the object has another UID, and
// keeps CreateOrUpdate from creating it. An empty uid, which is what objects in
// a plain fake clientset have, sets no condition.
func WithUID(uid types.UID) CallOption {
	return callOption(func(s *settings) { s.requiredUID = uid })
}

// WithGeneration ends the call with [ErrGenerationChanged] if the object's
// metadata.generation is not n, so that a status computed from one spec is not
// stored beside another. It keeps CreateOrUpdate from creating the object.
func WithGeneration(n int64) CallOption {
	return callOption(func(s *settings) {
		if n < 0 {
			s.refuse(fmt.Errorf("WithGeneration(%d) is negative; pass the object's metadata.generation", n))
		}
		s.generation = &n
	})
}

// Idempotent declares that committing mutate twice does no harm, as when it sets
// a field to a fixed value. The call may then run mutate again after a write
// that may have been stored, where it would have returned [ErrOutcomeUnknown].
func Idempotent() CallOption {
	return callOption(func(s *settings) { s.idempotent = true })
}

// AlwaysWrite sends the write even if mutate changed nothing, so that admission
// runs or storage is migrated. [ErrSkip] still skips it.
func AlwaysWrite() CallOption {
	return callOption(func(s *settings) { s.alwaysWrite = true })
}

// WithPatch sends a JSON merge patch that carries the resourceVersion, in place
// of a PUT. This keeps the fields that the Go type lacks, except inside a list
// that mutate changed. It needs the patch verb.
//
// Removing a terminating object's last finalizer still takes a PUT, because
// such a patch can delete a newer object of the same name.
func WithPatch() CallOption {
	return callOption(func(s *settings) { s.usePatch = true })
}

// WithUpdateOptions sets the field manager, field validation and dry run of the
// write, be it an update, a patch or a create. A dry run's result has no
// resourceVersion, so that [From] cannot take it for a stored object.
func WithUpdateOptions(opts metav1.UpdateOptions) CallOption {
	return callOption(func(s *settings) { s.updateOptions = opts })
}

// Report says what a call did.
type Report struct {
	// Attempts counts the rounds of read, mutate and write that were begun.
	Attempts int
	// Written is true if the server is known to have accepted a write, be it
	// only a dry run.
	Written bool
	// Created is true if that write created the object.
	Created bool
}

// WithReport fills in report when the call returns, with or without an error.
func WithReport(report *Report) CallOption {
	return callOption(func(s *settings) {
		if report == nil {
			s.refuse(errNoReport)
		}
		s.reportTo = report
	})
}
