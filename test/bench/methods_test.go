package bench_test

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// A method is one way to increment the counter in an object of the load's kind.
type method struct {
	title string
	// newWriter returns the call that one goroutine makes again and again.
	newWriter func(p *process, name string) func(context.Context) error
	// noOp marks a method whose calls change nothing.
	noOp bool
	// setUp, if not nil, runs before each slice. Its time and requests are not counted.
	setUp func(*trial)
}

func increment(w *examplev1.Widget) error {
	w.Spec.Replicas++
	return nil
}

// generated is UpdateWithRetry.
func generated(title string, mutate widgets.Mutate, opts ...kretry.CallOption) method {
	return method{title: title, newWriter: func(p *process, name string) func(context.Context) error {
		return func(ctx context.Context) error {
			_, err := p.widgets.UpdateWithRetry(ctx, name, mutate, opts...)
			return err
		}
	}}
}

// coalesced is UpdateWithRetry with one Coalescer for each process.
func coalesced(mutate widgets.Mutate) method {
	return method{title: "Coalescer", newWriter: func(p *process, name string) func(context.Context) error {
		return generated("", mutate, kretry.WithCoalescer(p.coalescer)).newWriter(p, name)
	}}
}

// byHand is RetryOnConflict with DefaultRetry, around Get and Update.
func byHand(mutate widgets.Mutate) method {
	return method{title: "RetryOnConflict", newWriter: func(p *process, name string) func(context.Context) error {
		return func(ctx context.Context) error {
			return widgets.ByHand(ctx, p.widgets, retry.DefaultRetry, name, mutate)
		}
	}}
}

// behindMutex is byHand behind one mutex for each process and object.
func behindMutex(mutate widgets.Mutate) method {
	return method{title: "mutex", newWriter: func(p *process, name string) func(context.Context) error {
		shared, _ := p.locks.LoadOrStore(name, &sync.Mutex{})
		lock, update := shared.(*sync.Mutex), byHand(mutate).newWriter(p, name)
		return func(ctx context.Context) error {
			lock.Lock()
			defer lock.Unlock()
			return update(ctx)
		}
	}}
}

var (
	retryOnConflict = byHand(increment)
	mutex           = behindMutex(increment)
	ours            = generated("UpdateWithRetry", increment)
	oursCoalesced   = coalesced(increment)

	// oursFrom starts from the writer's own last result.
	oursFrom = method{title: "From", newWriter: func(p *process, name string) func(context.Context) error {
		last := p.widget(name)
		return func(ctx context.Context) (err error) {
			last, err = p.widgets.UpdateWithRetry(ctx, name, increment, kretry.From(last))
			return err
		}
	}}

	// barePUT is the limit for one writer: one request, and no retry.
	barePUT = method{title: "PUT", newWriter: func(p *process, name string) func(context.Context) error {
		last := p.widget(name)
		return func(ctx context.Context) (err error) {
			last.Spec.Replicas++
			last, err = p.widgets.Update(ctx, last, metav1.UpdateOptions{})
			return err
		}
	}}
)
