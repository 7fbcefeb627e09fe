package kretry

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/retry-gen/retry-gen/kretry/internal/jsonform"
)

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
var metadataParts = map[string]func(a, b metav1.Object) bool{
	"metadata.labels":      func(a, b metav1.Object) bool { return maps.Equal(a.GetLabels(), b.GetLabels()) },
	"metadata.annotations": func(a, b metav1.Object) bool { return maps.Equal(a.GetAnnotations(), b.GetAnnotations()) },
	"metadata.finalizers":  func(a, b metav1.Object) bool { return slices.Equal(a.GetFinalizers(), b.GetFinalizers()) },
	"metadata.ownerReferences": func(a, b metav1.Object) bool {
		return slices.EqualFunc(a.GetOwnerReferences(), b.GetOwnerReferences(),
			func(x, y metav1.OwnerReference) bool { return jsonform.Equal(&x, &y) })
	},
}

func unchanged(base, edited Object) bool {
	return jsonform.Of(base).Unedited(jsonform.Of(edited))
}

// changedOutOfScope lists what differs between two objects and may be dropped
// by the endpoint.
func (e *endpoint) changedOutOfScope(before, after Object) []string {
	scope, known := subresourceScopes[e.subresource]
	if e.subresource != "" && !known {
		return nil
	}
	changed := jsonform.Of(before).Changed(jsonform.Of(after), func(section string) bool {
		if e.subresource == "" {
			return section == "status"
		}
		return section != scope && section != "metadata"
	})
	if e.subresource != "" {
		for name, same := range metadataParts {
			if !same(before, after) {
				changed = append(changed, name)
			}
		}
	}
	return changed
}

// checkStored judges by the answer, not by the type: a CRD without the status
// subresource does store status through an update.
func (c *call) checkStored(w *write, stored Object) *callError {
	asked := c.changedOutOfScope(w.base, w.edited)
	if len(asked) == 0 {
		return nil
	}
	kept := c.changedOutOfScope(w.base, stored)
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
