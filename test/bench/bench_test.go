package bench_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
)

// BenchmarkContention varies one thing at a time from 64 writers on one Widget.
func BenchmarkContention(b *testing.B) {
	const window, grace = 2 * time.Second, 10 * time.Second
	for _, tc := range []struct {
		title string
		load
	}{
		{"1-writer", load{writers: 1}},
		{"8-writers", load{writers: 8}},
		{"64-writers", load{writers: 64}},
		{"640-writers", load{writers: 640}},
		{"64-writers,4-clients", load{writers: 64, clients: 4}},
		{"64-writers,64-objects", load{writers: 64, objects: 64}},
		{"64-writers,256KiB", load{writers: 64, kib: 256}},
		{"64-writers,10ms-latency", load{writers: 64, latency: 10 * time.Millisecond}},
		{"64-writers,default-rate-limit", load{writers: 64, rateLimited: true}},
	} {
		b.Run(tc.title, func(b *testing.B) {
			server := startServer(b)
			alone := tc.load
			alone.writers = 1
			probe := newArena(b, server, alone, barePUT)
			probe.run(window, grace) // warms the server, and uses up a limiter's burst
			probe.latencies, probe.elapsed = nil, 0
			probe.run(window, grace)

			var mutexRate float64
			for _, m := range []method{mutex, defaultRetry, defaultBackoff, controllerRuntime, ours, oursFrom, oursCoalesced} {
				b.Run(m.title, func(b *testing.B) {
					a := newArena(b, server, tc.load, m)
					a.run(window, grace)
					if m.title == mutex.title {
						mutexRate = a.rate()
					}
					a.report(b)
					b.ReportMetric(probe.rate()*float64(tc.writers), "limit/s")
					if mutexRate > 0 {
						b.ReportMetric(a.rate()/mutexRate, "x-mutex")
					}
				})
			}
		})
	}
}

func (a *arena) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(a.latencies)), "stored")
	b.ReportMetric(float64(a.failed), "failed")
	b.ReportMetric(float64(a.cut), "cut")
	b.ReportMetric(a.rate(), "updates/s")
	if a.verify(); len(a.latencies) > 0 {
		b.ReportMetric(a.requestsPerUpdate(), "requests/update")
		b.ReportMetric(a.percentile(50).Seconds()*1000, "p50-ms")
		b.ReportMetric(a.percentile(99).Seconds()*1000, "p99-ms")
	}
}

// BenchmarkSimultaneous has 64 separate clients each make one update at the same
// moment, ten times over.
func BenchmarkSimultaneous(b *testing.B) {
	server := startServer(b)
	for _, m := range []method{defaultRetry, defaultBackoff, ours} {
		b.Run(m.title, func(b *testing.B) {
			a := newArena(b, server, load{writers: 64, clients: 64}, m)
			for range 10 {
				a.run(0, time.Minute)
			}
			a.report(b)
		})
	}
}

// BenchmarkRatio takes turns between a method and its peer, since a machine's
// speed drifts by more than some of the differences.
func BenchmarkRatio(b *testing.B) {
	one, large, crowd := load{writers: 1}, load{writers: 1, kib: 256}, load{writers: 64}
	spread, apart := load{writers: 64, objects: 64}, load{writers: 64, clients: 4}
	for _, tc := range []struct {
		title          string
		subject, peer  method
		load, peerLoad load
		turn           time.Duration
	}{
		{"1-writer", ours, defaultRetry, one, one, 0},
		{"1-writer,256KiB", ours, defaultRetry, large, large, 0},
		{"1-writer", oursFrom, barePUT, one, one, 0},
		{"1-writer,256KiB", oursFrom, barePUT, large, large, 0},
		{"1-writer", oursFrom, defaultRetry, one, one, 0},
		{"1-writer", oursCoalesced, ours, one, one, 0},
		{"64-writers,64-objects", oursCoalesced, ours, spread, spread, 0},
		{"64-writers,64-objects", ours, ours, spread, spread, 0}, // shows the noise
		{"64-writers", oursCoalesced, mutex, crowd, crowd, 500 * time.Millisecond},
		{"64-writers,4-clients", oursCoalesced, mutex, apart, apart, 2 * time.Second},
		{"640-writers,against-64", oursCoalesced, oursCoalesced, load{writers: 640}, crowd, 500 * time.Millisecond},
	} {
		b.Run(fmt.Sprintf("%s/%s,against-%s", tc.title, tc.subject.title, tc.peer.title), func(b *testing.B) {
			server := startServer(b)
			pair := [2]*arena{newArena(b, server, tc.load, tc.subject), newArena(b, server, tc.peerLoad, tc.peer)}
			// A fixed order could fall in step with the server's garbage collector.
			random := rand.New(rand.NewPCG(1, 1))
			for began := time.Now(); time.Since(began) < 30*time.Second; {
				first := random.IntN(2)
				pair[first].run(tc.turn, time.Minute)
				pair[1-first].run(tc.turn, time.Minute)
			}
			pair[1].verify()
			pair[0].report(b)
			b.ReportMetric(pair[0].rate()/pair[1].rate(), "x-peer")
		})
	}
}

// BenchmarkNoOp counts the requests of calls that change nothing.
func BenchmarkNoOp(b *testing.B) {
	b.Run("1-writer/ours", func(b *testing.B) {
		a := newArena(b, startServer(b), load{writers: 1}, method{writer: func(p *process, name string) func(context.Context) error {
			return func(ctx context.Context) error {
				_, err := p.widgets.UpdateWithRetry(ctx, name, func(*examplev1.Widget) error { return nil })
				return err
			}
		}})
		a.run(time.Second, time.Minute)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(a.requestsPerUpdate(), "requests/call")
		b.ReportMetric(float64(a.requests.Writes.Load()), "writes")
	})
}
