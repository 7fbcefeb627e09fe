// Package history_test records what many clients are told under random faults,
// and has porcupine check that against what the server stored.
package history_test

import (
	"flag"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"go.uber.org/goleak"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

var (
	server    *testserver.Server
	firstSeed = flag.Uint64("seed", 1, "the seed of the first round")
	soak      = flag.Int("soak", 0, "how many operations TestSoak checks")
)

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	testserver.Main(m, &server)
}

func TestHistoriesAreLinearizable(t *testing.T) {
	for _, transport := range faultproxy.Transports {
		t.Run(transport.String(), func(t *testing.T) {
			t.Parallel()
			newCluster(t, setup{transport: transport}).checkRounds(4,
				"stored", "observed", "outcome_unknown", "conflict", "canceled", "rejected", "panicked", tookATurn)
		})
		t.Run(transport.String()+",rate-limited", func(t *testing.T) {
			t.Parallel()
			newCluster(t, setup{transport: transport, rateLimited: true}).checkRounds(1, "stored", "canceled")
		})
	}
}

var plainHTTP2 = setup{transport: faultproxy.Transport{Protocol: faultproxy.HTTP2}}

func TestTheCheckerCatchesNaiveLoops(t *testing.T) {
	for title, tc := range map[string]struct {
		loop func(w *writer, mutate widgets.Mutate) error
		// onError is what the loop's caller takes an error to mean.
		onError result
	}{
		"one that retries any error doubles a write": {func(w *writer, mutate widgets.Mutate) error {
			return retry.OnError(retry.DefaultRetry, func(error) bool { return true }, func() error {
				return widgets.ByHand(t.Context(), w.client, retry.DefaultRetry, w.widget, mutate)
			})
		}, unknown},
		"one that refreshes only the version loses a rival's write": {func(w *writer, mutate widgets.Mutate) error {
			var desired *examplev1.WidgetSpec
			return widgets.ByHand(t.Context(), w.client, retry.DefaultRetry, w.widget, func(obj *examplev1.Widget) (err error) {
				if desired == nil {
					err, desired = mutate(obj), &obj.Spec
				}
				obj.Spec = *desired
				return err
			})
		}, unknown},
		"RetryOnConflict reports a stored write as failed": {func(w *writer, mutate widgets.Mutate) error {
			return widgets.ByHand(t.Context(), w.client, retry.DefaultRetry, w.widget, mutate)
		}, failed},
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, plainHTTP2)
			for seed := range uint64(20) {
				if c.run(seed, byHand(tc.loop, tc.onError)) != nil {
					return
				}
			}
			t.Error("the checker passed it")
		})
	}
}

// TestTheCheckerPassesAnHonestLoop shows that the failures above are the loops'.
func TestTheCheckerPassesAnHonestLoop(t *testing.T) {
	once := retry.DefaultRetry
	once.Steps = 1
	// A proxy's 408 may hide a stored write, so the loop takes no error for a definite one.
	if err := newCluster(t, plainHTTP2).run(1, byHand(func(w *writer, mutate widgets.Mutate) error {
		return widgets.ByHand(t.Context(), w.client, once, w.widget, mutate)
	}, unknown)); err != nil {
		t.Error(err)
	}
}

func byHand(loop func(*writer, widgets.Mutate) error, onError result) func(*writer) {
	return func(w *writer) {
		op := operation{register: register{widget: w.widget}, token: w.token, began: w.now()}
		err := loop(w, widgets.Add(w.token))
		if err == nil {
			var stored *examplev1.Widget
			stored, err = w.direct.Get(w.t.Context(), w.widget, metav1.GetOptions{})
			op.saw = stored.Spec.Args
		}
		if err != nil {
			op.result = onError
		}
		w.record(op, ending(err))
	}
}

func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("run it with make soak")
	}
	// A first request opens the connection that every cluster's proxy shares.
	widgets.Create(t, widgets.Clientset(t, server.Config()).ExampleV1().Widgets("warm"), "up")
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })

	var clusters []*cluster
	for _, transport := range faultproxy.Transports {
		clusters = append(clusters, newCluster(t, setup{transport: transport}))
	}
	var rounds atomic.Uint64
	runUntil := func(operations int) (heap uint64) {
		var running sync.WaitGroup
		for _, c := range clusters {
			running.Go(func() {
				for int(rounds.Load())*operationsPerRound < operations && !t.Failed() {
					if err := c.run(*firstSeed+rounds.Add(1), (*writer).operate); err != nil {
						t.Error(err)
					}
				}
			})
		}
		running.Wait()
		// A broken HTTP/2 connection stays on the heap until its idle timer fires,
		// after 90 s, and on a fast machine those add up to many megabytes.
		time.Sleep(2 * time.Minute)
		var memory runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&memory)
		t.Logf("%d operations, heap %d KiB, %d goroutines", int(rounds.Load())*operationsPerRound, memory.HeapAlloc>>10, runtime.NumGoroutine())
		return memory.HeapAlloc
	}
	// The allowance is 12 bytes an operation.
	const allowance = 1 << 20
	if warm, last := runUntil(*soak/10), runUntil(*soak); last > warm+allowance {
		t.Errorf("the heap grew from %d to %d bytes", warm, last)
	}
	total := map[string]int{}
	for _, c := range clusters {
		for ending, count := range c.tally {
			total[ending] += count
		}
	}
	t.Log(total)
}
