package kretry

import (
	"errors"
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
// obj may be stale, so only a successful write from it is final. A no-op, [ErrSkip],
// an error from mutate or a refusal is checked again on a live read, at once and as
// part of the same attempt. If that read is forbidden, the call returns what it was
// checking, and a no-op fails. The call also reads live if obj is nil, or lacks a
// UID or a real resourceVersion.
func From(obj Object) CallOption {
	return callOption(func(s *settings) { s.from = obj })
}

// IfUnchanged guards a value that was worked out from base before the call, such
// as a whole status. The call pins base's UID, and retries over others' changes to
// metadata. If anything else differs from base, it ends at once with an error that
// satisfies apierrors.IsConflict, so that a reconciler works the value out again.
//
// base must be as it was read. To save the first read, pass [From] too. The option
// keeps CreateOrUpdate from creating the object.
func IfUnchanged(base Object) CallOption {
	return callOption(func(s *settings) {
		if isNil(base) {
			s.refuse(errors.New("IfUnchanged needs the object that the change was worked out from"))
		}
		s.ifUnchanged = base
	})
}

// CreateFrom gives CreateOrUpdate's mutate a copy of obj if the object is missing.
// An object that exists is not compared with obj. An empty name or namespace in obj
// is filled in. Another one, or a resourceVersion, is [ErrInvalidOption].
func CreateFrom(obj Object) CallOption {
	return callOption(func(s *settings) {
		if isNil(obj) {
			s.refuse(errors.New("CreateFrom needs the object to create"))
		}
		s.createFrom = obj
	})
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
//
// Many built-in kinds, such as Service, have no generation, so n is 0. The call then
// compares all but metadata and status with [From]'s object, or with a writer's
// argument. Without either, the option guards nothing on such a kind.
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
// A merge patch cannot store a null, so a change that puts one in free-form JSON is
// refused before it is sent.
//
// Removing a terminating object's last finalizer is tried as a PUT first, because
// such a patch can delete a newer object of the same name if it is slow in admission.
// If the server refuses the PUT, the patch is sent in spite of that risk.
func WithPatch() CallOption {
	return callOption(func(s *settings) { s.writing.usePatch = true })
}

// WithUpdateOptions sets the field manager, field validation and dry run of the
// write, be it an update, a patch or a create. A dry run's result has no
// resourceVersion, so that [From] cannot take it for a stored object.
func WithUpdateOptions(opts metav1.UpdateOptions) CallOption {
	return callOption(func(s *settings) { s.writing.update = opts })
}

// Report says what a call did.
type Report struct {
	// Attempts counts the first try and each retry after a backoff.
	Attempts int
	// Written is true if the server is known to have accepted a write, be it
	// only a dry run.
	Written bool
	// Created is true if that write created the object.
	Created bool

	storedNothing bool
}

// Changed reports whether the call created the object or stored something new, or
// on a dry run, whether it would have. Unlike Written, it is false if the server
// found nothing to store, as when mutate only removed defaults. In a [Coalescer]'s
// batch, other callers' changes do not count.
func (r Report) Changed() bool { return r.Written && !r.storedNothing }

// Equal is the == operator. It lets go-cmp compare Reports, which have an
// unexported field.
func (r Report) Equal(other Report) bool { return r == other }

// WithReport fills in report when the call returns, with or without an error.
func WithReport(report *Report) CallOption {
	return callOption(func(s *settings) {
		if report == nil {
			s.refuse(errNoReport)
		}
		s.reportTo = report
	})
}
