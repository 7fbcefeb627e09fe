package kretrytest

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/retry-gen/retry-gen/kretry"
)

// rules are the ways in which an API server treats kinds differently.
type rules struct {
	// custom is set for a custom resource, which is stored as JSON and not as a Go type.
	custom bool
	// firstGeneration is 0 or 1.
	firstGeneration int64
	generationRises bool
	// needsVersion refuses an update without a resourceVersion, which otherwise
	// overwrites whatever is stored.
	needsVersion    bool
	createsOnUpdate bool
	// createKeepsStatus stores the status that a new object is sent with.
	createKeepsStatus bool
	// statusWritesMetadata stores the metadata that a status update is sent with.
	statusWritesMetadata bool
}

// Built-in kinds with a rule of their own.
var (
	pods           = schema.GroupResource{Resource: "pods"}
	secrets        = schema.GroupResource{Resource: "secrets"}
	deployments    = schema.GroupResource{Group: "apps", Resource: "deployments"}
	endpointSlices = schema.GroupResource{Group: "discovery.k8s.io", Resource: "endpointslices"}
)

// builtInGroups are those that end in ".k8s.io", without that ending. Some custom
// resources have it too, such as the Gateway API's.
var builtInGroups = []string{
	"admissionregistration", "certificates", "coordination", "discovery", "events", "flowcontrol.apiserver",
	"internal.apiserver", "networking", "node", "rbac.authorization", "resource", "scheduling", "storage", "storagemigration",
}

// rulesFor returns the rules of Kubernetes 1.34 for the resource of at.
func rulesFor(at location) rules {
	group := strings.TrimSuffix(at.resource.Group, ".k8s.io")
	// The group of a custom resource always has a dot.
	if strings.Contains(at.resource.Group, ".") && !slices.Contains(builtInGroups, group) {
		return rules{custom: true, firstGeneration: 1, generationRises: true, needsVersion: true}
	}
	is := func(names ...string) bool {
		return slices.Contains(names, at.resource.Resource) || slices.Contains(names, group+"/*")
	}
	hasGeneration := is("pods", "podtemplates", "replicationcontrollers", "daemonsets", "deployments", "replicasets", "statefulsets",
		"batch/*", "policy/*", "discovery/*", "ingresses", "ingressclasses", "networkpolicies",
		"admissionregistration/*", "flowcontrol.apiserver/*", "deviceclasses", "resourceslices")
	r := rules{
		generationRises: hasGeneration || is("csidrivers"),
		needsVersion: is("coordination/*", "policy/*", "admissionregistration/*", "node/*",
			"csidrivers", "csinodes", "csistoragecapacities", "volumeattachments"),
		createsOnUpdate:      is("coordination/*", "rbac.authorization/*", "node/*", "endpoints", "events", "limitranges", "services"),
		createKeepsStatus:    is("nodes"),
		statusWritesMetadata: !is("admissionregistration/*", "flowcontrol.apiserver/*", "resource/*", "volumeattachments"),
	}
	if hasGeneration || is("priorityclasses") {
		r.firstGeneration = 1
	}
	return r
}

// nextGeneration returns the generation of next, which replaces old.
func nextGeneration(at location, old, next kretry.Object) int64 {
	changed := !sameExcept(old, next, "metadata", "status")
	switch at.resource.GroupResource() {
	case deployments:
		changed = changed || !maps.Equal(old.GetAnnotations(), next.GetAnnotations())
	case endpointSlices:
		changed = changed || !maps.Equal(old.GetLabels(), next.GetLabels())
	}
	if changed && rulesFor(at).generationRises {
		return old.GetGeneration() + 1
	}
	return old.GetGeneration()
}

// withoutStringData returns obj with a Secret's write-only stringData moved into its data.
// An unstructured object that is no valid Secret is left as it is.
func withoutStringData(at location, obj kretry.Object) kretry.Object {
	secret := &corev1.Secret{}
	if at.resource.GroupResource() != secrets || convert(obj, secret) != nil || len(secret.StringData) == 0 {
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
