// Package operator_test runs whole operators against a real API server.
package operator_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	networkv1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/network/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	networkclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/network/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/operator"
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

// eventually waits for check to pass. The limit is there only to end a hang.
func eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waiting until %s: %v", what, err)
		}
	}
}

// runUntilCleanup runs an operator for the rest of the test.
func runUntilCleanup(t *testing.T, run func(context.Context) error) {
	done := make(chan error)
	go func() { done <- run(t.Context()) }()
	t.Cleanup(func() { must(t, <-done) })
}

// testNamespace is one test's namespace, as its user sees it.
type testNamespace struct {
	t          *testing.T
	namespace  string
	widgets    exampleclient.WidgetInterface
	heartbeats exampleclient.HeartbeatInterface
	pools      networkclient.AddressPoolInterface
}

func newTestNamespace(t *testing.T) *testNamespace {
	client, namespace := versioned.NewForConfigOrDie(server.Config()), testserver.Namespace()
	return &testNamespace{t, namespace, client.ExampleV1().Widgets(namespace), client.ExampleV1().Heartbeats(namespace), client.NetworkV1().AddressPools(namespace)}
}

func widgetName(i int) string { return fmt.Sprintf("widget-%03d", i) }

// forEach calls do for the names of n Widgets, several at a time.
func (w *testNamespace) forEach(n int, do func(ctx context.Context, name string) error) {
	w.t.Helper()
	group, ctx := errgroup.WithContext(w.t.Context())
	group.SetLimit(8)
	for i := range n {
		group.Go(func() error { return do(ctx, widgetName(i)) })
	}
	must(w.t, group.Wait())
}

func (w *testNamespace) create(ctx context.Context, name string) error {
	_, err := w.widgets.Create(ctx, &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	return err
}

func (w *testNamespace) remove(ctx context.Context, name string) error {
	return w.widgets.Delete(ctx, name, metav1.DeleteOptions{})
}

func (w *testNamespace) scaleUp(ctx context.Context, name string) error {
	_, err := w.widgets.UpdateWithRetry(ctx, name, func(widget *examplev1.Widget) error {
		widget.Spec.Replicas++
		return nil
	})
	return err
}

func (w *testNamespace) list() []examplev1.Widget {
	list, err := w.widgets.List(w.t.Context(), metav1.ListOptions{})
	must(w.t, err)
	return list.Items
}

func (w *testNamespace) createPool(cidr string) {
	pool := &networkv1.AddressPool{ObjectMeta: metav1.ObjectMeta{Name: operator.PoolName}, Spec: networkv1.AddressPoolSpec{CIDR: cidr}}
	_, err := w.pools.Create(w.t.Context(), pool, metav1.CreateOptions{})
	must(w.t, err)
}

func (w *testNamespace) createHeartbeat(name, holder string) {
	heartbeat := &examplev1.Heartbeat{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: examplev1.HeartbeatSpec{Holder: holder}}
	_, err := w.heartbeats.Create(w.t.Context(), heartbeat, metav1.CreateOptions{})
	must(w.t, err)
}

func (w *testNamespace) allocations() map[string]string {
	pool, err := w.pools.Get(w.t.Context(), operator.PoolName, metav1.GetOptions{})
	must(w.t, err)
	return pool.Status.Allocations
}

// logLine holds the keys that the tests look at.
type logLine struct {
	Msg, Widget, ResourceVersion string
}

// journal holds an operator's log, up to V(4).
type journal struct {
	mu         sync.Mutex
	lines      map[logLine]int
	errorLines []string
}

func newJournal() (*journal, logr.Logger) {
	j := &journal{lines: map[logLine]int{}}
	return j, funcr.NewJSON(func(text string) {
		var keys map[string]json.RawMessage
		_ = json.Unmarshal([]byte(text), &keys) // A broken line counts as an error below.
		value := func(key string) string { return strings.Trim(string(keys[key]), `"`) }
		j.mu.Lock()
		defer j.mu.Unlock()
		j.lines[logLine{value("msg"), value("widget"), value("resourceVersion")}]++
		if value("level") == "" { // only errors have none
			j.errorLines = append(j.errorLines, text)
		}
	}, funcr.Options{Verbosity: 4})
}

func (j *journal) count(line logLine) int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.lines[line]
}

func (j *journal) errors() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.errorLines)
}
