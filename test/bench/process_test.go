package bench_test

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	b          testing.TB
	namespace  string
	config     *rest.Config
	connection *http.Client
	clientset  *versioned.Clientset
	widgets    exampleclient.WidgetInterface
	// generic is controller-runtime's client, with no cache.
	generic   client.Client
	coalescer *kretry.Coalescer
	// locks has a *sync.Mutex for each name.
	locks sync.Map
}

// traffic counts requests, and the bytes of their bodies.
type traffic struct {
	testserver.Counter
	sent atomic.Int64
}

func (t *traffic) wrap(next http.RoundTripper) http.RoundTripper {
	return t.Wrap(testserver.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
		t.sent.Add(req.ContentLength)
		return next.RoundTrip(req)
	}))
}

func (t *traffic) reset() {
	t.Reads.Store(0)
	t.Writes.Store(0)
	t.sent.Store(0)
}

func newProcess(b testing.TB, server *testserver.Server, l load, namespace string, traffic *traffic) *process {
	config := testserver.OwnConnection(server.Config())
	if l.withoutPatch {
		config.Impersonate.UserName = userWithoutPatch
	}
	if l.rateLimited {
		config.QPS, config.Burst = rest.DefaultQPS, rest.DefaultBurst
	}
	config.Wrap(traffic.wrap)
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
	must(b, clientset.Discovery().RESTClient().Get().AbsPath("/readyz").Do(b.Context()).Error())
	return &process{
		b: b, namespace: namespace, config: config, connection: connection,
		clientset: clientset, widgets: clientset.ExampleV1().Widgets(namespace),
		generic: generic, coalescer: kretry.NewCoalescer(),
	}
}

func (p *process) widget(name string) *examplev1.Widget {
	w, err := p.widgets.Get(p.b.Context(), name, metav1.GetOptions{})
	must(p.b, err)
	return w
}
