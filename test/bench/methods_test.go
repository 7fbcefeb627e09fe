package bench_test

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// A method makes one writer's function for incrementing the named Widget.
type method struct {
	title  string
	writer func(p *process, name string) func(context.Context) error
}

func increment(w *examplev1.Widget) error {
	w.Spec.Replicas++
	return nil
}

func byHand(title string, backoff wait.Backoff) method {
	return method{title, func(p *process, name string) func(context.Context) error {
		return func(ctx context.Context) error { return widgets.ByHand(ctx, p.widgets, backoff, name, increment) }
	}}
}

func generated(title string, options func(p *process, last *examplev1.Widget) []kretry.CallOption) method {
	return method{title, func(p *process, name string) func(context.Context) error {
		var last *examplev1.Widget
		return func(ctx context.Context) (err error) {
			last, err = p.widgets.UpdateWithRetry(ctx, name, increment, options(p, last)...)
			return err
		}
	}}
}

var (
	defaultRetry   = byHand("DefaultRetry", retry.DefaultRetry)
	defaultBackoff = byHand("DefaultBackoff", retry.DefaultBackoff)

	mutex = method{"mutex", func(p *process, name string) func(context.Context) error {
		shared, _ := p.locks.LoadOrStore(name, &sync.Mutex{})
		lock, update := shared.(*sync.Mutex), defaultRetry.writer(p, name)
		return func(ctx context.Context) error {
			lock.Lock()
			defer lock.Unlock()
			return update(ctx)
		}
	}}

	controllerRuntime = method{"controller-runtime", func(p *process, name string) func(context.Context) error {
		return func(ctx context.Context) error {
			return retry.RetryOnConflict(retry.DefaultRetry, func() error {
				w := &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: name}}
				_, err := controllerutil.CreateOrUpdate(ctx, p.generic, w, func() error { return increment(w) })
				return err
			})
		}
	}}

	ours = generated("ours", func(*process, *examplev1.Widget) []kretry.CallOption { return nil })

	oursFrom = generated("ours-From", func(_ *process, last *examplev1.Widget) []kretry.CallOption {
		return []kretry.CallOption{kretry.From(last)}
	})

	oursCoalesced = generated("ours-coalesced", func(p *process, _ *examplev1.Widget) []kretry.CallOption {
		return []kretry.CallOption{kretry.WithCoalescer(p.coalescer)}
	})

	// barePUT is the limit: one request, and no defence against any rival.
	barePUT = method{"PUT", func(p *process, name string) func(context.Context) error {
		var last *examplev1.Widget
		return func(ctx context.Context) (err error) {
			if last == nil {
				if last, err = p.widgets.Get(ctx, name, metav1.GetOptions{}); err != nil {
					return err
				}
			}
			last.Spec.Replicas++
			last, err = p.widgets.Update(ctx, last, metav1.UpdateOptions{})
			return err
		}
	}}
)
