package bench_test

import (
	"context"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	examplelisters "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/listers/example/v1"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// BenchmarkWriters sets a generated writer beside the ways in which reconcilers write
// by hand. The "lister" method fails only by a conflict, and a conflict would raise
// the writer's requests/call above 1.
func BenchmarkWriters(b *testing.B) {
	server := startServer(b)
	b.Run("settled", func(b *testing.B) {
		r := reconciler{server: server}
		comparison{load: load{writers: 1}, slice: 20 * time.Millisecond, total: 3 * time.Second}.run(b, server, r.lister(), r.writer())
	})
	b.Run("change", func(b *testing.B) {
		r := reconciler{server: server, step: 1}
		comparison{load: load{writers: 1}, total: 8 * time.Second}.run(b, server, r.barePUT(), r.writer())
	})
	b.Run("burst", func(b *testing.B) {
		r := reconciler{server: server, step: 1, watchLag: 20 * time.Millisecond}
		comparison{load: load{writers: 1, mayFail: true}, slice: 200 * time.Millisecond, total: 4 * time.Second}.run(b, server, r.lister(), r.writer())
	})
}

// reconciler makes methods that each run an informer, as any controller does.
type reconciler struct {
	server *testserver.Server
	// step is added to spec.replicas. With 0, the Widget is settled.
	step int32
	// watchLag is the longest random delay of the informer's watch.
	watchLag time.Duration
}

type newReconcile func(p *process, lister examplelisters.WidgetLister, name string) func(context.Context) error

func (r reconciler) method(title string, newCall newReconcile) method {
	return method{title: title, noOp: r.step == 0, newWriter: func(p *process, name string) func(context.Context) error {
		config := testserver.OwnConnection(r.server.Config())
		config.Wrap((&testserver.Lag{Jitter: r.watchLag}).Wrap)
		return newCall(p, widgets.Lister(p.b, config, p.namespace), name)
	}}
}

func (r reconciler) writer() method {
	return r.method("writer", func(p *process, lister examplelisters.WidgetLister, name string) func(context.Context) error {
		writer := exampleclient.NewWidgetWriter(p.clientset.ExampleV1(), lister)
		return func(ctx context.Context) error {
			w, err := writer.Get(p.namespace, name)
			if err != nil {
				return err
			}
			_, err = writer.Update(ctx, w, func(w *examplev1.Widget) error {
				w.Spec.Replicas += r.step
				return nil
			})
			return err
		}
	})
}

// lister compares the lister's object, and writes once if it differs.
func (r reconciler) lister() method {
	return r.method("lister", func(p *process, lister examplelisters.WidgetLister, name string) func(context.Context) error {
		return func(ctx context.Context) error {
			cached, err := lister.Widgets(p.namespace).Get(name)
			if err != nil {
				return err
			}
			desired := cached.DeepCopy()
			if desired.Spec.Replicas += r.step; equality.Semantic.DeepEqual(desired.Spec, cached.Spec) {
				return nil
			}
			_, err = p.widgets.Update(ctx, desired, metav1.UpdateOptions{})
			return err
		}
	})
}

func (r reconciler) barePUT() method {
	return r.method(barePUT.title, func(p *process, _ examplelisters.WidgetLister, name string) func(context.Context) error {
		return barePUT.newWriter(p, name)
	})
}
