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
	// onView is what mutate makes of the view, or nil if it fails there.
	onView    *state
	ranOnView bool

	// ridesOver says that the object is terminating, and has changed since the view. rodeOver
	// says that an earlier call met that, whose result may have become this call's view.
	ridesOver, rodeOver bool

	// mayAdopt marks a CreateOrUpdate whose view is its cache's. created is the UID of the
	// object that this process created under the name, if any.
	mayAdopt bool
	created  types.UID
	// asNew is what mutate makes of a new object, or nil.
	asNew *state

	// inPlace is the object that the call overwrites, and watched holds the paths at which
	// the caller's earlier edits to it must not be lost.
	inPlace      *state
	watched      []string
	earlierEdits change.Edits
	// original is inPlace as it was read, if that is known. It is inPlace itself if that has no edits.
	original *state
}

// isStaleAt reports whether base is a later state of the object that the view shows.
func (g *guard) isStaleAt(base *state) bool {
	return !g.waived && g.view != nil && g.view.object.GetUID() == base.object.GetUID() && (base.unsaved || !isSameVersion(g.view.object, base.object))
}

// ran takes what mutate made of base, which is nil if it failed.
func (g *guard) ran(base, edited *state) {
	if g.catchesBlindWrites && g.view != nil && !g.ranOnView && !base.unsaved && isSameVersion(g.view.object, base.object) {
		g.onView, g.ranOnView = edited, true
	}
}

// adopts reports whether a write to base would be one to an object that the caller has never seen.
func (g *guard) adopts(base *state) bool {
	uid := base.object.GetUID()
	return !g.waived && g.mayAdopt && (g.view == nil || g.view.object.GetUID() != uid) && (g.created == "" || g.created != uid)
}

// needsRunOnView reports whether w can only be judged by what mutate makes of the view.
func (g *guard) needsRunOnView(w *write) bool {
	return g.catchesBlindWrites && !g.ranOnView && g.isStaleAt(w.base) && g.findUnseen(w, w.edited) != ""
}

// findUnseen returns a field that has changed since the view, and that w changes to the
// value which it has in uninformed. An element without a key is known by its index, and
// again by its likeness, since a rival may have moved it.
func (g *guard) findUnseen(w *write, uninformed *state) change.Field {
	own, rivals, informed := diff(w.base, w.edited), diff(g.view, w.base), diff(uninformed, w.edited)
	for _, editsOf := range []func(change.Change) change.Edits{change.Change.Edits, change.Change.EditsAfterMoves} {
		changed, differs := editsOf(rivals), editsOf(informed)
		if field := editsOf(own).Find(func(field change.Field) bool { return changed.Has(field) && !differs.Has(field) }); field != "" {
			return field
		}
	}
	return ""
}

// check takes what mutate made of base. w is nil for a no-op.
func (g *guard) check(base, edited *state, w, unconfirmed *write) *failure {
	if g.waived {
		return nil
	}
	g.ridesOver = base.object.GetDeletionTimestamp() != nil && g.isStaleAt(base) && sectionsBut(g.view, base, "metadata") != ""
	if f := g.checkEarlierEdits(base, edited); f != nil || w == nil {
		return f
	}
	if f := g.checkFinalizers(w); f != nil {
		return f
	}
	switch {
	case g.isStaleAt(base) && g.onView != nil:
		return g.checkBlindWrite(w)
	case g.adopts(base) && (unconfirmed == nil || unconfirmed.kind != createRequest):
		return g.checkAdoption(w)
	}
	return nil
}

// checkBlindWrite refuses a value that is the same with or without the change that it
// replaces. A counter or an allocation gives another value, and goes through.
func (g *guard) checkBlindWrite(w *write) *failure {
	if field := g.findUnseen(w, g.onView); field != "" {
		return staleDecision(fmt.Sprintf("%s changed after the object was read, and mutate would overwrite that unseen", field))
	}
	return nil
}

// checkFinalizers keeps a finalizer if there may be more to clean up than the caller saw.
func (g *guard) checkFinalizers(w *write) *failure {
	if w.base.object.GetDeletionTimestamp() == nil {
		return nil
	}
	has, wants := sets.New(w.base.object.GetFinalizers()...), sets.New(w.edited.object.GetFinalizers()...)
	switch {
	case !has.IsSuperset(wants) && g.isStaleAt(w.base) && g.view.object.GetDeletionTimestamp() == nil:
		return staleDecision("the object's deletion began after it was read, so it can take no new finalizer")
	case !wants.IsSuperset(has) && (g.ridesOver || g.rodeOver):
		return staleDecision("the object's spec or status changed after it was read, so there may be more to clean up before the finalizer goes")
	}
	return nil
}

// checkAdoption refuses to take over an object that may be somebody else's.
func (g *guard) checkAdoption(w *write) *failure {
	if has := metav1.GetControllerOf(w.base.object); has != nil && g.asNew != nil {
		if wants := metav1.GetControllerOf(g.asNew.object); wants != nil && has.UID == wants.UID && has.Name == wants.Name {
			return nil
		}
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

// findEarlierEdits compares the caller's object with the first other copy of its version.
func (g *guard) findEarlierEdits(original *state) {
	if g.inPlace == nil || g.original != nil || original.unsaved || !isSameVersion(g.inPlace.object, original.object) {
		return
	}
	g.original = g.inPlace
	if !deepcopy.IsExact(original.object, g.inPlace.object) {
		g.original, g.earlierEdits = original, diff(original, g.inPlace).Edits()
		maps.DeleteFunc(g.earlierEdits, func(field change.Field, _ change.Edit) bool { return !slices.ContainsFunc(g.watched, field.IsWithin) })
	}
}

// checkEarlierEdits fails a call that would drop an edit which was made before it.
func (g *guard) checkEarlierEdits(base, edited *state) *failure {
	if g.findEarlierEdits(base); len(g.earlierEdits) == 0 {
		return nil
	}
	lacking, byMutate := diff(g.inPlace, edited).Edits(), diff(base, edited).Edits()
	if field := g.earlierEdits.Find(func(field change.Field) bool { return lacking.Has(field) && !byMutate.Has(field) }); field != "" {
		return failed(ReasonInvalidOption, ErrInvalidOption,
			fmt.Errorf("%s was edited before the call, and would be lost; make the edit inside mutate, or use Save or SaveStatus", field))
	}
	return nil
}
