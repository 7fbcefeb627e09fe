package kretry

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/retry-gen/retry-gen/kretry/internal/change"
)

// Save stores the edits between before, a copy of the object as it was read, and edited,
// all but those to status. It returns the stored object, and modifies neither argument. No
// edit costs no request, and most edits cost one.
//
// If somebody else has written since before, their labels, annotations, finalizers, owner
// references and conditions are merged entry by entry, and the top-level sections, such as
// spec or data, that edited leaves alone may hold anything. If they changed the same entry, or
// anything else in a section that edited changes, the error satisfies apierrors.IsConflict and
// names the field.
//
// On a fake client it calls Update, as every call does. [WithPatch] makes it call Patch there.
func Save[T Object](ctx context.Context, client Updater[T], before, edited T, opts ...CallOption) (T, error) {
	return typed[T](newSave(bindClient(client, verbUpdate, "", client.Update), before, edited).run(ctx, opts))
}

// SaveStatus is like [Save], but stores the edits to status alone. It rides over a change to
// the spec, unless it is given [WithGeneration].
func SaveStatus[T Object](ctx context.Context, client StatusUpdater[T], before, edited T, opts ...CallOption) (T, error) {
	return typed[T](newSave(bindClient(client, verbUpdate, statusSubresource, client.UpdateStatus), before, edited).run(ctx, opts))
}

func newSave(t *target, before, edited Object) *call {
	c := newCall(t, "", nil)
	if isNil(before) || isNil(edited) {
		c.refuse(errors.New("an object is nil; pass a copy from before the edits, and the edited object"))
		return c
	}
	c.name = before.GetName()
	switch {
	case before == edited:
		c.refuse(errors.New("before is the edited object itself, so it shows no edit; take it with DeepCopy before editing"))
	case edited.GetName() != before.GetName() || edited.GetNamespace() != before.GetNamespace() || edited.GetUID() != before.GetUID():
		c.refuse(fmt.Errorf("before has the namespace %q and the UID %q, and the edited object is another; pass a copy of the same one", before.GetNamespace(), before.GetUID()))
	default:
		c.refuse(c.adoptSave(before, edited))
	}
	return c
}

func (c *call) adoptSave(before, edited Object) error {
	before, err := normalized(before)
	if err != nil {
		return err
	}
	if err := cmp.Or(c.Invalid, c.checkType("Save", before), c.checkName("Save", before.GetNamespace(), c.name)); err != nil {
		return err
	}
	view, wanted := stateOf(before), stateOf(edited)
	if f := checkSendable(view, wanted); f != nil {
		return f.err.cause
	}
	if view, err = c.sinceLastSave(view, wanted); err != nil {
		return err
	}
	edits := diffContent(view, wanted).Only(c.saves)
	dropped := c.findDroppedEdit(stateOf(before), wanted, edits)
	before = view.object
	if edits.IsEmpty() && dropped == "" {
		c.editor.unedited = clone(before)
	}
	c.editor.saveFrom, c.editor.saveTo = view, wanted
	c.editor.guard.view, c.passed, c.Cached = view, before, nil
	// Only a fake gets a write without a version.
	if hasVersion(before) || c.traits().Fake {
		c.standIn = before
	}
	c.editor.change = func(base *state) (*state, *failure) {
		seen := !base.unsaved && (isSameVersion(base.object, before) || isSameVersion(base.object, edited))
		switch {
		case dropped != "" && !c.overwrite:
			return nil, staleDecision(fmt.Sprintf("an earlier call met a newer version and refreshed the object, which dropped the edit to %s", dropped))
		case seen:
			c.editor.guard.view = base
		case hasVersion(before) && hasVersion(edited) && !isSameVersion(before, edited):
			// edited may have taken in others' writes since before, which would pass for the caller's edits.
			return nil, staleDecision("the edited object was refreshed after before was copied, and has changed again since")
		}
		merged, conflict := edits.Onto(base.json(), seen)
		if conflict != "" && base.onWire && isSameVersion(base.object, before) {
			return nil, failed(ReasonInvalidOption, ErrInvalidOption,
				fmt.Errorf("%s is not stored as before shows it, perhaps because of a cache's transform; edit that list with Update", conflict))
		} else if conflict != "" {
			return nil, staleDecision(fmt.Sprintf("%s was changed by another write after the object was read", conflict))
		}
		var err error
		result := &state{snapshot: func() (change.Snapshot, error) { return merged, nil }}
		if !isUnstructured(edited) && diff(result, wanted).IsEmpty() {
			result.object = clone(edited) // a mock may expect it, unrounded by JSON
		} else if result.object, err = objectOf(merged); err != nil {
			return nil, notSendable(err)
		}
		return result, nil
	}
	return nil
}

// findDroppedEdit returns an edit to before that an earlier call has taken out of edited, and that saved does
// not replace. Each call is judged by itself, since it may have been another holder's of the same object.
func (c *call) findDroppedEdit(before, edited *state, saved change.Change) change.Field {
	unedited := before
	for _, d := range ptr.Deref(c.memory().recall(c.memoryKey(displacedTopic)).displacements, nil) {
		if isAhead(before.object, d.object) || !isAhead(edited.object, d.object) || isAhead(d.result, edited.object) {
			continue
		}
		if !isSameVersion(unedited.object, d.object) {
			unedited = before
		}
		displaced := stateOf(d.object)
		pending, replaced := diffContent(unedited, displaced).Only(c.saves).Edits(), saved.Edits()
		undone, lacking := diffContent(displaced, stateOf(d.read)).Edits(), diffContent(displaced, edited).Edits()
		if field := pending.Find(func(field change.Field) bool { return undone.Has(field) && lacking.Has(field) && !replaced.Has(field) }); field != "" {
			return field
		}
		unedited = stateOf(d.result)
	}
	return ""
}

// sinceLastSave returns what the edits are to be counted from. If edited holds the result of
// an earlier call, that result has taken the place of before.
func (c *call) sinceLastSave(before, edited *state) (*state, error) {
	if isSameVersion(before.object, edited.object) {
		return before, nil
	}
	known := c.memory().recall(c.memoryKey(objectTopic))
	if !isSameVersion(known.result, edited.object) {
		return before, nil
	}
	last := stateOf(known.result)
	edits, sinceBefore := diffContent(last, edited).Only(c.saves).Edits(), diffContent(before, edited).Edits()
	if field := edits.Find(func(field change.Field) bool { return !sinceBefore.Has(field) }); field != "" {
		// That may be an edit, or the work of a cache's transform.
		return nil, fmt.Errorf("%s is as in before, but an earlier call has stored another value; take a new copy after each Save", field)
	}
	return last, nil
}

// saves reports whether a section is Save's or SaveStatus's to store.
func (t *target) saves(section string) bool {
	return (section == "status") == (t.subresource == statusSubresource)
}
