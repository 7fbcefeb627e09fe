package bench_test

import (
	"context"
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
)

// BenchmarkUncontended shows what a call costs when nobody else writes its object.
func BenchmarkUncontended(b *testing.B) {
	server := startServer(b)
	// The peer is also set against itself, which shows the noise.
	control := retryOnConflict
	control.title = "control"
	for _, tc := range []struct {
		title   string
		load    load
		peer    method
		methods []method
	}{
		{"1-writer", load{writers: 1}, retryOnConflict, []method{ours, oursCoalesced, control}},
		{"1-writer,256KiB", load{writers: 1, kib: 256}, retryOnConflict, []method{ours}},
		{"1-writer,held-object", load{writers: 1}, barePUT, []method{oursFrom}},
		{"64-objects", load{writers: 64, objects: 64}, retryOnConflict, []method{ours, oursCoalesced, control}},
	} {
		b.Run(tc.title, func(b *testing.B) {
			comparison{load: tc.load, total: 15 * time.Second}.run(b, server, tc.peer, tc.methods...)
		})
	}
}

// BenchmarkNoOp has 64 goroutines find that one Widget needs no change.
func BenchmarkNoOp(b *testing.B) {
	bareGET := method{title: "GET", noOp: true, newWriter: func(p *process, name string) func(context.Context) error {
		return func(ctx context.Context) error {
			_, err := p.widgets.Get(ctx, name, metav1.GetOptions{})
			return err
		}
	}}
	settled := generated("UpdateWithRetry", func(*examplev1.Widget) error { return nil })
	settled.noOp = true
	comparison{load: load{writers: 64}, total: 6 * time.Second}.run(b, startServer(b), bareGET, settled)
}

// BenchmarkNestedCall makes each increment from the mutate of another call to the
// same Widget, which itself changes nothing.
func BenchmarkNestedCall(b *testing.B) {
	afterGET := method{title: retryOnConflict.title, newWriter: func(p *process, name string) func(context.Context) error {
		inner := retryOnConflict.newWriter(p, name)
		return func(ctx context.Context) error {
			_, err := p.widgets.Get(ctx, name, metav1.GetOptions{})
			return errors.Join(err, inner(ctx))
		}
	}}
	nested := method{title: ours.title, newWriter: func(p *process, name string) func(context.Context) error {
		inner := ours.newWriter(p, name)
		return func(ctx context.Context) error {
			_, err := p.widgets.UpdateWithRetry(ctx, name, func(*examplev1.Widget) error { return inner(ctx) })
			return err
		}
	}}
	comparison{load: load{writers: 1}, total: 6 * time.Second}.run(b, startServer(b), afterGET, nested)
}

// BenchmarkClusters has one client write a Widget of the same namespace and name
// in each of 16 clusters. Were the calls taken for rivals, they would run one at
// a time, at a fraction of the peer's rate.
func BenchmarkClusters(b *testing.B) {
	c := comparison{load: load{writers: 16, clusters: 16, latency: 10 * time.Millisecond}, slice: 200 * time.Millisecond, total: 6 * time.Second}
	c.run(b, startServer(b), retryOnConflict, ours)
}
