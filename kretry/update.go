package kretry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/retry-gen/retry-gen/kretry/internal/change"
)

// This file chooses the request that stores an update, so that it changes only what mutate
// changed. Each request carries the resourceVersion, and the next is tried only if the
// server has refused the last.

type writeMethod int

const (
	bestMethod writeMethod = iota
	alwaysPatch
	alwaysPut
)

var errGuardedUpdate = errors.New("the client overrides Update but inherits Patch, so a patch would slip past it; " +
	"override Patch too, or pass kretry.WithPut(), which erases the fields that the Go type lacks")

func (s *live) update(ctx context.Context, w *write) (*state, *failure) {
	switch {
	case s.Update == nil:
	case s.hasOwnType, s.method == alwaysPut, s.method == bestMethod && s.putLosesNothing(w.base):
		return s.putWhole(ctx, w)
	case s.Patch == nil, !w.edited.json().IsText() || !w.base.json().IsText():
		if s.needsRead = true; w.base.mayBeStripped() {
			return nil, readAgain()
		}
		return s.putWhole(ctx, w)
	case s.subresource == "" && awaitsDeletion(w.edited.object) && len(w.base.object.GetFinalizers()) > 0:
		// Removing the last finalizer deletes the object. For a patch, the server does not check
		// the resourceVersion again as it deletes, so it could hit a newer object of that name.
		if w.base.mayBeStripped() && change.IsBuiltIn(w.base.object) {
			s.needsRead = true // A Namespace or a Pod may outlive its finalizers, and would keep what is put.
			return nil, readAgain()
		}
		answer, f := s.putWhole(ctx, w)
		if !f.isFinalRejection() || f.hasCode(http.StatusNotFound) || s.mustNotPatch() {
			return answer, f
		}
	}
	if s.mustNotPatch() {
		if isUnstructured(w.base.object) {
			return nil, readAgain()
		}
		return nil, failed(ReasonInvalidOption, ErrInvalidOption, errGuardedUpdate)
	}
	if refusal := s.deniedEarlier("patch"); refusal != nil {
		// The role may have changed, or may name objects.
		if answer, f := s.putStored(ctx, w, s.turns.failedRequest(updateRequest, ReasonRejected, refusal)); !deniedByRole(f, "update") {
			return answer, f
		}
	}
	answer, f := s.sendPatch(ctx, w)
	switch {
	case !f.isFinalRejection():
	case deniedByRole(f, "patch"), f.hasCode(http.StatusMethodNotAllowed), f.hasCode(http.StatusUnsupportedMediaType):
		if s.method == alwaysPatch {
			break
		}
		s.rememberDenial("patch", f.cause)
		fallthrough
	case hasTooManyOperations(f), doesNotApply(f):
		return s.putStored(ctx, w, f)
	}
	return answer, f
}

// putLosesNothing holds where a test may be watching for Update, and where the object
// is all that the server stores.
func (s *live) putLosesNothing(base *state) bool {
	return s.traits().Fake || base.object.GetUID() == "" || base.object.GetResourceVersion() == "" || !base.mayBeStripped() && isUnstructured(base.object)
}

func (s *live) mustNotPatch() bool {
	return s.method == bestMethod && s.traits().GuardsUpdate
}

func (f *failure) isFinalRejection() bool {
	return f != nil && f.request == updateRequest && f.reason == ReasonRejected && !f.stale && !f.repeated
}

// sendPatch tries each guess about the blank objects that the change is inside.
func (s *live) sendPatch(ctx context.Context, w *write) (answer *state, f *failure) {
	var refused []byte
	w.validation = func(ctx context.Context, opts metav1.UpdateOptions) (Object, error) {
		body, _ := diff(w.base, w.edited).ForValidation() // the write was encoded from the same
		return s.patchRequest(types.MergePatchType, body)(ctx, opts)
	}
	// A fake stores the Go type's own JSON.
	for _, blanksStored := range []bool{s.traits().Fake, true} {
		patchType, body, err := diff(w.base, w.edited).Patch(change.Basis{Held: w.base.mayBeStripped(), BlanksStored: blanksStored})
		switch {
		case errors.Is(err, change.ErrUnseen):
			s.needsRead = true
			return nil, readAgain()
		case err != nil:
			return nil, notSendable(err)
		case bytes.Equal(body, refused):
			return nil, f
		}
		if answer, f = s.send(ctx, w, s.patchRequest(patchType, body)); !f.isFinalRejection() || !doesNotApply(f) {
			break
		}
		refused = body
	}
	return answer, f
}

func (s *live) putWhole(ctx context.Context, w *write) (*state, *failure) {
	return s.send(ctx, w, func(ctx context.Context, opts metav1.UpdateOptions) (Object, error) {
		return s.Update(ctx, w.edited.object, opts)
	})
}

func (s *live) patchRequest(patchType types.PatchType, body []byte) requestFunc {
	return func(ctx context.Context, opts metav1.UpdateOptions) (Object, error) {
		obj, err := s.Patch(ctx, s.name, patchType, body, metav1.PatchOptions{
			DryRun: opts.DryRun, FieldManager: opts.FieldManager, FieldValidation: opts.FieldValidation,
		}, strings.Fields(s.subresource)...)
		// A fake passes on the library's error, which would count as a lost reply.
		if errors.Is(err, jsonpatch.ErrTestFailed) || errors.Is(err, jsonpatch.ErrMissing) || errors.Is(err, jsonpatch.ErrInvalidIndex) {
			err = apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", "", 0, false)
		}
		return obj, err
	}
}

// putStored makes the change to the server's own JSON, in place of the patch that was refused.
func (s *live) putStored(ctx context.Context, w *write, refusal *failure) (*state, *failure) {
	w.validation = nil
	switch untyped := isUnstructured(w.base.object); {
	case s.Update == nil:
		return nil, refusal
	case untyped && !w.base.mayBeStripped():
		return s.putWhole(ctx, w)
	case untyped:
		s.needsRead = true
		return nil, readAgain()
	case !s.hasJSONClient():
		return nil, withoutSafeWrite(refusal)
	}
	base := w.base
	if base.stored == nil {
		now, f := s.readStored(ctx)
		if f != nil {
			return nil, f
		}
		if s.fresh = now; !isSameVersion(now.object, base.object) {
			return nil, refusal.lostRaceTo(now, base)
		}
		if !diffContent(base, now).IsEmpty() {
			return nil, readAgain() // a transform dropped something
		}
		base, s.fresh = now, nil
	}
	body, err := diff(w.base, w.edited).ApplyTo(base.stored)
	if err != nil {
		return nil, notSendable(err)
	}
	answer, f := s.send(ctx, w, func(ctx context.Context, opts metav1.UpdateOptions) (Object, error) {
		return s.decode(s.jsonClient().UpdateJSON(ctx, s.name, s.subresource, body, opts))
	})
	if deniedByRole(f, "update") {
		s.rememberDenial("patch", nil) // the role may be given either verb
	}
	return answer, f
}

func withoutSafeWrite(refusal *failure) *failure {
	cure := "the stored JSON cannot be read through a decorated client"
	if deniedByRole(refusal, "patch") {
		cure += "; add the patch verb to the role"
	}
	refusal.err.cause = fmt.Errorf("%w; %s, or pass kretry.WithPut(), which erases the fields that the Go type lacks", refusal.err.cause, cure)
	return refusal
}
