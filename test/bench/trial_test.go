package bench_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// load is who writes what. The writers are dealt evenly to the clients and objects.
type load struct {
	// clients and objects are 1 if left out.
	writers, clients, objects int
	// clusters, if set, puts the objects into each of that many clusters, which a
	// client tells apart by the context.
	clusters int
	// kib is the size of each Widget, and 2 if left out.
	kib int
	// latency is added to every request.
	latency time.Duration
	// rateLimited gives each client client-go's default of 5 requests a second.
	rateLimited bool
	// withRival has another process try to write the first object.
	withRival bool
}

// A trial is one method under one load, on Widgets of its own.
type trial struct {
	b        *testing.B
	method   method
	direct   exampleclient.ExampleV1Interface
	targets  []*target
	writers  []writer
	rival    *rival
	requests testserver.Counter
	elapsed  time.Duration

	mu        sync.Mutex
	latencies []time.Duration // of the calls that succeeded
	failed    int
}

// target is a Widget, and the number of calls to it that succeeded.
type target struct {
	namespace, name string
	succeeded       int
}

type writer struct {
	target *target
	call   func(context.Context) error
}

func newTrial(b *testing.B, server *testserver.Server, l load, m method) *trial {
	t := &trial{b: b, method: m, direct: widgets.Clientset(b, server.Config()).ExampleV1()}
	for range max(l.clusters, 1) {
		namespace := testserver.Namespace()
		for i := range max(l.objects, 1) {
			w, err := t.direct.Widgets(namespace).Create(b.Context(), &examplev1.Widget{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("w", i)},
				Spec:       examplev1.WidgetSpec{Config: map[string]string{"file": strings.Repeat("x", max(l.kib, 2)<<10)}},
			}, metav1.CreateOptions{})
			must(b, err)
			t.targets = append(t.targets, &target{namespace: namespace, name: w.Name})
		}
	}
	namespace := t.targets[0].namespace
	if l.clusters > 0 {
		namespace = testserver.RoutedNamespace
	}
	processes := make([]*process, max(l.clients, 1))
	for i := range processes {
		processes[i] = newProcess(b, server, l, namespace, &t.requests)
	}
	for i := range l.writers {
		target := t.targets[i%len(t.targets)]
		t.writers = append(t.writers, writer{target, m.newWriter(processes[i%len(processes)], target.name)})
	}
	if l.withRival {
		t.rival = &rival{client: newProcess(b, server, l, namespace, &testserver.Counter{}).widgets, name: t.targets[0].name}
	}
	t.requests.Reads.Store(0)
	t.requests.Writes.Store(0)
	return t
}

// run has each writer make a call, and go on starting more for the length of
// slice. It returns when all have ended.
func (t *trial) run(slice time.Duration) {
	began := time.Now()
	var running sync.WaitGroup
	for _, w := range t.writers {
		running.Go(func() {
			ctx := testserver.InCluster(t.b.Context(), w.target.namespace)
			for first := true; first || time.Since(began) < slice; first = false {
				called := time.Now()
				err := w.call(ctx)
				t.record(w.target, time.Since(called), err)
			}
		})
	}
	if t.rival != nil {
		running.Go(func() { t.rival.tryUntil(t.b, began.Add(slice)) })
	}
	running.Wait()
	t.elapsed += time.Since(began)
}

func (t *trial) record(target *target, took time.Duration, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		t.failed++
		return
	}
	target.succeeded++
	t.latencies = append(t.latencies, took)
}

// rate is the number of calls that succeeded in a second.
func (t *trial) rate() float64 { return float64(len(t.latencies)) / t.elapsed.Seconds() }

func (t *trial) percentile(p int) time.Duration {
	slices.Sort(t.latencies)
	return t.latencies[(len(t.latencies)-1)*p/100]
}

// verify fails unless each Widget holds exactly the increments that succeeded.
func (t *trial) verify() {
	for _, target := range t.targets {
		w, err := t.direct.Widgets(target.namespace).Get(t.b.Context(), target.name, metav1.GetOptions{})
		must(t.b, err)
		want := target.succeeded
		if t.method.noOp {
			want = 0
		}
		if stored := int(w.Spec.Replicas + w.Status.Replicas); stored != want {
			t.b.Fatalf("%s: %s holds %d increments, want %d", t.method.title, target.name, stored, want)
		}
	}
}
