// Package bench_test measures the generated methods on a real API server, beside
// what users would write instead. Run it with -benchtime 1x: each benchmark bounds
// its own time, and can be run alone. With -short it only shows that it works.
//
// A benchmark names a load, a peer and the methods to set against that peer:
//
//	comparison{load: load{writers: 8}, slice: time.Second, total: 8 * time.Second}.run(b, startServer(b), mutex, ours)
//
// It prints a line for each, in which x-peer is the method's rate over the peer's,
// and x-peer-low and x-peer-high bound its 95% confidence interval.
package bench_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/retry-gen/retry-gen/test/internal/noise"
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
	// of slices, and at least minRounds.
	total time.Duration
}

const (
	minRounds = 5
	// periods is how many parts a run is cut into, each of which gives one sample of a ratio.
	periods = 10
)

// run measures and reports the peer and the methods.
func (c comparison) run(b *testing.B, server *testserver.Server, peer method, methods ...method) {
	rounds := minRounds
	if testing.Short() {
		rounds, c.total = 2, 0
	}
	trials := newTrials(b, server, c.load, peer, methods...)
	// A fixed order could fall in step with the server's garbage collector.
	random := rand.New(rand.NewPCG(1, 1))
	for began := time.Now(); rounds > 0 || time.Since(began) < c.total; rounds-- {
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
			all := sum(t.rounds)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(all.rate(), "calls/s")
			b.ReportMetric(100*float64(all.failed)/float64(all.failed+all.succeeded), "failed-%")
			if all.succeeded > 0 {
				b.ReportMetric(float64(t.traffic.Total())/float64(all.succeeded), "requests/call")
				b.ReportMetric(float64(t.traffic.sent.Load())/float64(all.succeeded), "sent-B/call")
			}
			if t != peer && len(t.rounds) > 1 {
				speed := relativeSpeed(t.rounds, peer.rounds)
				b.ReportMetric(speed.Mean, "x-peer")
				b.ReportMetric(speed.Low, "x-peer-low")
				b.ReportMetric(speed.High, "x-peer-high")
			}
			if t.rival != nil {
				t.rival.report(b)
			}
		})
	}
}

// relativeSpeed compares each period with the same period of the peer, so that drift cancels.
func relativeSpeed(ours, peer []tally) noise.Ratio {
	samples := make([]float64, min(periods, len(ours)))
	for i := range samples {
		from, to := i*len(ours)/len(samples), (i+1)*len(ours)/len(samples)
		samples[i] = sum(ours[from:to]).rate() / sum(peer[from:to]).rate()
	}
	return noise.Estimate(samples)
}

func init() {
	klog.SetLogger(logr.Discard())
	ctrllog.SetLogger(logr.Discard())
}

// startServer returns a server that has been warmed up.
func startServer(tb testing.TB) *testserver.Server {
	server := testserver.Start(tb)
	newTrial(tb, server, load{writers: 1}, retryOnConflict).run(500 * time.Millisecond)
	return server
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
