package bench_test

import (
	"context"
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

// BenchmarkDelete deletes a Widget that the caller holds.
func BenchmarkDelete(b *testing.B) {
	server, c := startServer(b), comparison{load: load{writers: 1}, total: 10 * time.Second}
	b.Run("retryutil", func(b *testing.B) {
		c.run(b, server, deleting("plain", func(ctx context.Context, p *process, w *examplev1.Widget) (bool, error) {
			return true, p.generic.Delete(ctx, w)
		}), deleting("Delete", deleteByUID))
	})
	b.Run("checked", func(b *testing.B) {
		c.run(b, server, deleting("plain", func(ctx context.Context, p *process, w *examplev1.Widget) (bool, error) {
			return true, p.widgets.Delete(ctx, w.Name, metav1.DeleteOptions{})
		}), deleting("Delete", deleteIfUnchanged))
	})
}

func deleteByUID(ctx context.Context, p *process, w *examplev1.Widget) (bool, error) {
	return retryutil.Delete(ctx, p.generic, w, nil)
}

func deleteIfUnchanged(ctx context.Context, p *process, w *examplev1.Widget) (bool, error) {
	return kretry.Delete(ctx, p.widgets, w.Name, func(*examplev1.Widget) error { return nil }, kretry.From(w))
}

// deleting makes a method for one writer and one call a slice. It deletes a Widget
// of its own, whose next creation fails if it is still there.
func deleting(title string, remove func(context.Context, *process, *examplev1.Widget) (deleted bool, err error)) method {
	var doomed *examplev1.Widget
	return method{
		title: title, noOp: true,
		setUp: func(t *trial) {
			widget.create(t.admin, "doomed")
			doomed = t.admin.widget("doomed")
		},
		newWriter: func(p *process, _ string) func(context.Context) error {
			return func(ctx context.Context) error {
				deleted, err := remove(ctx, p, doomed)
				if err == nil && !deleted {
					return errors.New("nothing was deleted")
				}
				return err
			}
		},
	}
}
