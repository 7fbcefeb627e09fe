package generator

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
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
	"CoreV1.ConfigMaps.CreateOrUpdateWithRetry: core/v1.ConfigMap, GET namespaces/ns/configmaps/name, PUT namespaces/ns/configmaps/name, POST namespaces/ns/configmaps, PATCH",
	"CoreV1.Endpoints.UpdateWithRetry: core/v1.Endpoints, GET namespaces/ns/endpoints/name, PUT namespaces/ns/endpoints/name, PATCH",
	"CoreV1.Nodes.UpdateStatusWithRetry: core/v1.Node, GET nodes/name, PUT nodes/name/status, PATCH",
	"CoreV1.Pods.UpdateResizeWithRetry: core/v1.Pod, GET namespaces/ns/pods/name, PUT namespaces/ns/pods/name/resize, PATCH",
	"CoreV1.Pods.UpdateEphemeralContainersWithRetry: core/v1.Pod, GET namespaces/ns/pods/name, PUT namespaces/ns/pods/name/ephemeralcontainers, PATCH",
	"AppsV1.Deployments.UpdateScaleWithRetry: apps/v1.Deployment, GET namespaces/ns/deployments/name/scale, PUT namespaces/ns/deployments/name/scale",
	"CertificatesV1.CertificateSigningRequests.UpdateApprovalWithRetry: certificates/v1.CertificateSigningRequest, " +
		"GET certificatesigningrequests/name, PUT certificatesigningrequests/name/approval, PATCH",
}}

var methodCount = regexp.MustCompile(`\((\d+) methods on`)

// TestRealClientsets wraps published clientsets whole, and calls every method.
func TestRealClientsets(t *testing.T) {
	for template, clientsets := range map[string][]realClientset{
		gentest.Root(): {clientGo},
		testModule: {
			clientGo,
			{"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset", []string{
				"ApiextensionsV1.CustomResourceDefinitions.UpdateStatusWithRetry: apiextensions/v1.CustomResourceDefinition, " +
					"GET customresourcedefinitions/name, PUT customresourcedefinitions/name/status, PATCH",
			}},
			{"sigs.k8s.io/gateway-api/pkg/client/clientset/versioned", []string{
				"GatewayV1.HTTPRoutes.UpdateWithRetry: apis/v1.HTTPRoute, GET namespaces/ns/httproutes/name, PUT namespaces/ns/httproutes/name, PATCH",
			}},
		},
	} {
		version := gentest.Run(t, template, "go", "list", "-m", "-f", "{{.Version}}", "k8s.io/client-go")
		t.Run(strings.TrimSpace(version), func(t *testing.T) {
			t.Parallel()
			dir := projectLike(t, template, nil)
			var subjects []gentest.Subject
			summaries := map[string]string{}
			for i, cs := range clientsets {
				wrapper := fmt.Sprint("wrapper", i)
				summaries[cs.path] = gentest.Run(t, dir, retryGen(t), "--output-dir", wrapper, cs.path)
				subjects = append(subjects, gentest.Subject{Name: cs.path, Clientset: cs.path, Wrapper: gentest.ProjectModule + "/" + wrapper})
			}
			gentest.Files{"uses/uses.go": wrapperUses}.Write(t, dir)
			calls := gentest.CallAll(t, dir, gentest.ProjectModule, subjects...)
			for _, cs := range clientsets {
				if got := strconv.Itoa(len(calls[cs.path])); got != methodCount.FindStringSubmatch(summaries[cs.path])[1] {
					t.Errorf("%s: called %s methods after %q", cs.path, got, summaries[cs.path])
				}
				for _, want := range cs.calls {
					if !slices.Contains(calls[cs.path], want) {
						t.Errorf("%s: missing %s", cs.path, want)
					}
				}
				t.Logf("%s: %s", cs.path, summaries[cs.path])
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

	kube "example.com/project/wrapper0"
)

func _(cs *kube.Clientset) (kubernetes.Interface, discovery.DiscoveryInterface, corev1.ConfigMapInterface) {
	_ = cs.AuthenticationV1().TokenReviews()
	return cs.Interface, cs.Discovery(), cs.CoreV1().ConfigMaps("")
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
