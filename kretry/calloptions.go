package kretry

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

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
// the read. Its UID is pinned. obj is never modified, and edits that were made to
// it before the call are not stored.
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
// compares all but metadata and status with the object that it was given, by [From]
// or as an argument. Without one, it fails with [ErrInvalidOption].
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
// It describes one mutate, so a writer's constructor ignores it.
func Idempotent() CallOption {
	return callOption(func(s *settings) { s.idempotent = true })
}

// AlwaysWrite sends the write even if mutate changed nothing, so that admission
// runs or storage is migrated. [ErrSkip] still skips it.
func AlwaysWrite() CallOption {
	return callOption(func(s *settings) { s.alwaysWrite = true })
}

// Overwrite is for the caller who wants the last word. It waives the rules by which a call
// that starts from a cached or held object refuses to store a stale decision: to overwrite
// a change that the caller has not seen, to remove a finalizer after such a change, to take
// over an object that the cache lacks, and to drop an edit that was made before the call.
func Overwrite() CallOption {
	return callOption(func(s *settings) { s.overwrite = true })
}

// WithUpdateOptions sets the field manager, field validation and dry run of any write. A
// field that is empty keeps the value from an earlier option. A dry run's result has no
// resourceVersion, so that [From] cannot take it for a stored object.
//
// With a FieldValidation, the server alone decides what becomes of a field that its schema
// lacks. Without one, that is [ErrPartialWrite].
func WithUpdateOptions(opts metav1.UpdateOptions) CallOption {
	return callOption(func(s *settings) {
		update := &s.updateOptions
		update.DryRun = slices.Compact(slices.Concat(update.DryRun, opts.DryRun))
		update.FieldManager = cmp.Or(opts.FieldManager, update.FieldManager)
		update.FieldValidation = cmp.Or(opts.FieldValidation, update.FieldValidation)
	})
}

// WithDeleteOptions sets the propagation policy, grace period and dry run of a [Delete]. A
// field that is empty keeps the value from an earlier option. Other calls ignore it.
func WithDeleteOptions(opts metav1.DeleteOptions) CallOption {
	return callOption(func(s *settings) {
		if opts.Preconditions != nil {
			s.refuse(errors.New("WithDeleteOptions was given Preconditions, which Delete sets by itself; use WithUID, or a check"))
		}
		earlier := s.deleteOptions
		s.deleteOptions = opts
		s.deleteOptions.DryRun = slices.Compact(slices.Concat(earlier.DryRun, opts.DryRun))
		s.deleteOptions.PropagationPolicy = cmp.Or(opts.PropagationPolicy, earlier.PropagationPolicy)
		s.deleteOptions.GracePeriodSeconds = cmp.Or(opts.GracePeriodSeconds, earlier.GracePeriodSeconds)
	})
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

// WithReport fills in report when the call returns, with or without an error.
func WithReport(report *Report) CallOption {
	return callOption(func(s *settings) {
		if report == nil {
			s.refuse(errors.New("WithReport needs the address of a Report"))
		}
		s.reportTo = report
	})
}
