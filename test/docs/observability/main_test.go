package observability_test

import (
	"os"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

var server *testserver.Server

func TestMain(m *testing.M) { testserver.Main(m, &server) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func scaleUp(w *examplev1.Widget) error {
	w.Spec.Replicas++
	return nil
}

// withWidget creates the Widget web. It returns a client made from config, and
// a rival's write that does not pass through it.
func withWidget(t *testing.T, config *rest.Config) (widgets exampleclient.WidgetInterface, rival func()) {
	namespace := testserver.Namespace()
	direct := versioned.NewForConfigOrDie(server.Config()).ExampleV1().Widgets(namespace)
	_, err := direct.Create(t.Context(), &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Name: "web"}}, metav1.CreateOptions{})
	must(t, err)
	return versioned.NewForConfigOrDie(config).ExampleV1().Widgets(namespace), func() {
		if _, err := direct.UpdateWithRetry(t.Context(), "web", scaleUp); err != nil {
			t.Error(err)
		}
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testserver.Root(), path))
	must(t, err)
	return string(data)
}
