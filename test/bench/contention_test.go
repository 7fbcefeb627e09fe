package bench_test

import (
	"sync"
	"testing"
	"time"
)

var networks = []struct {
	title   string
	latency time.Duration
}{{"loopback", 0}, {"10ms", 10 * time.Millisecond}}

// BenchmarkContention has 64 goroutines write one Widget through one client.
func BenchmarkContention(b *testing.B) {
	server := startServer(b)
	for _, network := range networks {
		b.Run(network.title, func(b *testing.B) {
			c := comparison{load: load{writers: 64, latency: network.latency, mayFail: true}, slice: 500 * time.Millisecond, total: 32 * time.Second}
			c.run(b, server, mutex, retryOnConflict, ours, oursCoalesced)
		})
	}
}

// BenchmarkRateLimit makes 64 simultaneous calls to one Widget at 5 requests a second. They
// wait for the limiter, not the processor, so the methods run at the same time.
func BenchmarkRateLimit(b *testing.B) {
	trials := newTrials(b, startServer(b), load{writers: 64, rateLimited: true, mayFail: true}, mutex, ours, oursCoalesced)
	var running sync.WaitGroup
	for _, t := range trials {
		running.Go(func() { t.run(0) })
	}
	running.Wait()
	report(b, trials)
}

// BenchmarkSeparateClients has 64 processes each make one update at the same
// moment. No mutex or queue can help them.
func BenchmarkSeparateClients(b *testing.B) {
	comparison{load: load{writers: 64, clients: 64, mayFail: true}, total: 8 * time.Second}.run(b, startServer(b), retryOnConflict, ours)
}
