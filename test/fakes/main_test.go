// Package fakes_test sends the same requests to kretrytest and to a real API server,
// and compares the answers, the stored objects and the watch events. With the tag
// builtin it does so for built-in kinds too.
package fakes_test

import (
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"

	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/fake"
	"github.com/retry-gen/retry-gen/kretry/kretrytest"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

var (
	server      *testserver.Server
	serverFlags []string
	// The embedded server does not need namespaces to exist.
	prepareNamespace = func(*testing.T, string) {}
	sequences        = flag.Int("sequences", 5, "how many random sequences of requests to compare for each kind")
)

func TestMain(m *testing.M) { testserver.Main(m, &server, serverFlags...) }

// kind is an entry of a file in testdata.
type kind struct {
	Title         string
	Resource      string
	ClusterScoped bool
	// Scalable is set if the kind has the scale subresource.
	Scalable bool
	// Object is a valid object, without metadata.
	Object unstructured.Unstructured
	// Spec and Status are the fields that requests change. Either may be missing.
	Spec, Status *editable
}

// editable is a field, with two values that are valid for it.
type editable struct {
	Path   []string
	Values [2]any
}

// family is kinds that one fake clientset serves.
type family struct {
	file        string
	addToScheme func(*runtime.Scheme) error
	newFake     func() clienttesting.FakeClient
	// applies is set if the fake tracks managed fields.
	applies bool
}

func TestCustomResources(t *testing.T) {
	compareFamily(t, family{
		file: "testdata/custom.yaml", addToScheme: fake.AddToScheme,
		newFake: func() clienttesting.FakeClient { return fake.NewSimpleClientset() },
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func compareFamily(t *testing.T, f family) {
	var kinds []kind
	data, err := os.ReadFile(f.file)
	must(t, err)
	must(t, yaml.UnmarshalStrict(data, &kinds))
	scheme := runtime.NewScheme()
	must(t, f.addToScheme(scheme))
	must(t, autoscalingv1.AddToScheme(scheme))
	config := server.Config()
	config.WarningHandler = rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	must(t, err)

	for _, k := range kinds {
		t.Run(k.Object.GetKind()+k.Title, func(t *testing.T) {
			t.Parallel()
			for _, titles := range sequencesFor(k, f.applies) {
				onServer := playSteadily(t, titles, func() *subject {
					namespace := testserver.Namespace()
					if !k.ClusterScoped {
						prepareNamespace(t, namespace)
					}
					return newSubject(t, realBackend{t.Context(), client}, k, namespace)
				})
				onFake := playSteadily(t, titles, func() *subject {
					clientset := f.newFake()
					kretrytest.Enforce(clientset)
					return newSubject(t, fakeBackend{clientset, scheme}, k, "fake")
				})
				// Both logs have the same last line, so one is no prefix of the other.
				for i := range onServer {
					if onServer[i] != onFake[i] {
						t.Fatalf("requests %q\nafter:  %s\nserver: %s\nfake:   %s", titles, onServer[max(i-1, 0)], onServer[i], onFake[i])
					}
				}
			}
		})
	}
}

// playSteadily plays the requests again if the clock affected them. A write whose
// only change is ignored still updates its time in managedFields, so it is stored
// only if a new second has begun since its manager's last write.
func playSteadily(t *testing.T, titles []string, fresh func() *subject) []string {
	for range 50 {
		s := fresh()
		if log := s.play(titles); !s.onlyTimesChanged {
			return log
		}
	}
	t.Fatalf("requests %q: some write always changed nothing but its version and times", titles)
	return nil
}

// sequencesFor returns the fixed and the random sequences, with only the requests
// that the kind serves.
func sequencesFor(k kind, applies bool) [][]string {
	unserved := func(title string) bool {
		needs := requests[title].needs
		return needs&status != 0 && k.Status == nil || needs&scale != 0 && !k.Scalable || needs&apply != 0 && !applies ||
			needs&stringData != 0 && k.Resource != "secrets" || needs&namespace != 0 && k.ClusterScoped || needs&longName != 0 && k.Resource == "cronjobs"
	}
	var all [][]string
	for _, titles := range fixedSequences {
		all = append(all, slices.DeleteFunc(slices.Clone(titles), unserved))
	}
	served := slices.DeleteFunc(slices.Sorted(maps.Keys(requests)), unserved)
	for seed := range *sequences {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		var titles []string
		for range 15 {
			// Most writes would conflict without a fresh read.
			if random.IntN(3) > 0 {
				titles = append(titles, "read")
			}
			titles = append(titles, served[random.IntN(len(served))])
		}
		all = append(all, titles)
	}
	return all
}
