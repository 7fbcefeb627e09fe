// Package history_test records what many clients are told under random faults,
// and has porcupine check that against what the server stored.
package history_test

import (
	"flag"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"go.uber.org/goleak"
	"k8s.io/klog/v2"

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

// variants are the kinds of cluster that are checked over each transport.
var variants = map[string]setup{
	"default":                {},
	"deletes":                {deletes: true},
	"without the patch verb": {lacksPatch: true},
}

func TestHistoriesAreLinearizable(t *testing.T) {
	for _, transport := range faultproxy.Transports {
		for title, s := range variants {
			s.transport = transport
			t.Run(transport.String()+"/"+title, func(t *testing.T) {
				t.Parallel()
				c := newCluster(t, s)
				c.checkScripts(clientScripts)
				c.checkRounds(2)
			})
		}
		t.Run(transport.String()+"/rate-limited", func(t *testing.T) {
			t.Parallel()
			newCluster(t, setup{transport: transport, rateLimited: true}).checkRounds(1)
		})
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
		for _, s := range variants {
			s.transport = transport
			clusters = append(clusters, newCluster(t, s))
		}
	}
	var rounds atomic.Uint64
	runUntil := func(operations int) (heap uint64) {
		var running sync.WaitGroup
		// The variants of one transport take turns, so that the server is not overloaded. Each gets at least one.
		for sameTransport := range slices.Chunk(clusters, len(variants)) {
			running.Go(func() {
				for i := 0; (i < len(variants) || int(rounds.Load())*operationsPerRound < operations) && !t.Failed(); i++ {
					if err := sameTransport[i%len(variants)].run(*firstSeed+rounds.Add(1), (*writer).operate); err != nil {
						t.Error(err)
					}
				}
			})
		}
		running.Wait()
		// A broken HTTP/2 connection stays on the heap for 90 s, and kretry's memory of
		// its own writes for five minutes.
		time.Sleep(5*time.Minute + 10*time.Second)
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
