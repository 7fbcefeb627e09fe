package bench_test

import (
	"context"
	"errors"
	"testing"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

// TestRequestCounts holds the benchmarks' methods to the part of their cost that no machine
// changes. The first call finds a Widget with no status, and a client that has learnt nothing.
func TestRequestCounts(t *testing.T) {
	server := startServer(t)
	for _, tc := range []struct {
		title         string
		method        method
		reads, writes int64
	}{
		{"by name", ours, 1, 1},
		{"by name, with a Coalescer", oursCoalesced, 1, 1},
		{"from a held object", oursFrom, 0, 1},
		{"through a writer", reconciler{server: server, step: 1}.writer(), 0, 1},
		{"through a writer, with nothing to change", reconciler{server: server}.writer(), 0, 0},
		{"status by name", fromLast(func(ctx context.Context, p *process, w *examplev1.Widget) (*examplev1.Widget, error) {
			return p.widgets.UpdateStatusWithRetry(ctx, w.Name, editStatus)
		}), 1, 1},
		{"status from a held object", fromLast(func(ctx context.Context, p *process, w *examplev1.Widget) (*examplev1.Widget, error) {
			return p.widgets.UpdateStatusWithRetry(ctx, w.Name, editStatus, kretry.From(w))
		}), 0, 1},
		{"retryutil.Save", oursSave.oneEdit(), 0, 1},
		{"retryutil.SaveStatus", fromLast(func(ctx context.Context, p *process, before *examplev1.Widget) (*examplev1.Widget, error) {
			w := before.DeepCopy()
			return w, errors.Join(editStatus(w), oursSave.status(ctx, p.generic, before, w))
		}), 0, 1},
		{"kretry.Save", fromLast(func(ctx context.Context, p *process, before *examplev1.Widget) (*examplev1.Widget, error) {
			w := before.DeepCopy()
			w.Spec.Replicas++
			return kretry.Save(ctx, p.widgets, before, w)
		}), 0, 1},
		{"retryutil.Delete", deleting("Delete", deleteByUID), 0, 1},
		{"kretry.Delete with a check", deleting("Delete", deleteIfUnchanged), 0, 1},
	} {
		t.Run(tc.title, func(t *testing.T) {
			trial := newTrial(t, server, load{writers: 1}, tc.method)
			for call := 1; call <= 3; call++ {
				trial.traffic.reset()
				trial.run(0)
				if reads, writes := trial.traffic.Reads.Load(), trial.traffic.Writes.Load(); reads != tc.reads || writes != tc.writes {
					t.Errorf("call %d made %d reads and %d writes, want %d and %d", call, reads, writes, tc.reads, tc.writes)
				}
			}
			trial.verify()
		})
	}
}

// fromLast gives each call the result of the one before.
func fromLast(call func(context.Context, *process, *examplev1.Widget) (*examplev1.Widget, error)) method {
	return method{title: "call", newWriter: func(p *process, name string) func(context.Context) error {
		last := p.widget(name)
		return func(ctx context.Context) (err error) {
			last, err = call(ctx, p, last)
			return err
		}
	}}
}

func editStatus(w *examplev1.Widget) error {
	w.Status.Replicas++
	setCondition(w, "Ready", w.ResourceVersion)
	return nil
}
