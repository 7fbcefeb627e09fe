package requeue

import (
	"errors"
	"slices"

	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/retry-gen/retry-gen/kretry"
)

// onlyConflicts reports whether err is a conflict and nothing else. A reconciler
// may join its errors, and a conflict among them must not silence the others.
func onlyConflicts(err error) bool {
	isConflict := kretry.ReasonFor(err) == kretry.ReasonConflict
	switch joined := err.(type) { //nolint:errorlint // This walks the tree itself.
	case utilerrors.Aggregate:
		return allConflicts(joined.Errors())
	case interface{ Unwrap() []error }:
		parts := joined.Unwrap()
		// A call that gave up wraps ErrExhausted beside its cause, and knows best.
		return isConflict && (slices.Contains(parts, kretry.ErrExhausted) || allConflicts(parts))
	}
	if inner := errors.Unwrap(err); inner != nil {
		return onlyConflicts(inner)
	}
	return isConflict
}

func allConflicts(errs []error) bool {
	return len(errs) > 0 && !slices.ContainsFunc(errs, func(err error) bool { return !onlyConflicts(err) })
}
