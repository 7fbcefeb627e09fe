package widgets

import (
	"context"
	"sync"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

// Together runs n calls that a Coalescer is to find waiting at the same time, and
// returns their errors. call must use the context that it is given, which has the
// Coalescer. A call that changes nothing occupies the named Widget's queue until
// each of them has begun to wait, or has ended.
func Together(ctx context.Context, client exampleclient.WidgetInterface, name string, n int, call func(ctx context.Context, i int) error) []error {
	ctx = kretry.NewContext(ctx, kretry.WithCoalescer(kretry.NewCoalescer()))
	errs := make([]error, n)
	var waiting, done sync.WaitGroup
	startAll := sync.OnceFunc(func() {
		waiting.Add(n)
		for i := range n {
			done.Go(func() {
				arrived := sync.OnceFunc(waiting.Done)
				defer arrived()
				errs[i] = call(watchedContext{ctx, arrived}, i)
			})
		}
		waiting.Wait()
	})
	_, _ = client.UpdateWithRetry(ctx, name, func(*examplev1.Widget) error {
		startAll()
		return nil
	})
	startAll() // in case the read failed
	done.Wait()
	return errs
}

// watchedContext tells when a call first waits, in a queue or for a request of its
// own. A call has no use for the Done channel until then.
type watchedContext struct {
	context.Context
	waits func()
}

func (c watchedContext) Done() <-chan struct{} {
	c.waits()
	return c.Context.Done()
}
