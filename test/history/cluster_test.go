package history_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

const (
	clientCount         = 3
	writersPerClient    = 4
	operationsPerWriter = 15
	operationsPerRound  = clientCount * writersPerClient * operationsPerWriter
	widgetsPerRound     = 2
)

// cluster is a few clients, as of separate processes, behind one faulty proxy.
type cluster struct {
	t          *testing.T
	proxy      *faultproxy.Proxy
	direct     exampleclient.WidgetInterface
	clients    []exampleclient.WidgetInterface
	coalescers []*kretry.Coalescer
	// tally counts the operations by how they ended.
	tally map[string]int
}

func newCluster(t *testing.T, protocol faultproxy.Protocol) *cluster {
	namespace := testserver.Namespace()
	c := &cluster{t: t, proxy: faultproxy.Start(t, server.Config(), protocol), tally: map[string]int{}}
	c.direct = widgets.Clientset(t, server.Config()).ExampleV1().Widgets(namespace)
	for range clientCount {
		config := testserver.OwnConnection(c.proxy.Config())
		config.Wrap(kretry.WrapTransport)
		c.clients = append(c.clients, widgets.Clientset(t, config).ExampleV1().Widgets(namespace))
		c.coalescers = append(c.coalescers, kretry.NewCoalescer())
	}
	return c
}

func randomFault(random *rand.Rand, method string) faultproxy.Fault {
	code := []int{500, 503, 504}[random.IntN(3)]
	lateBy := time.Duration(random.IntN(30)) * time.Millisecond
	breaks := []faultproxy.Fault{faultproxy.Answer(code), faultproxy.AnswerRetryAfter(code, 0), faultproxy.Reset, faultproxy.Drop}[random.IntN(4)]
	throttles := []faultproxy.Fault{faultproxy.Answer(429), faultproxy.AnswerRetryAfter(429, 0)}[random.IntN(2)]
	choices := []faultproxy.Fault{
		throttles, faultproxy.Truncate, faultproxy.Answer(code), faultproxy.Answer(409),
		breaks, faultproxy.AfterCommit(breaks), faultproxy.Hold(func() { time.Sleep(lateBy) }, breaks),
	}
	if method == http.MethodGet {
		choices = choices[:3] // client-go sleeps a second after a broken read
	}
	if roll := random.IntN(30); roll < len(choices) {
		return choices[roll]
	}
	return faultproxy.Pass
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
	c.proxy.Choose(func(method string) faultproxy.Fault { return randomFault(faults, method) })
	r := &round{start: time.Now(), scaled: map[string][]int32{}, scaledUnknown: map[string]int{}}
	var names []string
	for i := range widgetsPerRound {
		names = append(names, fmt.Sprintf("seed-%d-%d", seed, i))
	}
	widgets.Create(c.t, c.direct, names[0]) // the others are raced for

	var writers sync.WaitGroup
	for id := range clientCount * writersPerClient {
		w := &writer{
			cluster: c, round: r, random: rand.New(rand.NewPCG(seed, uint64(id)+1)),
			client: c.clients[id%clientCount], coalescer: c.coalescers[id%clientCount], held: map[string]*examplev1.Widget{},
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
