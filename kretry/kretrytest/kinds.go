package kretrytest

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/internal/change"
)

// The rules for each kind are those of Kubernetes 1.34.

func (at location) isCustom() bool { return !change.IsBuiltInGroup(at.resource.Group) }

// isIn reports whether at is in one of the named built-in resources. "batch/*" names a whole group.
func (at location) isIn(names ...string) bool {
	wholeGroup := strings.TrimSuffix(at.resource.Group, ".k8s.io") + "/*"
	return !at.isCustom() && (slices.Contains(names, at.resource.Resource) || slices.Contains(names, wholeGroup))
}

func (at location) hasGeneration() bool {
	return at.isCustom() || at.isIn("pods", "podtemplates", "replicationcontrollers", "daemonsets", "deployments", "replicasets", "statefulsets",
		"batch/*", "policy/*", "discovery/*", "ingresses", "ingressclasses", "networkpolicies",
		"admissionregistration/*", "flowcontrol.apiserver/*", "deviceclasses", "resourceslices")
}

func (at location) firstGeneration() int64 {
	if at.hasGeneration() || at.isIn("priorityclasses") {
		return 1
	}
	return 0
}

// nextGeneration returns the generation of next, which replaces old.
func nextGeneration(at location, old, next kretry.Object) int64 {
	changed := !sameExcept(old, next, "metadata", "status") ||
		at.isIn("deployments") && !maps.Equal(old.GetAnnotations(), next.GetAnnotations()) ||
		at.isIn("endpointslices") && !maps.Equal(old.GetLabels(), next.GetLabels())
	if changed && (at.hasGeneration() || at.isIn("csidrivers")) {
		return old.GetGeneration() + 1
	}
	return old.GetGeneration()
}

// needsVersion refuses an update without a resourceVersion, which otherwise overwrites whatever is stored.
func (at location) needsVersion() bool {
	return at.isCustom() || at.isIn("coordination/*", "policy/*", "admissionregistration/*", "node/*",
		"csidrivers", "csinodes", "csistoragecapacities", "volumeattachments")
}

func (at location) createsOnUpdate() bool {
	return at.isIn("coordination/*", "rbac.authorization/*", "node/*", "endpoints", "events", "limitranges", "services")
}

func (at location) createKeepsStatus() bool { return at.isIn("nodes") }

// statusWritesMetadata stores the metadata that a status update is sent with.
func (at location) statusWritesMetadata() bool {
	return !at.isCustom() && !at.isIn("admissionregistration/*", "flowcontrol.apiserver/*", "resource/*", "volumeattachments")
}

// withoutStringData returns obj with a Secret's write-only stringData moved into its data.
// An unstructured object that is no valid Secret is left as it is.
func withoutStringData(at location, obj kretry.Object) kretry.Object {
	secret := &corev1.Secret{}
	if !at.isIn("secrets") || change.Convert(obj, secret) != nil || len(secret.StringData) == 0 {
		return obj
	}
	data := map[string][]byte{}
	maps.Copy(data, secret.Data)
	for key, value := range secret.StringData {
		data[key] = []byte(value)
	}
	if moved, err := withSectionsOf(obj, &corev1.Secret{Data: data}, "data", "stringData"); err == nil {
		return moved
	}
	return obj
}
