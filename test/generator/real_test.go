package generator

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retry-gen/retry-gen/test/internal/gentest"
)

// A realClientset is a published clientset, and some of what its wrapper must do.
type realClientset struct {
	path  string
	calls []string
}

var clientGo = realClientset{"k8s.io/client-go/kubernetes", []string{
	"CoreV1.ConfigMaps.CreateOrUpdateWithRetry: core/v1.ConfigMap, GET namespaces/ns/configmaps/name, PATCH namespaces/ns/configmaps/name, POST namespaces/ns/configmaps, WithPatch sends PATCH",
	"CoreV1.Endpoints.UpdateWithRetry: core/v1.Endpoints, GET namespaces/ns/endpoints/name, PATCH namespaces/ns/endpoints/name, WithPatch sends PATCH",
	"CoreV1.Nodes.UpdateStatusWithRetry: core/v1.Node, GET nodes/name, PATCH nodes/name/status, WithPatch sends PATCH",
	"CoreV1.Pods.UpdateResizeWithRetry: core/v1.Pod, GET namespaces/ns/pods/name, PATCH namespaces/ns/pods/name/resize, WithPatch sends PATCH",
	"CoreV1.Pods.UpdateEphemeralContainersWithRetry: core/v1.Pod, GET namespaces/ns/pods/name, PATCH namespaces/ns/pods/name/ephemeralcontainers, WithPatch sends PATCH",
	"AppsV1.Deployments.UpdateScaleWithRetry: apps/v1.Deployment, GET namespaces/ns/deployments/name/scale, PUT namespaces/ns/deployments/name/scale, WithPatch sends PUT",
	"CertificatesV1.CertificateSigningRequests.UpdateApprovalWithRetry: certificates/v1.CertificateSigningRequest, " +
		"GET certificatesigningrequests/name, PATCH certificatesigningrequests/name/approval, WithPatch sends PATCH",
	"AppsV1DeploymentWriter.SetStatus: apps/v1.Deployment, PATCH namespaces/ns/deployments/name/status, after a conflict GET namespaces/ns/deployments/name",
	"CoreV1PodWriter.Delete: core/v1.Pod, DELETE namespaces/ns/pods/name, after a conflict GET namespaces/ns/pods/name",
	"CoreV1NodeWriter.CreateOrUpdate: core/v1.Node, PATCH nodes/name, after a conflict GET nodes/name, POST nodes",
}}

// TestRealClientsets wraps published clientsets whole, and calls every method and writer.
func TestRealClientsets(t *testing.T) {
	for template, clientsets := range map[string][]realClientset{
		gentest.Root(): {clientGo},
		testModule: {
			clientGo,
			{"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset", []string{
				"ApiextensionsV1.CustomResourceDefinitions.UpdateStatusWithRetry: apiextensions/v1.CustomResourceDefinition, " +
					"GET customresourcedefinitions/name, PATCH customresourcedefinitions/name/status, WithPatch sends PATCH",
			}},
			{"sigs.k8s.io/gateway-api/pkg/client/clientset/versioned", []string{
				"GatewayV1.HTTPRoutes.UpdateWithRetry: apis/v1.HTTPRoute, GET namespaces/ns/httproutes/name, PATCH namespaces/ns/httproutes/name, WithPatch sends PATCH",
				"GatewayV1beta1HTTPRouteWriter.UpdateStatus: apis/v1beta1.HTTPRoute, PATCH namespaces/ns/httproutes/name/status, " +
					"after a conflict GET namespaces/ns/httproutes/name",
			}},
		},
	} {
		version := gentest.Run(t, template, "go", "list", "-m", "-f", "{{.Version}}", "k8s.io/client-go")
		t.Run(strings.TrimSpace(version), func(t *testing.T) {
			t.Parallel()
			dir := projectLike(t, template, nil)
			var subjects []gentest.Subject
			for i, cs := range clientsets {
				wrapper := fmt.Sprint("wrapper", i)
				gentest.Run(t, dir, retryGen(t), "--writers", "--output-dir", wrapper, cs.path)
				subjects = append(subjects, gentest.Subject{Name: cs.path, Clientset: cs.path, Wrapper: gentest.ProjectModule + "/" + wrapper})
			}
			gentest.Files{"uses/uses.go": wrapperUses}.Write(t, dir)
			calls := gentest.CallAll(t, dir, gentest.ProjectModule, subjects...)
			for i, cs := range clientsets {
				methods, writers := 0, map[string]bool{}
				for _, call := range calls[cs.path] {
					if name, _, _ := strings.Cut(call, "."); strings.HasSuffix(name, "Writer") {
						writers[name] = true
						if strings.Contains(call, "writes a no-op") {
							t.Errorf("%s: %s", cs.path, call)
						}
					} else {
						methods++
					}
				}
				var wantMethods, wantWriters int
				for _, content := range gentest.Snapshot(t, filepath.Join(dir, fmt.Sprint("wrapper", i))) {
					wantMethods += strings.Count(content, "WithRetry implements ")
					wantWriters += strings.Count(content, "Writer struct {")
				}
				if methods != wantMethods || len(writers) != wantWriters {
					t.Errorf("%s: called %d of %d methods and %d of %d writers", cs.path, methods, wantMethods, len(writers), wantWriters)
				}
				for _, want := range cs.calls {
					if !slices.Contains(calls[cs.path], want) {
						t.Errorf("%s: missing %s", cs.path, want)
					}
				}
			}
		})
	}
}

// wrapperUses compiles if a wrapper fits where the original did.
const wrapperUses = `package uses

import (
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	listers "k8s.io/client-go/listers/core/v1"

	kube "example.com/project/wrapper0"
)

func _(cs *kube.Clientset) (kubernetes.Interface, discovery.DiscoveryInterface, corev1.ConfigMapInterface) {
	_ = cs.AuthenticationV1().TokenReviews()
	return cs.Interface, cs.Discovery(), cs.CoreV1().ConfigMaps("")
}

// A writer takes lister-gen's listers, and a client that is wrapped or not.
func _(cs *kube.Clientset, maps listers.ConfigMapLister, nodes listers.NodeLister) {
	kube.NewCoreV1ConfigMapWriter(cs.CoreV1(), maps)
	kube.NewCoreV1NodeWriter(cs.Interface.CoreV1(), nodes)
}
`

// gengoLoader builds the program of that name.
func gengoLoader(t testing.TB) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "gengoloader")
	gentest.Run(t, testModule, "go", "build", "-o", program, "./generator/gengoloader")
	return program
}

// TestUniverseMatchesGengo holds what retry-gen reads from syntax against what
// gengo's loader gets from the type checker, on all of client-go.
func TestUniverseMatchesGengo(t *testing.T) {
	t.Parallel()
	out := gentest.Run(t, testModule, gengoLoader(t), "-compare", clientGo.path, clientGo.path+"/typed/...")
	var compared int
	if _, err := fmt.Sscanf(out, "%d facts agree\n", &compared); err != nil || compared < 2000 {
		t.Errorf("gengoloader says:\n%s", out)
	}
	t.Log(out)
}
