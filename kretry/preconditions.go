package kretry

import (
	"fmt"
	"slices"
	"strings"
)

// checkPreconditions checks that current is the object that the caller means, in
// a state that the caller allows, and pins its UID. onWire says that a server has
// just sent it.
func (c *call) checkPreconditions(current Object, onWire bool) *callError {
	if err := c.checkIdentity(current); err != nil {
		return err
	}
	// Services, among others, have no generation, so the spec itself is compared.
	if c.generation != nil && *c.generation == 0 {
		if changed := c.changedSince(c.specSource, current, onWire, "metadata", "status"); changed != "" {
			return failed(ReasonGenerationChanged, ErrGenerationChanged,
				fmt.Errorf("the kind has none, but its %s differs; work out the change afresh", changed))
		}
	}
	if changed := c.changedSince(c.ifUnchanged, current, onWire, "metadata"); changed != "" && !c.showsOwnWrite(current) {
		err := failed(ReasonConflict, nil, conflictError("the object's "+changed+" changed after it was read; work out the change afresh"))
		err.retryable = true
		return err
	}
	return nil
}

// showsOwnWrite reports whether current is what the call's unconfirmed write would
// have left, so that an idempotent call does not take it for a rival's change.
func (c *call) showsOwnWrite(current Object) bool {
	return c.unconfirmed != nil && c.changedSince(c.unconfirmed.edited.object, current, false, "metadata") == ""
}

// checkIdentity checks the UID and the generation, and pins the UID.
func (c *call) checkIdentity(obj Object) *callError {
	if c.uid != "" && obj.GetUID() != c.uid && !c.mayCreate() {
		return failed(ReasonReplaced, ErrReplaced,
			fmt.Errorf("its UID is %s, not %s; work out the change afresh for the new object", obj.GetUID(), c.uid))
	}
	c.uid = obj.GetUID()
	if c.generation != nil && obj.GetGeneration() != *c.generation {
		return failed(ReasonGenerationChanged, ErrGenerationChanged,
			fmt.Errorf("it is %d, not %d; work out the change afresh from the new spec", obj.GetGeneration(), *c.generation))
	}
	return nil
}

// changedSince names the sections in which current differs from the caller's
// earlier copy. It returns "" if there are none, or if earlier is nil.
func (c *call) changedSince(earlier Object, current Object, onWire bool, ignored ...string) string {
	// A real resourceVersion also vouches for a copy that an informer's transform
	// has stripped. A fake's may never change.
	if earlier == nil || earlier == current || onWire && earlier.GetResourceVersion() == current.GetResourceVersion() {
		return ""
	}
	before, errBefore := c.snapshot(earlier)
	now, errNow := c.snapshot(current)
	if errBefore != nil || errNow != nil {
		return "content"
	}
	changed := slices.DeleteFunc(before.differences(now), func(section string) bool { return slices.Contains(ignored, section) })
	return strings.Join(changed, " and ")
}
