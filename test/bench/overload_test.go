package bench_test

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// A stream starts calls to one Widget at a steady rate, however the earlier ones
// fare, so a backlog can build up. Each call has a deadline of a second.
type stream struct {
	perSecond, seconds int
	mutate             widgets.Mutate
	// latency is added to every request, and stall to the first write.
	latency, stall time.Duration
}

// settling is how many seconds a method has to recover from a stall.
const settling = 2

// BenchmarkOverload offers 30 calls a second. With 50 ms of latency, only a
// Coalescer can store more than 20.
func BenchmarkOverload(b *testing.B) {
	stream{perSecond: 30, seconds: 6, mutate: increment, latency: 50 * time.Millisecond}.compare(b)
}

// BenchmarkOneSlowWrite offers 100 calls a second whose mutate takes 2 ms, and
// delays the first write by 1.2 s.
func BenchmarkOneSlowWrite(b *testing.B) {
	slow := func(w *examplev1.Widget) error {
		time.Sleep(2 * time.Millisecond)
		return increment(w)
	}
	stream{perSecond: 100, seconds: 5, mutate: slow, stall: 1200 * time.Millisecond}.compare(b)
}

// compare prints, for each method, the share of all calls that failed, and that of
// the calls that began after the time for settling.
func (s stream) compare(b *testing.B) {
	server := startServer(b)
	for _, m := range []method{
		behindMutex(s.mutate), generated("WithoutTurns", s.mutate, kretry.WithoutTurns()), generated("UpdateWithRetry", s.mutate), coalesced(s.mutate),
	} {
		b.Run(m.title, func(b *testing.B) {
			errs := s.run(b, server, m)
			later := errs[settling*s.perSecond:]
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(len(errs)-failures(errs))/float64(s.seconds), "calls/s")
			b.ReportMetric(100*float64(failures(errs))/float64(len(errs)), "failed-%")
			b.ReportMetric(100*float64(failures(later))/float64(len(later)), "failed-later-%")
		})
	}
}

// run returns the error of each call, in the order in which they began.
func (s stream) run(b *testing.B, server *testserver.Server, m method) []error {
	namespace, config := testserver.Namespace(), testserver.OwnConnection(server.Config())
	config.Wrap(testserver.Delay(s.latency))
	config.Wrap(stallFirstWrite(s.stall))
	client := widgets.Clientset(b, config).ExampleV1().Widgets(namespace)
	w, err := client.Create(b.Context(), &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Name: "w"}}, metav1.CreateOptions{})
	must(b, err)
	call := m.newWriter(&process{b: b, widgets: client, coalescer: kretry.NewCoalescer()}, w.Name)

	errs, began := make([]error, s.perSecond*s.seconds), time.Now()
	var running sync.WaitGroup
	for i := range errs {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / time.Duration(s.perSecond))))
		running.Go(func() {
			ctx, cancel := context.WithTimeout(b.Context(), time.Second)
			defer cancel()
			errs[i] = call(ctx)
		})
	}
	running.Wait()

	// A call that met its deadline during its write may have been stored too.
	w, err = client.Get(b.Context(), w.Name, metav1.GetOptions{})
	must(b, err)
	if succeeded := len(errs) - failures(errs); int(w.Spec.Replicas) < succeeded {
		b.Fatalf("%d increments are stored, but %d calls succeeded", w.Spec.Replicas, succeeded)
	}
	return errs
}

func stallFirstWrite(stall time.Duration) func(http.RoundTripper) http.RoundTripper {
	var stalled atomic.Bool
	return func(next http.RoundTripper) http.RoundTripper {
		return testserver.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			if (req.Method == http.MethodPut || req.Method == http.MethodPatch) && !stalled.Swap(true) {
				time.Sleep(stall)
			}
			return next.RoundTrip(req)
		})
	}
}

func failures(errs []error) (n int) {
	for _, err := range errs {
		if err != nil {
			n++
		}
	}
	return n
}
