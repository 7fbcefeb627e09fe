package kretry

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

var errNoGeneration = errors.New("WithGeneration cannot guard this kind, which has no generation; pass From too, so that the spec can be compared")

// checkPreconditions checks that current is the object that the caller means, in
// a state that the caller allows.
func (e *editor) checkPreconditions(current *state) *failure {
	obj := current.object
	if e.uid != "" && obj.GetUID() != e.uid && !e.mayCreate() {
		return failed(ReasonReplaced, ErrReplaced, replacedBy(obj, e.uid))
	}
	// A cache may still show an earlier object of this name.
	if current.live {
		e.uid = obj.GetUID()
	}
	switch {
	case e.generation == nil:
	case obj.GetGeneration() != *e.generation:
		return failed(ReasonGenerationChanged, ErrGenerationChanged,
			fmt.Errorf("it is %d, not %d; work out the change afresh from the new spec", obj.GetGeneration(), *e.generation))
	case *e.generation > 0:
	case e.guard.view == nil && !e.traits().Fake && obj.GetUID() != "":
		return failed(ReasonInvalidOption, ErrInvalidOption, errNoGeneration)
	case e.guard.view != nil:
		// Services, among others, have no generation, so the spec itself is compared.
		if changed := changedSince(e.guard.view, current, "metadata", "status"); changed != "" {
			return failed(ReasonGenerationChanged, ErrGenerationChanged,
				fmt.Errorf("the kind has none, but its %s differs; work out the change afresh", changed))
		}
	}
	if e.ifUnchanged == nil {
		return nil
	}
	// An idempotent call must not take its own unconfirmed write for a rival's.
	showsOwnWrite := e.unconfirmed != nil && e.unconfirmed.edited != nil && sectionsBut(e.unconfirmed.edited, current, "metadata") == ""
	if changed := changedSince(stateOf(e.ifUnchanged), current, "metadata"); changed != "" && !showsOwnWrite {
		return staleDecision("the object's " + changed + " changed after it was read, or the copy that was passed has been edited")
	}
	return nil
}

func replacedBy(successor Object, uid types.UID) error {
	return fmt.Errorf("its UID is %s, not %s; work out the change afresh for the new object", successor.GetUID(), uid)
}

// staleDecision is a conflict that no retry can mend, but that the next reconcile will.
func staleDecision(why string) *failure {
	f := failed(ReasonConflict, nil, conflictError(why+"; work out the change afresh"))
	f.err.retryable = true
	return f
}

// changedSince names the sections in which current differs from the caller's earlier copy.
func changedSince(earlier, current *state, ignored ...string) string {
	// A real resourceVersion also vouches for a copy that an informer's transform
	// has stripped. A fake's may never change.
	if earlier.object == current.object || current.onWire && earlier.object.GetResourceVersion() == current.object.GetResourceVersion() {
		return ""
	}
	return sectionsBut(earlier, current, ignored...)
}

func sectionsBut(before, after *state, ignored ...string) string {
	return strings.Join(diff(before, after).Only(func(section string) bool { return !slices.Contains(ignored, section) }).Sections, " and ")
}
