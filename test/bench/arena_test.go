// Package bench_test measures the generated methods on a real API server, beside
// what users would write instead. Run it with -benchtime 1x: each benchmark bounds
// its own time.
package bench_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/scheme"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// load is who writes what. clients and objects are 1, and kib 2, if left out.
type load struct {
	writers, clients, objects, kib int
	latency                        time.Duration
	rateLimited                    bool
}

// process is what the goroutines of one program share.
type process struct {
	namespace string
	widgets   exampleclient.WidgetInterface
	generic   client.Client
	coalescer *kretry.Coalescer
	locks     sync.Map
}

// arena is a load that is ready to run with one method.
type arena struct {
	b        *testing.B
	direct   exampleclient.WidgetInterface
	writers  []func(context.Context) error
	requests testserver.Counter

	mu          sync.Mutex
	latencies   []time.Duration // of the calls that succeeded
	failed, cut int
	elapsed     time.Duration
}

func startServer(b *testing.B) *testserver.Server {
	klog.SetLogger(logr.Discard())
	ctrllog.SetLogger(logr.Discard())
	return testserver.Start(b)
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func newArena(b *testing.B, server *testserver.Server, l load, m method) *arena {
	namespace := testserver.Namespace()
	a := &arena{b: b, direct: widgets.Clientset(b, server.Config()).ExampleV1().Widgets(namespace)}
	names := make([]string, max(l.objects, 1))
	for i := range names {
		names[i] = fmt.Sprint("w", i)
		_, err := a.direct.Create(b.Context(), &examplev1.Widget{
			ObjectMeta: metav1.ObjectMeta{Name: names[i]},
			Spec:       examplev1.WidgetSpec{Config: map[string]string{"file": strings.Repeat("x", max(l.kib, 2)<<10)}},
		}, metav1.CreateOptions{})
		must(b, err)
	}
	processes := make([]*process, max(l.clients, 1))
	for i := range processes {
		processes[i] = a.connect(testserver.OwnConnection(server.Config()), l, namespace)
	}
	for i := range l.writers {
		a.writers = append(a.writers, m.writer(processes[i%len(processes)], names[i%len(names)]))
	}
	a.requests.Reads.Store(0)
	return a
}

func (a *arena) connect(config *rest.Config, l load, namespace string) *process {
	if l.rateLimited {
		config.QPS, config.Burst = rest.DefaultQPS, rest.DefaultBurst
	}
	config.Wrap(a.requests.Wrap)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return testserver.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			time.Sleep(l.latency)
			return next.RoundTrip(req)
		})
	})
	connection, err := rest.HTTPClientFor(config)
	must(a.b, err)
	clientset, err := versioned.NewForConfigAndClient(config, connection)
	must(a.b, err)
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(examplev1.SchemeGroupVersion.WithKind("Widget"), meta.RESTScopeNamespace)
	generic, err := client.New(config, client.Options{HTTPClient: connection, Scheme: scheme.Scheme, Mapper: mapper})
	must(a.b, err)
	p := &process{namespace: namespace, widgets: clientset.ExampleV1().Widgets(namespace), generic: generic, coalescer: kretry.NewCoalescer()}
	_, err = p.widgets.Get(a.b.Context(), "w0", metav1.GetOptions{}) // opens the connection
	must(a.b, err)
	return p
}

// run has each writer make calls for the length of window, at least one. Calls
// that are still under way after a further grace are cut short.
func (a *arena) run(window, grace time.Duration) {
	ctx, cancel := context.WithCancel(a.b.Context())
	defer cancel()
	defer time.AfterFunc(window+grace, cancel).Stop() // not a deadline, which limiters would act on
	began := time.Now()
	var running sync.WaitGroup
	for _, write := range a.writers {
		running.Go(func() {
			for first := true; first || time.Since(began) < window; first = false {
				called := time.Now()
				err := write(ctx)
				a.count(time.Since(called), err, ctx.Err() != nil)
			}
		})
	}
	running.Wait()
	a.elapsed += time.Since(began)
}

func (a *arena) count(took time.Duration, err error, cut bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case cut:
		a.cut++
	case err != nil:
		a.failed++
	default:
		a.latencies = append(a.latencies, took)
	}
}

func (a *arena) rate() float64 { return float64(len(a.latencies)) / a.elapsed.Seconds() }

func (a *arena) requestsPerUpdate() float64 {
	return float64(a.requests.Total()) / float64(len(a.latencies))
}

func (a *arena) percentile(p int) time.Duration {
	slices.Sort(a.latencies)
	return a.latencies[(len(a.latencies)-1)*p/100]
}

// verify fails unless the server holds the updates that were counted.
func (a *arena) verify() {
	list, err := a.direct.List(a.b.Context(), metav1.ListOptions{})
	must(a.b, err)
	stored := 0
	for _, w := range list.Items {
		stored += int(w.Spec.Replicas)
	}
	if counted := len(a.latencies); stored < counted || stored > counted+a.cut {
		a.b.Fatalf("%d updates are stored, but %d succeeded and %d were cut short", stored, counted, a.cut)
	}
}
