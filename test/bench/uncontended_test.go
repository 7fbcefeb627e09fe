package bench_test

import (
	"testing"
	"time"

	"github.com/retry-gen/retry-gen/kretry"
)

// BenchmarkUncontended shows what a call costs when nobody else writes its Widget.
func BenchmarkUncontended(b *testing.B) {
	server := startServer(b)
	// The peer is also set against itself, which checks the method.
	control := retryOnConflict
	control.title = "control"
	for _, tc := range []struct {
		title   string
		load    load
		peer    method
		methods []method
	}{
		{"loopback", load{writers: 1}, retryOnConflict, []method{ours, generated("WithPut", increment, kretry.WithPut()), control}},
		{"10ms", load{writers: 1, latency: 10 * time.Millisecond}, retryOnConflict, []method{ours}},
		{"held", load{writers: 1}, barePUT, []method{oursFrom}},
		{"64-objects", load{writers: 64, objects: 64}, retryOnConflict, []method{ours}},
	} {
		b.Run(tc.title, func(b *testing.B) {
			comparison{load: tc.load, total: time.Duration(1+len(tc.methods)) * 5 * time.Second}.run(b, server, tc.peer, tc.methods...)
		})
	}
}
