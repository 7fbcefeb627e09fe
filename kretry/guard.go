package kretry

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/retry-gen/retry-gen/kretry/internal/change"
	"github.com/retry-gen/retry-gen/kretry/internal/deepcopy"
)

// A guard keeps a decision that was made on a stale object from being stored. A plain write
// has the server's 409 for that, which a retry would remove.
type guard struct {
	// view is the version that the caller decided on, or nil.
	view   *state
	waived bool

	// catchesBlindWrites is for calls that replace a plain write. From's must not: a
	// heartbeat has to take its lease back.
	catchesBlindWrites bool
	// onView is what mutate makes of the view, or nil if it fails or skips there.
	onView    *state
	ranOnView bool

	// mayAdopt marks a CreateOrUpdate whose view is its cache's. created is the UID of the
	// object that this process created under the name, if any.
	mayAdopt bool
	created  types.UID

	// inPlace is the object that the call overwrites, and watched holds the paths at which
	// the caller's earlier edits to it must not be lost.
	inPlace      *state
	watched      []string
	earlierEdits change.Edits
}

// isStaleAt reports whether base is a later state of the object that the view shows.
func (g *guard) isStaleAt(base *state) bool {
	return !g.waived && g.view != nil && g.view.object.GetUID() == base.object.GetUID() && (base.unsaved || !isSameVersion(g.view.object, base.object))
}

func (g *guard) ran(base, edited *state) {
	if g.catchesBlindWrites && g.view != nil && !g.ranOnView && !base.unsaved && isSameVersion(g.view.object, base.object) {
		g.onView, g.ranOnView = edited, true
	}
}

// needsRunOnView reports whether w can only be judged by what mutate makes of the view.
func (g *guard) needsRunOnView(w *write) bool {
	return g.catchesBlindWrites && !g.ranOnView && g.isStaleAt(w.base) && len(g.unseen(w)) > 0
}

// unseen returns the fields that w changes, and that have changed since the view.
func (g *guard) unseen(w *write) change.Edits {
	edits, since := diff(w.base, w.edited).Edits(), diff(g.view, w.base).Edits()
	maps.DeleteFunc(edits, func(field change.Field, _ change.Edit) bool { return !since.Has(field) })
	return edits
}

// check takes what the editor made of base. w is nil for a no-op.
func (g *guard) check(base *state, w, unconfirmed *write) *callError {
	if g.waived {
		return nil
	}
	if err := g.checkEarlierEdits(base, w); err != nil || w == nil {
		return err
	}
	if g.isStaleAt(base) {
		if err := g.checkFinalizers(w); err != nil {
			return err
		}
		return g.checkBlindWrite(w)
	}
	unseen := g.view == nil || g.view.object.GetUID() != base.object.GetUID()
	createdHere := g.created != "" && g.created == base.object.GetUID() || unconfirmed != nil && unconfirmed.kind == createRequest
	if g.mayAdopt && unseen && !createdHere {
		return checkAdoption(w)
	}
	return nil
}

// checkBlindWrite refuses a value that is the same with or without the change that it
// replaces. A counter or an allocation gives another value, and goes through.
func (g *guard) checkBlindWrite(w *write) *callError {
	if g.onView == nil {
		return nil
	}
	informed := diff(g.onView, w.edited).Edits()
	if field := g.unseen(w).Find(func(field change.Field) bool { return !informed.Has(field) }); field != "" {
		return staleDecision(fmt.Sprintf("%s changed after the object was read, and mutate would overwrite that unseen", field))
	}
	return nil
}

// checkFinalizers keeps a finalizer if there may be more to clean up than the caller saw.
func (g *guard) checkFinalizers(w *write) *callError {
	if w.base.object.GetDeletionTimestamp() == nil {
		return nil
	}
	has, wants := sets.New(w.base.object.GetFinalizers()...), sets.New(w.edited.object.GetFinalizers()...)
	if !has.IsSuperset(wants) && g.view.object.GetDeletionTimestamp() == nil {
		return staleDecision("the object's deletion began after it was read, so it can take no new finalizer")
	}
	if wants.IsSuperset(has) {
		return nil
	}
	if changed := sectionsBut(g.view, w.base, "metadata"); changed != "" {
		return staleDecision("the object's " + changed + " changed after it was read, so there may be more to clean up before the finalizer goes")
	}
	return nil
}

// checkAdoption refuses to take over an object that may be somebody else's.
func checkAdoption(w *write) *callError {
	has, wants := metav1.GetControllerOf(w.base.object), metav1.GetControllerOf(w.edited.object)
	if has != nil && wants != nil && has.UID == wants.UID && has.Name == wants.Name {
		return nil
	}
	edits := diff(w.base, w.edited).Edits()
	field := edits.Find(func(field change.Field) bool {
		return edits[field] != change.Added || field.IsWithin("metadata.ownerReferences")
	})
	if field == "" {
		return nil
	}
	return failed(ReasonRejected, nil, &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusConflict, Reason: metav1.StatusReasonAlreadyExists,
		Message: fmt.Sprintf("the object already exists, though the cache lacks it, and may be somebody else's; mutate would change its %s. "+
			"Choose another name, or pass kretry.Overwrite() to take it over", field),
	}})
}

// checkEarlierEdits fails a call that would drop an edit which was made before it.
func (g *guard) checkEarlierEdits(base *state, w *write) *callError {
	if g.inPlace == nil || base.unsaved || !isSameVersion(g.inPlace.object, base.object) {
		return nil
	}
	if deepcopy.IsExact(base.object, g.inPlace.object) {
		g.inPlace = nil
		return nil
	}
	// What differs from only one of a cached and a live copy is the work of a cache's transform.
	edits, written := diff(base, g.inPlace).Edits(), change.Edits{}
	maps.DeleteFunc(edits, func(field change.Field, _ change.Edit) bool {
		return !slices.ContainsFunc(g.watched, field.IsWithin) || g.earlierEdits != nil && !g.earlierEdits.Has(field)
	})
	if g.earlierEdits = edits; len(edits) > 0 && w != nil {
		written = diff(base, w.edited).Edits()
	}
	if field := edits.Find(func(field change.Field) bool { return !written.Has(field) }); field != "" {
		return failed(ReasonInvalidOption, ErrInvalidOption,
			fmt.Errorf("%s was edited before the call, and would be lost; make the edit inside mutate, or use Save or SaveStatus", field))
	}
	return nil
}
