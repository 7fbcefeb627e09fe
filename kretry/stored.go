package kretry

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/retry-gen/retry-gen/kretry/internal/change"
)

// This file works out from the server's answer how much of a write was stored.

// subresourceScopes gives the one section that each well-known subresource is
// sure to store. Nothing is assumed of a project's own.
var subresourceScopes = map[string]string{
	statusSubresource:     "status",
	"approval":            "status",
	"scale":               "spec",
	"resize":              "spec",
	"ephemeralcontainers": "spec",
}

// metadataParts are judged one by one, because the server always changes the
// rest of the metadata, and kinds differ in which of these they keep.
var metadataParts = []string{"metadata.annotations", "metadata.finalizers", "metadata.labels", "metadata.ownerReferences"}

func (t *target) mayDrop(section string) bool {
	scope, known := subresourceScopes[t.subresource]
	return t.subresource == "" && section == "status" || known && section != scope
}

// changedOutOfScope lists what differs between two states and may be dropped by the endpoint.
func (t *target) changedOutOfScope(before, after *state) []string {
	outside := diff(before, after).Only(t.mayDrop)
	i := slices.Index(outside.Sections, "metadata")
	if i < 0 {
		return outside.Sections
	}
	edits := outside.Edits()
	return slices.Replace(outside.Sections, i, i+1, slices.DeleteFunc(slices.Clone(metadataParts), func(part string) bool {
		return edits.Find(func(field change.Field) bool { return field.IsWithin(part) }) == ""
	})...)
}

// accept takes the answer to a write that succeeded.
func (c *call) accept(w *write, answer *state) (Object, *failure) {
	c.history.inDoubt = false
	c.report.Written, c.report.Created = true, w.kind == createRequest
	if w.kind == deleteRequest {
		return answer.object, nil
	}
	// Finding out can cost an encoding, so it is done only if somebody may ask.
	if w.kind == updateRequest && (c.reportTo != nil || len(c.observers) > 0 || c.editor.cache != nil) {
		c.report.storedNothing = !c.storedSomething(w, answer)
		w.storedNothing = c.report.storedNothing && !w.base.unsaved && isSameVersion(answer.object, w.base.object) && !survives(w, answer)
	}
	f := c.checkStored(w, answer)
	if c.dryRun() {
		// From must not take it for a stored object, nor a later call pin a UID that never was.
		answer.object.SetResourceVersion("")
		if w.kind == createRequest {
			answer.object.SetUID("")
		}
	}
	return answer.object, f
}

// storedSomething answers [Report.Changed].
func (c *call) storedSomething(w *write, answer *state) bool {
	// A real server issues a new resourceVersion exactly when it stores something.
	versionTells := answer.onWire && !c.dryRun() && !awaitsDeletion(answer.object)
	switch {
	case versionTells && isSameVersion(answer.object, answer.previous.object):
		return false
	case versionTells && !answer.shared:
		return true
	case answer.shared && !survives(w, answer):
		return false // only other callers' changes were stored
	}
	return !diffContent(answer.previous, answer).IsEmpty()
}

// survives reports whether any part of w shows in the answer, which may hold other changes too.
func survives(w *write, answer *state) bool {
	return diff(w.base, w.edited).Edits().Find(diff(w.base, answer).Edits().Has) != ""
}

// checkStored judges by the answer, not by the type: a CRD without the status
// subresource does store status through an update.
func (c *call) checkStored(w *write, answer *state) *failure {
	partial := func(format string, args ...any) *failure {
		return failed(ReasonPartialWrite, ErrPartialWrite, fmt.Errorf(format, args...))
	}
	for _, path := range answer.pruned {
		edits := c.ownEdits(w)
		if edits.Find(func(field change.Field) bool { return edits[field] != change.Removed && field.IsWithin(path) }) != "" {
			return partial("the schema lacks %s, and the rest was stored; the CRD may be older than the code, so install the current one", path)
		}
	}
	if w.plain {
		return nil
	}
	dropped := c.changedOutOfScope(w.base, w.edited)
	if len(dropped) > 0 {
		kept := c.changedOutOfScope(w.base, answer)
		dropped = slices.DeleteFunc(dropped, func(section string) bool { return slices.Contains(kept, section) })
	}
	switch {
	case len(dropped) == 0:
		return nil
	case slices.Equal(dropped, []string{"status"}):
		return partial("status came back unchanged, and the rest was stored; make that change in a status update of its own")
	}
	return partial("%s came back unchanged, and the rest was stored; make that change in a plain update of its own", strings.Join(dropped, " and "))
}

// ownEdits returns what w asks of the schema. For a create, that includes its template.
func (t *target) ownEdits(w *write) change.Edits {
	base := w.base
	if w.kind == createRequest {
		base = stateOf(t.New())
	}
	return diff(base, w.edited).Only(func(section string) bool { return section != "metadata" && !t.mayDrop(section) }).Edits()
}

var unknownField = regexp.MustCompile(`unknown field "([^"]+)"`)

// findPruned returns the paths that a custom resource's schema lacks. A field that is missing
// from the answer may also be the work of a webhook, so a strict dry run must tell. The server
// decodes that before it compares versions.
func (s *live) findPruned(ctx context.Context, w *write, answer *state) (paths []string) {
	if w.kind == deleteRequest || !answer.onWire || s.updateOptions.FieldValidation != "" || change.IsBuiltIn(answer.object) {
		return nil
	}
	if differInMetadataAlone(w.edited, answer) {
		return nil
	}
	edits := s.ownEdits(w)
	differences := diff(w.edited, answer).Only(func(section string) bool { return section != "metadata" }).Edits()
	if edits.Find(func(field change.Field) bool {
		return edits[field] != change.Removed && differences[field] == change.Removed
	}) == "" {
		return nil
	}
	request := w.request
	if w.validation != nil {
		request = w.validation
	}
	if _, f := s.do(ctx, readRequest, func(ctx context.Context, opts metav1.UpdateOptions) (Object, error) {
		opts.DryRun, opts.FieldValidation = []string{metav1.DryRunAll}, metav1.FieldValidationStrict
		return request(ctx, opts)
	}); f != nil {
		for _, match := range unknownField.FindAllStringSubmatch(f.cause.Error(), -1) {
			paths = append(paths, match[1])
		}
	}
	return paths
}
