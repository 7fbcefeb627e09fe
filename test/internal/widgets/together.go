package widgets

import (
	"context"
	"sync"
	"time"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

// Together runs n calls that a Coalescer is to find waiting at the same time, and
// returns their errors. call must use the context that it is given, which has the
// Coalescer. A call that changes nothing occupies the named Widget's queue until
// all have started. That makes sharing likely, so a test must still check for it.
func Together(ctx context.Context, client exampleclient.WidgetInterface, name string, n int, call func(ctx context.Context, i int) error) []error {
	ctx = kretry.NewContext(ctx, kretry.WithCoalescer(kretry.NewCoalescer()))
	errs := make([]error, n)
	var started, done sync.WaitGroup
	startAll := sync.OnceFunc(func() {
		started.Add(n)
		for i := range n {
			done.Go(func() {
				started.Done()
				errs[i] = call(ctx, i)
			})
		}
		started.Wait()
		time.Sleep(200 * time.Millisecond)
	})
	_, _ = client.UpdateWithRetry(ctx, name, func(*examplev1.Widget) error {
		startAll()
		return nil
	})
	startAll() // in case the read failed
	done.Wait()
	return errs
}
