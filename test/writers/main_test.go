// Package writers_test runs the generated writers under real informers, whose
// caches are made to lag behind a real API server.
package writers_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/informers/externalversions"
	examplelisters "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/listers/example/v1"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

const name = "w"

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
	var last error
	if wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, 3*time.Minute, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		t.Fatalf("waiting until %s: %v", what, last)
	}
}

// requestLog has the method of each request, with the status code if it failed: "PATCH:409 GET PATCH".
type requestLog struct {
	mu      sync.Mutex
	entries []string
}

func (l *requestLog) wrap(next http.RoundTripper) http.RoundTripper {
	return testserver.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
		resp, err := next.RoundTrip(req)
		entry := req.Method
		if err == nil && resp.StatusCode >= http.StatusBadRequest {
			entry += fmt.Sprint(":", resp.StatusCode)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.entries = append(l.entries, entry)
		return resp, err
	})
}

// take returns the log and empties it.
func (l *requestLog) take() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := strings.Join(l.entries, " ")
	l.entries = nil
	return taken
}

// fixture is one Widget in a namespace of its own, and a writer whose cache has it.
type fixture struct {
	t         *testing.T
	namespace string
	// direct is somebody else's client. The requests of client are logged.
	direct   exampleclient.WidgetInterface
	client   exampleclient.ExampleV1Interface
	requests requestLog
	lag      testserver.Lag
	lister   examplelisters.WidgetLister
	writer   *exampleclient.WidgetWriter
}

func newFixture(t *testing.T, jitter time.Duration, opts ...externalversions.SharedInformerOption) *fixture {
	t.Parallel()
	f := &fixture{t: t, namespace: testserver.Namespace(), lag: testserver.Lag{Jitter: jitter}}
	f.direct = widgets.Clientset(t, server.Config()).ExampleV1().Widgets(f.namespace)
	widgets.Create(t, f.direct, name)

	watching, writing := server.Config(), server.Config()
	watching.Wrap(f.lag.Wrap)
	writing.Wrap(f.requests.wrap)
	f.client, f.lister = widgets.Clientset(t, writing).ExampleV1(), widgets.Lister(t, watching, f.namespace, opts...)
	f.writer = exampleclient.NewWidgetWriter(f.client, f.lister)
	f.awaitCache()
	return f
}

func (f *fixture) awaitCache() {
	f.t.Helper()
	want := f.live().ResourceVersion
	eventually(f.t, "the cache has caught up", func() error {
		cached, err := f.lister.Widgets(f.namespace).Get(name)
		if err == nil && cached.ResourceVersion != want {
			err = fmt.Errorf("it has version %s, not %s", cached.ResourceVersion, want)
		}
		return err
	})
}

func (f *fixture) live() *examplev1.Widget {
	f.t.Helper()
	w, err := f.direct.Get(f.t.Context(), name, metav1.GetOptions{})
	must(f.t, err)
	return w
}

func (f *fixture) get() *examplev1.Widget {
	f.t.Helper()
	w, err := f.writer.Get(f.namespace, name)
	must(f.t, err)
	return w
}

func (f *fixture) desired() *examplev1.Widget {
	return &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: name}}
}

func (f *fixture) rival(mutate widgets.Mutate) {
	f.t.Helper()
	_, err := f.direct.UpdateWithRetry(f.t.Context(), name, mutate)
	must(f.t, err)
}

func (f *fixture) delete() {
	f.t.Helper()
	must(f.t, f.direct.Delete(f.t.Context(), name, metav1.DeleteOptions{}))
}

// wantRequests checks those since it was last called.
func (f *fixture) wantRequests(want string) {
	f.t.Helper()
	if got := f.requests.take(); got != strings.TrimSpace(want) {
		f.t.Errorf("requests [%s], want [%s]", got, want)
	}
}

func (f *fixture) wantArgs(want string) {
	f.t.Helper()
	if got := strings.Join(f.live().Spec.Args, " "); got != want {
		f.t.Errorf("stored args [%s], want [%s]", got, want)
	}
}

func unchanged(*examplev1.Widget) error { return nil }
