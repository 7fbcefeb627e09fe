// Command contend has many goroutines increment one Widget, in several ways, and
// prints what became of the updates.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"text/tabwriter"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/retry-gen/retry-gen/examples/crd/internal/kubeconfig"
	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

type method struct {
	name string
	// oneClient has the writers share a client, as the goroutines of one process do.
	// Otherwise each has its own, as separate processes would.
	oneClient bool
	increment func(ctx context.Context, widgets exampleclient.WidgetInterface, name string) error
}

func byHand(ctx context.Context, widgets exampleclient.WidgetInterface, name string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w, err := widgets.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		w.Spec.Replicas++
		_, err = widgets.Update(ctx, w, metav1.UpdateOptions{})
		return err
	})
}

func behindMutex() func(context.Context, exampleclient.WidgetInterface, string) error {
	var mu sync.Mutex
	return func(ctx context.Context, widgets exampleclient.WidgetInterface, name string) error {
		mu.Lock()
		defer mu.Unlock()
		return byHand(ctx, widgets, name)
	}
}

func generated(opts ...kretry.CallOption) func(context.Context, exampleclient.WidgetInterface, string) error {
	return func(ctx context.Context, widgets exampleclient.WidgetInterface, name string) error {
		_, err := widgets.UpdateWithRetry(ctx, name, func(w *examplev1.Widget) error {
			w.Spec.Replicas++
			return nil
		}, opts...)
		return err
	}
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "contend:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	var r race
	load := kubeconfig.Flag()
	flag.IntVar(&r.writers, "writers", 64, "how many goroutines write")
	flag.IntVar(&r.updatesEach, "updates", 5, "how many increments each one asks for")
	flag.Parse()
	if r.writers < 1 || r.updatesEach < 1 {
		return errors.New("-writers and -updates must be at least 1")
	}
	if r.config, r.namespace, err = load(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	fmt.Printf("%d goroutines each increment one Widget %d times.\n\n", r.writers, r.updatesEach)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "method\tclients\tasked\tstored\tfailed\trequests\ttime")
	for _, m := range []method{
		{"RetryOnConflict", true, byHand},
		{"RetryOnConflict behind a mutex", true, behindMutex()},
		{"UpdateWithRetry", true, generated()},
		{"UpdateWithRetry, coalesced", true, generated(kretry.WithCoalescer(kretry.NewCoalescer()))},
		{"RetryOnConflict", false, byHand},
		{"UpdateWithRetry", false, generated()},
	} {
		got, err := r.run(ctx, m)
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%v\n", m.name,
			got.clients, r.writers*r.updatesEach, got.stored, got.failed, got.requests, got.took.Round(time.Millisecond))
	}
	return table.Flush()
}
