// Package bench_test measures the generated methods on a real API server, beside
// what users would write instead. Run it with -benchtime 1x: each benchmark bounds
// its own time, and can be run alone.
//
// A benchmark names a load, a peer and the methods to set against that peer:
//
//	comparison{load: load{writers: 8}, slice: time.Second, total: 8 * time.Second}.run(b, startServer(b), mutex, ours)
//
// It prints a line for each, in which x-peer is the method's rate over the peer's.
package bench_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

// A comparison alternates between methods, because a machine's speed drifts by
// more than some of them differ.
type comparison struct {
	load
	// slice is how long a method's writers go on starting calls before it is the
	// next method's turn. With zero, each writer makes one call.
	slice time.Duration
	// total is how long to go on alternating. Every method gets the same number
	// of slices, and at least one.
	total time.Duration
}

// run measures and reports the peer and the methods.
func (c comparison) run(b *testing.B, server *testserver.Server, peer method, methods ...method) {
	trials := newTrials(b, server, c.load, peer, methods...)
	// A fixed order could fall in step with the server's garbage collector.
	random := rand.New(rand.NewPCG(1, 1))
	for began, first := time.Now(), true; first || time.Since(began) < c.total; first = false {
		for _, i := range random.Perm(len(trials)) {
			trials[i].run(c.slice)
		}
	}
	report(b, trials)
}

// newTrials returns a trial for the peer, followed by one for each method.
func newTrials(b *testing.B, server *testserver.Server, l load, peer method, methods ...method) []*trial {
	trials := []*trial{newTrial(b, server, l, peer)}
	for _, m := range methods {
		trials = append(trials, newTrial(b, server, l, m))
	}
	return trials
}

// report checks and prints each trial. The first is the peer.
func report(b *testing.B, trials []*trial) {
	peer := trials[0]
	for _, t := range trials {
		t.verify()
		b.Run(t.method.title, func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(t.rate(), "calls/s")
			b.ReportMetric(t.rate()/peer.rate(), "x-peer")
			b.ReportMetric(float64(len(t.latencies)), "succeeded")
			b.ReportMetric(float64(t.failed), "failed")
			b.ReportMetric(100*float64(t.failed)/float64(t.failed+len(t.latencies)), "failed-%")
			if len(t.latencies) > 0 {
				b.ReportMetric(float64(t.requests.Total())/float64(len(t.latencies)), "requests/call")
				b.ReportMetric(t.percentile(99).Seconds()*1000, "p99-ms")
			}
			if t.rival != nil {
				b.ReportMetric(100*t.rival.successRate(), "rival-%")
				b.ReportMetric(t.rival.successRate()/peer.rival.successRate(), "rival-x-peer")
			}
		})
	}
}

// startServer returns a server that has been warmed up.
func startServer(b *testing.B) *testserver.Server {
	klog.SetLogger(logr.Discard())
	ctrllog.SetLogger(logr.Discard())
	server := testserver.Start(b)
	newTrial(b, server, load{writers: 1}, retryOnConflict).run(500 * time.Millisecond)
	return server
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
