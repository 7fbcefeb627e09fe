package bench_test

import (
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/scheme"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

// process is what the goroutines of one program share. Its clients use one
// connection, and their requests are counted and delayed as the load says.
type process struct {
	b         *testing.B
	namespace string
	clientset *versioned.Clientset
	widgets   exampleclient.WidgetInterface
	// generic is controller-runtime's client, with no cache.
	generic   client.Client
	coalescer *kretry.Coalescer
	// locks has a *sync.Mutex for each name.
	locks sync.Map
}

func newProcess(b *testing.B, server *testserver.Server, l load, namespace string, requests *testserver.Counter) *process {
	config := testserver.OwnConnection(server.Config())
	if l.rateLimited {
		config.QPS, config.Burst = rest.DefaultQPS, rest.DefaultBurst
	}
	if l.clusters > 0 {
		config.Wrap(testserver.RouteToClusters)
	}
	config.Wrap(requests.Wrap)
	config.Wrap(testserver.Delay(l.latency))
	connection, err := rest.HTTPClientFor(config)
	must(b, err)
	clientset, err := versioned.NewForConfigAndClient(config, connection)
	must(b, err)
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(examplev1.SchemeGroupVersion.WithKind("Widget"), meta.RESTScopeNamespace)
	generic, err := client.New(config, client.Options{HTTPClient: connection, Scheme: scheme.Scheme, Mapper: mapper})
	must(b, err)

	// The connection is opened now, so that no call pays for it.
	must(b, clientset.Discovery().RESTClient().Get().AbsPath("/readyz").Do(testserver.InCluster(b.Context(), namespace)).Error())
	return &process{
		b: b, namespace: namespace, clientset: clientset, widgets: clientset.ExampleV1().Widgets(namespace),
		generic: generic, coalescer: kretry.NewCoalescer(),
	}
}
