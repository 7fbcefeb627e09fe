package kretry

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// judge looks into a doubtful refusal with one more read. The object is then missing,
// replaced, moved, which is a conflict, or unmoved, and the refusal stands.
func (s *live) judge(ctx context.Context, w *write, f *failure) *failure {
	switch {
	case w.kind == deleteRequest:
		return s.judgeDelete(f)
	case !s.isDoubtful(w, f):
		return f
	}
	s.needsRead = s.needsRead || doesNotApply(f)
	now, readFailure := s.read(ctx)
	switch {
	case readFailure != nil && (f.repeated || f.reason == ReasonConflict):
		return f
	case readFailure.isForbiddenRead():
		if doesNotApply(f) {
			f = f.as(ReasonConflict, nil, conflictError("the object has changed, or differs from the cached copy"))
		}
		f.err = s.notChecked(f.err, readFailure.cause)
		f.request = noRequest
		return f
	case readFailure != nil:
		return readFailure
	}

	s.fresh = now
	switch {
	case now.object == nil && w.kind == createRequest:
		return f
	case now.object == nil:
		return f.as(ReasonGone, nil, now.notFound.cause)
	case w.kind == createRequest:
		return f.as(ReasonConflict, nil, conflictError("the object exists already"))
	case now.object.GetUID() != w.base.object.GetUID():
		return f.lostRaceTo(now, w.base)
	}
	if f.unmoved = isSameVersion(now.object, w.base.object); f.repeated && !f.unmoved {
		// An earlier send can no longer commit. It did not if every field that it changes has its old value.
		f.repeated = diff(w.base, w.edited).Edits().Find(diff(w.base, now).Edits().Has) != ""
	}
	switch notFound := f.hasCode(http.StatusNotFound); {
	case !f.refused(), f.reason == ReasonConflict:
		return f
	case notFound && s.subresource != "" && !fromWebhook(f, s.name):
		return s.noSubresource(f)
	case !f.unmoved && (!notFound || !w.base.live):
		return f.lostRaceTo(now, w.base)
	case !w.base.live && !f.repeated && (doesNotApply(f) || !diffContent(w.base, now).IsEmpty()):
		return readAgain() // the held copy did not show what is stored
	}
	return f.as(ReasonRejected, nil, f.cause)
}

// isDoubtful reports whether the answer to w could have another cause than it seems to. The
// server applies a patch and runs mutating admission before it compares versions.
func (s *live) isDoubtful(w *write, f *failure) bool {
	status := statusOf(f.cause)
	switch {
	case w.resent, f.reason == ReasonOutcomeUnknown:
		return false
	case w.kind == createRequest:
		// An invalid object is so whether or not the name is taken.
		return !w.base.live && !f.repeated && f.reason == ReasonRejected && status.Code != http.StatusUnprocessableEntity && status.Code != http.StatusBadRequest
	case f.repeated, status.Code == http.StatusNotFound:
		return true
	case f.reason == ReasonConflict:
		return s.doubtsConflicts
	case f.reason != ReasonRejected, deniedByRole(f, "patch"), deniedByRole(f, "update"),
		status.Code == http.StatusMethodNotAllowed, status.Code == http.StatusUnsupportedMediaType, status.Code == http.StatusRequestEntityTooLarge:
		return false
	}
	return !w.base.live || doesNotApply(f) || blamesPatch(status) != nil || strings.HasPrefix(status.Message, webhookDenial)
}

// lostRaceTo turns a refusal into what the object, as it is now, shows it to be.
func (f *failure) lostRaceTo(now, base *state) *failure {
	if now.object.GetUID() != base.object.GetUID() {
		return f.as(ReasonReplaced, ErrReplaced, replacedBy(now.object, base.object.GetUID()))
	}
	return f.as(ReasonConflict, nil, conflictError("the object has been modified since it was read"))
}

// judgeMissingSubresource takes the 404 from reading a subresource with a type of its own.
// A custom resource that does not serve it answers as for an object that does not exist.
func (s *live) judgeMissingSubresource(ctx context.Context, notFound *failure) *failure {
	if s.getParent == nil {
		return notFound
	}
	switch _, f := s.readWith(ctx, s.getParent); {
	case f.isForbiddenRead() && s.parentIsBuiltIn:
		return notFound // a role may allow the subresource without its parent
	case f.isForbiddenRead():
		return notFound.as(ReasonRejected, nil,
			fmt.Errorf("%w; either the object or its %s subresource is missing, and telling which needs the get verb on the object", notFound.cause, s.subresource))
	case f != nil:
		return f
	}
	switch _, f := s.readWith(ctx, s.Get); {
	case f == nil:
		return notFound // it was true, and the object has been created since
	case !f.hasCode(http.StatusNotFound):
		return f
	}
	return s.noSubresource(notFound)
}

// fromWebhook reports whether a 404 is unlike the server's own for the named object.
func fromWebhook(notFound *failure, name string) bool {
	status := statusOf(notFound.cause)
	namesAnother := status.Details != nil && status.Details.Name != "" && status.Details.Name != name
	return namesAnother || status.Reason != metav1.StatusReasonNotFound || strings.HasPrefix(status.Message, webhookDenial)
}

func (s *live) noSubresource(notFound *failure) *failure {
	cure := "check that this version of the server offers it"
	switch s.subresource {
	case statusSubresource:
		cure = "add subresources.status to the CRD (+kubebuilder:subresource:status), or store status with a plain update"
	case "scale":
		cure = "add subresources.scale to the CRD (+kubebuilder:subresource:scale)"
	}
	return failed(ReasonNoSubresource, ErrNoSubresource,
		fmt.Errorf("the object exists, but /%s answered %q; %s", s.subresource, notFound.cause.Error(), cure))
}
