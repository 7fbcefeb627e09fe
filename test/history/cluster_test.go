package history_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

const (
	operationsPerWriter = 15
	operationsPerRound  = len(clientOf) * operationsPerWriter
	widgetsPerRound     = 2
)

// clientOf gives each writer's client. Writers that share one take turns or
// coalesce, and the last three have only the resourceVersion to protect them.
var clientOf = [...]int{0, 0, 0, 0, 0, 0, 1, 1, 1, 2, 3, 4}

// setup is what differs between clusters.
type setup struct {
	// server is the shared one, and namespace a new one, if left out.
	server    *testserver.Server
	namespace string
	transport faultproxy.Transport
	// rateLimited gives each client client-go's default limiter, and each call a deadline.
	rateLimited bool
}

// cluster is a few clients, as of separate processes, behind one faulty proxy.
type cluster struct {
	setup
	t          *testing.T
	proxy      *faultproxy.Proxy
	direct     exampleclient.WidgetInterface
	clients    []exampleclient.WidgetInterface
	coalescers []*kretry.Coalescer
	// tally counts the operations by how they ended, and those that took a turn.
	tally map[string]int
}

func newCluster(t *testing.T, s setup) *cluster {
	s.server, s.namespace = cmp.Or(s.server, server), cmp.Or(s.namespace, testserver.Namespace())
	c := &cluster{setup: s, t: t, proxy: faultproxy.Start(t, s.server.Config(), s.transport.Protocol), tally: map[string]int{}}
	c.direct = widgets.Clientset(t, s.server.Config()).ExampleV1().Widgets(s.namespace)
	for range slices.Max(clientOf[:]) + 1 {
		config := testserver.OwnConnection(c.proxy.Config())
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return countByContext{next} })
		if s.rateLimited {
			config.QPS, config.Burst = rest.DefaultQPS, rest.DefaultBurst
		}
		c.clients = append(c.clients, widgets.Clientset(t, s.transport.Configure(config)).ExampleV1().Widgets(s.namespace))
		c.coalescers = append(c.coalescers, kretry.NewCoalescer())
	}
	return c
}

type counterKey struct{}

// countByContext counts each request in its context's Counter, if there is one.
type countByContext struct{ next http.RoundTripper }

func (c countByContext) RoundTrip(req *http.Request) (*http.Response, error) {
	if requests, ok := req.Context().Value(counterKey{}).(*testserver.Counter); ok {
		return requests.Wrap(c.next).RoundTrip(req)
	}
	return c.next.RoundTrip(req)
}

// WrappedRoundTripper lets a call see that the client is built on net/http, as it
// would without the counting.
func (c countByContext) WrappedRoundTripper() http.RoundTripper { return c.next }

// checkRounds checks n histories, which must between them have each of the events.
func (c *cluster) checkRounds(n uint64, events ...string) {
	c.checkRoundsOf((*writer).operate, n, events...)
}

func (c *cluster) checkRoundsOf(work func(*writer), n uint64, events ...string) {
	for round := range n {
		if err := c.run(*firstSeed+round, work); err != nil {
			c.t.Fatal(err)
		}
	}
	c.t.Log(c.tally)
	for _, event := range events {
		if c.tally[event] == 0 {
			c.t.Errorf("no operation was counted as %q", event)
		}
	}
}

// round is one history, on Widgets of its own.
type round struct {
	start time.Time

	mu         sync.Mutex
	operations []operation
	// scaled has the answers to the increments of each Widget's scale.
	scaled        map[string][]int32
	scaledUnknown map[string]int
}

func (r *round) now() int64 { return int64(time.Since(r.start)) }

// run has every writer do its work, and checks the history. The seed fixes the
// operations and the sequence of faults; the scheduler decides which meets which.
func (c *cluster) run(seed uint64, work func(*writer)) error {
	faults := rand.New(rand.NewPCG(seed, 0))
	c.proxy.Choose(func(method string) faultproxy.Fault { return randomFault(faults, method, c.transport) })
	r := &round{start: time.Now(), scaled: map[string][]int32{}, scaledUnknown: map[string]int{}}
	var names []string
	for i := range widgetsPerRound {
		names = append(names, fmt.Sprintf("seed-%d-%d", seed, i))
	}
	// The writers race to create the others. A webhook may refuse this one too.
	_, _ = c.direct.Create(c.t.Context(), &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Name: names[0]}}, metav1.CreateOptions{})

	var writers sync.WaitGroup
	for id, client := range clientOf {
		w := &writer{
			cluster: c, round: r, random: rand.New(rand.NewPCG(seed, uint64(id)+1)),
			client: c.clients[client], coalescer: c.coalescers[client], held: map[string]*examplev1.Widget{},
		}
		writers.Go(func() {
			for i := range operationsPerWriter {
				w.widget, w.token = names[w.random.IntN(len(names))], fmt.Sprintf("t%d-%d", id, i)
				work(w)
			}
		})
	}
	writers.Wait()
	c.proxy.Settle()

	var problems []error
	for _, name := range names {
		problems = append(problems, c.checkWidget(r, name))
	}
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("seed %d: %w", seed, err)
	}
	return nil
}

func (c *cluster) checkWidget(r *round, name string) error {
	began := r.now()
	final, err := c.direct.Get(c.t.Context(), name, metav1.GetOptions{})
	if err == nil {
		err = c.direct.Delete(c.t.Context(), name, metav1.DeleteOptions{})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		c.t.Error(err)
	}
	problems := []error{checkCounter(r.scaled[name], r.scaledUnknown[name], final.Spec.Replicas)}
	for _, reg := range []register{{name, false}, {name, true}} {
		problems = append(problems, check(r.operations, operation{register: reg, began: began, ended: r.now(), saw: reg.in(final)}))
	}
	return errors.Join(problems...)
}
