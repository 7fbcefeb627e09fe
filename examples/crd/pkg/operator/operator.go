// Package operator gives each Widget an address from its namespace's
// AddressPool, reports on it in the Widget's status, and takes it back when the
// Widget is deleted, along with any Heartbeat that is held under that address.
//
// This file is the plumbing, and reconcile.go the work.
package operator

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/informers/externalversions"
	networklisters "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/listers/network/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/requeue"
)

// Config says what the operator watches.
type Config struct {
	// Namespace is empty for all namespaces.
	Namespace string
	// Resync is how often an unchanged Widget is reconciled, or 0 for never.
	Resync time.Duration
}

const workers = 8

// key includes the UID, so that a Widget which is deleted and created again is
// cleaned up after as one object and served as another.
type key struct {
	cache.ObjectName
	uid types.UID
}

type operator struct {
	client  versioned.Interface
	widgets *exampleclient.WidgetWriter
	pools   networklisters.AddressPoolLister
	queue   workqueue.TypedDelayingInterface[key]
	pacer   *requeue.Pacer[key]
}

// Run reconciles Widgets until ctx is done.
func Run(ctx context.Context, client versioned.Interface, config Config) error {
	// A call retries a conflict a few times, which takes milliseconds. After that
	// the Widget goes back in the queue, and only a lasting fight is an error.
	ctx = kretry.NewContext(ctx, kretry.WithMaxAttempts(4))
	pacer, err := requeue.New[key](requeue.WithQuietConflicts(10, time.Minute, time.Second))
	if err != nil {
		return err
	}

	factory := externalversions.NewSharedInformerFactoryWithOptions(client, config.Resync, externalversions.WithNamespace(config.Namespace))
	widgets, pools := factory.Example().V1().Widgets(), factory.Network().V1().AddressPools()
	o := &operator{
		client:  client,
		widgets: exampleclient.NewWidgetWriter(client.ExampleV1(), widgets.Lister()),
		pools:   pools.Lister(),
		queue:   workqueue.NewTypedDelayingQueue[key](),
		pacer:   pacer,
	}
	var running sync.WaitGroup
	defer running.Wait()
	defer o.queue.ShutDown()

	_, err = widgets.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: o.enqueue,
		UpdateFunc: func(old, current any) {
			o.enqueue(old) // another Widget, if the watch missed its deletion
			o.enqueue(current)
		},
		DeleteFunc: o.enqueue,
	})
	if err != nil {
		return err
	}
	factory.Start(ctx.Done())
	defer factory.Shutdown()
	factory.WaitForCacheSync(ctx.Done())

	for range workers {
		running.Go(func() { o.work(ctx) })
	}
	<-ctx.Done()
	return nil
}

func (o *operator) enqueue(obj any) {
	if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
		obj = tombstone.Obj
	}
	if w, ok := obj.(*examplev1.Widget); ok {
		o.queue.Add(key{cache.MetaObjectToName(w), w.UID})
	}
}

func (o *operator) work(ctx context.Context) {
	for ctx.Err() == nil {
		k, shutDown := o.queue.Get()
		if shutDown {
			return
		}
		o.process(ctx, k)
		o.queue.Done(k)
	}
}

func (o *operator) process(ctx context.Context, k key) {
	ctx = klog.NewContext(ctx, klog.FromContext(ctx).WithValues("widget", k.String()))
	after, err := o.pacer.Do(ctx, k, o.reconcile)
	if err != nil && ctx.Err() == nil {
		utilruntime.HandleErrorWithContext(ctx, err, "Reconcile failed", "retryIn", after)
	}
	if after > 0 {
		o.queue.AddAfter(k, after)
	}
}
