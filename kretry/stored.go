package kretry

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/kretry/internal/jsondiff"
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
var metadataParts = []string{"annotations", "finalizers", "labels", "ownerReferences"}

// changedOutOfScope lists what differs between two objects and may be dropped
// by the endpoint.
func (e *endpoint) changedOutOfScope(before, after snapshot) []string {
	differs := func(a, b jsondiff.Value, storage jsondiff.Storage) bool {
		return !storage.Equal(a, b) && (!a.IsEmpty() || !b.IsEmpty())
	}
	scope, known := subresourceScopes[e.subresource]
	var changed []string
	for name, pair := range jsondiff.Pair(before.sections, after.sections) {
		mayBeDropped := e.subresource == "" && name == "status" || known && name != scope
		switch {
		case !mayBeDropped || !differs(pair[0], pair[1], before.storage(name)):
		case name != "metadata":
			changed = append(changed, name)
		default:
			a, b := pair[0].Members(), pair[1].Members()
			for _, part := range metadataParts {
				if differs(a[part], b[part], jsondiff.AsProtobuf) {
					changed = append(changed, "metadata."+part)
				}
			}
		}
	}
	return changed
}

// checkStored judges by the answer, not by the type: a CRD without the status
// subresource does store status through an update.
func (e *endpoint) checkStored(w *write, answer Object) *callError {
	if w.source == fromBatch {
		return nil // a change that may be dropped is never merged
	}
	asked := e.changedOutOfScope(w.base, w.edited)
	if len(asked) == 0 {
		return nil
	}
	stored, _ := e.snapshot(answer) // it was decoded, so it encodes
	kept := e.changedOutOfScope(w.base, stored)
	dropped := slices.DeleteFunc(asked, func(section string) bool { return slices.Contains(kept, section) })
	if len(dropped) == 0 {
		return nil
	}
	slices.Sort(dropped)
	cure := "a plain update"
	if slices.Equal(dropped, []string{"status"}) {
		cure = "a status update"
	}
	return failed(ReasonPartialWrite, ErrPartialWrite,
		fmt.Errorf("%s came back unchanged, and the rest was stored; make that change in %s of its own", strings.Join(dropped, " and "), cure))
}

// storedSomething answers [Report.Changed]. original is the object before the write.
func (o *objectClient) storedSomething(w *write, original snapshot, r reply) bool {
	if w.request == createRequest {
		return true
	}
	// A real server issues a new resourceVersion exactly when it stores something.
	versionTells := r.onWire && !o.options.dryRun() && !awaitsDeletion(r.object)
	if versionTells && r.object.GetResourceVersion() == original.object.GetResourceVersion() {
		return false
	}
	if versionTells && w.source != fromBatch {
		return true
	}
	stored, _ := o.snapshot(r.object)
	if w.source == fromBatch {
		base, edited := o.encoded(w.base), o.encoded(w.edited)
		if !slices.ContainsFunc(base.differences(edited), func(name string) bool {
			return stored.storage(name).Survives(base.sections[name], edited.sections[name], stored.sections[name])
		}) {
			return false // only other callers' changes were stored
		}
	}
	return len(withoutBookkeeping(original).differences(withoutBookkeeping(stored))) > 0
}

// withoutBookkeeping leaves out what fakes and dry runs change on every write.
func withoutBookkeeping(s snapshot) snapshot {
	s.sections = maps.Clone(s.sections)
	s.sections.Edit("metadata", func(metadata jsondiff.Object) {
		delete(metadata, "resourceVersion")
		delete(metadata, "managedFields")
	})
	return s
}
