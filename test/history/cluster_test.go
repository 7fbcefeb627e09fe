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
	spareRounds         = 10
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
	// deletes adds deletes to the operations. It leaves out increments of the scale and
	// idempotent appends, since neither can be counted across a deletion.
	deletes bool
	// lacksPatch says that the clients' role does not allow a patch, so that an update falls
	// back on a PUT of the stored JSON. The proxy stands in for RBAC, unless there is a user.
	lacksPatch bool
	// user is whom the clients act as, or empty for the administrator.
	user string
}

// mayPut is false where WithPut would take the place of the fallback.
func (s setup) mayPut() bool { return !s.lacksPatch }

// updateMethod is that of the request which stores an update.
func (s setup) updateMethod() string {
	if s.lacksPatch {
		return http.MethodPut
	}
	return http.MethodPatch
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
	upstream := s.server.Config()
	upstream.Impersonate.UserName = s.user
	c := &cluster{setup: s, t: t, proxy: faultproxy.Start(t, upstream, s.transport.Protocol), tally: map[string]int{}}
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

// checkRounds checks n random histories.
func (c *cluster) checkRounds(n uint64) { c.checkRoundsOf((*writer).operate, n, "stored") }

// checkRoundsOf goes on past n histories until one has the event, since failures alone prove nothing.
func (c *cluster) checkRoundsOf(work func(*writer), n uint64, event string) {
	for round := uint64(0); round < n || c.tally[event] == 0 && !c.t.Failed(); round++ {
		if round == n+spareRounds {
			c.t.Fatalf("no operation was counted as %q: %v", event, c.tally)
		}
		if err := c.run(*firstSeed+round, work); err != nil {
			c.t.Fatal(err)
		}
	}
	c.t.Log(c.tally)
}

// chooseFaults has choose pick the fault for each request that no script or role decides.
func (c *cluster) chooseFaults(choose func(method string) faultproxy.Fault) {
	c.proxy.Choose(func(method string) faultproxy.Fault {
		if method == http.MethodPatch && c.lacksPatch && c.user == "" {
			return faultproxy.DenyByRole("patch", examplev1.Resource("widgets"))
		}
		return choose(method)
	})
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

func newRound() *round {
	return &round{start: time.Now(), scaled: map[string][]int32{}, scaledUnknown: map[string]int{}}
}

func (r *round) now() int64 { return int64(time.Since(r.start)) }

// run has every writer do its work, and checks the history. The seed fixes the
// operations and the sequence of faults; the scheduler decides which meets which.
func (c *cluster) run(seed uint64, work func(*writer)) error {
	faults := rand.New(rand.NewPCG(seed, 0))
	c.chooseFaults(func(method string) faultproxy.Fault { return c.randomFault(faults, method) })
	r := newRound()
	var names []string
	for i := range widgetsPerRound {
		names = append(names, fmt.Sprintf("seed-%d-%d", seed, i))
	}
	// The writers race to create the others. A webhook may refuse this one too.
	_, _ = c.direct.Create(c.t.Context(), &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Name: names[0]}}, metav1.CreateOptions{})

	var writers sync.WaitGroup
	for id := range clientOf {
		w := c.newWriter(r, seed, id)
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

func (c *cluster) newWriter(r *round, seed uint64, id int) *writer {
	return &writer{
		cluster: c, round: r, random: rand.New(rand.NewPCG(seed, uint64(id)+1)),
		client: c.clients[clientOf[id]], coalescer: c.coalescers[clientOf[id]], held: map[string]*examplev1.Widget{},
	}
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
	for _, reg := range registersOf(name) {
		problems = append(problems, check(r.operations, operation{register: reg, began: began, ended: r.now(), saw: reg.in(final)}))
	}
	return errors.Join(problems...)
}
