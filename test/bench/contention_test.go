package bench_test

import (
	"fmt"
	"testing"
	"time"
)

var networks = []struct {
	title   string
	latency time.Duration
}{{"loopback", 0}, {"10ms", 10 * time.Millisecond}}

// BenchmarkContention has goroutines write one Widget through one client.
func BenchmarkContention(b *testing.B) {
	server := startServer(b)
	for _, network := range networks {
		for _, tc := range []struct {
			writers int
			total   time.Duration
			methods []method
		}{
			{8, 12 * time.Second, []method{ours}},
			{64, 24 * time.Second, []method{retryOnConflict, ours, oursCoalesced}},
			{640, 20 * time.Second, []method{ours}},
		} {
			b.Run(fmt.Sprintf("%d-writers,%s", tc.writers, network.title), func(b *testing.B) {
				c := comparison{load: load{writers: tc.writers, latency: network.latency}, slice: 500 * time.Millisecond, total: tc.total}
				c.run(b, server, mutex, tc.methods...)
			})
		}
	}
}

// BenchmarkSeparateClients has 64 processes each make one update at the same
// moment. No mutex or queue can help them.
func BenchmarkSeparateClients(b *testing.B) {
	comparison{load: load{writers: 64, clients: 64}, total: 8 * time.Second}.run(b, startServer(b), retryOnConflict, ours)
}
