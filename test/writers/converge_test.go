package writers_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/informers/externalversions"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// controller keeps a Heartbeat for each Widget, and the Widget's status. It has no
// resync, so a change that a writer wrongly takes for none is never made.
type controller struct {
	namespace  string
	widgets    *exampleclient.WidgetWriter
	heartbeats *exampleclient.HeartbeatWriter
	lag        testserver.Lag
	requests   requestLog
	stop       func()
}

func holderFor(w *examplev1.Widget) string { return fmt.Sprint(w.UID, "/", w.Spec.Replicas) }

func (c *controller) reconcile(ctx context.Context, name string) error {
	w, err := c.widgets.Get(c.namespace, name)
	if err != nil {
		return nil //nolint:nilerr // A lister's only error is NotFound.
	}
	child := &examplev1.Heartbeat{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: name}}
	if _, err = c.heartbeats.CreateOrUpdate(ctx, child, func(h *examplev1.Heartbeat) error {
		h.Spec.Holder = holderFor(w)
		return nil
	}); err != nil {
		return err
	}
	_, err = c.widgets.SetStatus(ctx, w, &examplev1.WidgetStatus{ObservedGeneration: w.Generation, Replicas: w.Spec.Replicas})
	return err
}

func startController(t *testing.T, server *testserver.Server, namespace string) *controller {
	c := &controller{namespace: namespace, lag: testserver.Lag{Jitter: 30 * time.Millisecond}}
	watching, writing := server.Config(), server.Config()
	watching.Wrap(c.lag.Wrap)
	writing.Wrap(c.requests.wrap)
	client := widgets.Clientset(t, writing).ExampleV1()
	factory := externalversions.NewSharedInformerFactoryWithOptions(widgets.Clientset(t, watching), 0, externalversions.WithNamespace(namespace))
	informers := factory.Example().V1()
	c.widgets = exampleclient.NewWidgetWriter(client, informers.Widgets().Lister())
	c.heartbeats = exampleclient.NewHeartbeatWriter(client, informers.Heartbeats().Lister())

	queue := workqueue.NewTypedDelayingQueue[string]()
	enqueue := func(obj any) {
		key, _ := cache.DeletionHandlingObjectToName(obj)
		queue.Add(key.Name)
	}
	for _, informer := range []cache.SharedIndexInformer{informers.Widgets().Informer(), informers.Heartbeats().Informer()} {
		_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, obj any) { enqueue(obj) }, DeleteFunc: enqueue})
		must(t, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	var workers sync.WaitGroup
	for range 3 {
		workers.Go(func() {
			for name, shutDown := queue.Get(); !shutDown; name, shutDown = queue.Get() {
				if c.reconcile(ctx, name) != nil {
					queue.AddAfter(name, 50*time.Millisecond)
				}
				queue.Done(name)
			}
		})
	}
	c.stop = sync.OnceFunc(func() {
		cancel()
		queue.ShutDown()
		workers.Wait()
		factory.Shutdown()
	})
	t.Cleanup(c.stop)
	return c
}

// disturb makes one change behind the controller's back. It fails only if the
// controller has yet to make the Heartbeat, and then there is nothing to disturb.
func disturb(t *testing.T, random *rand.Rand, client exampleclient.ExampleV1Interface, namespace, name string) {
	ctx, parents, children := t.Context(), client.Widgets(namespace), client.Heartbeats(namespace)
	var err error
	switch random.IntN(6) {
	case 0, 1:
		replicas := random.Int32N(2) // Few values, so that a change often undoes the last.
		_, err = parents.UpdateWithRetry(ctx, name, func(w *examplev1.Widget) error {
			w.Spec.Replicas = replicas
			return nil
		})
	case 2:
		_, err = parents.UpdateStatusWithRetry(ctx, name, func(w *examplev1.Widget) error {
			w.Status.Replicas = 99
			return nil
		})
	case 3:
		err = parents.Delete(ctx, name, metav1.DeleteOptions{})
		widgets.Create(t, parents, name)
	case 4:
		_, _ = children.UpdateWithRetry(ctx, name, func(h *examplev1.Heartbeat) error {
			h.Spec.Holder = "a rival"
			return nil
		})
	case 5:
		_ = children.Delete(ctx, name, metav1.DeleteOptions{})
	}
	must(t, err)
}

func checkConverged(ctx context.Context, client exampleclient.ExampleV1Interface, namespace, name string) error {
	w, err := client.Widgets(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	h, err := client.Heartbeats(namespace).Get(ctx, name, metav1.GetOptions{})
	if err == nil && (h.Spec.Holder != holderFor(w) || w.Status.ObservedGeneration != w.Generation || w.Status.Replicas != w.Spec.Replicas) {
		err = fmt.Errorf("%+v has the Heartbeat %+v", w, h.Spec)
	}
	return err
}

func TestAControllerConverges(t *testing.T) {
	t.Parallel()
	server, namespace, ctx := testserver.Start(t), testserver.Namespace(), t.Context()
	client, random := widgets.Clientset(t, server.Config()).ExampleV1(), rand.New(rand.NewPCG(1, 1))
	names := []string{"a", "b", "c", "d"}
	for _, name := range names {
		widgets.Create(t, client.Widgets(namespace), name)
	}
	c := startController(t, server, namespace)
	disturbAll := func() {
		for range 30 {
			disturb(t, random, client, namespace, names[random.IntN(len(names))])
			time.Sleep(time.Duration(random.IntN(15)) * time.Millisecond)
		}
	}

	for _, phase := range []struct {
		title string
		// The cache is held from before this until after it.
		whileHeld func()
	}{
		{"rivals, deletions and recreations", disturbAll},
		{"a restart of the controller", func() {
			c.stop()
			disturbAll()
			c = startController(t, server, namespace)
		}},
		{"a restart of the server", func() {
			disturbAll()
			server.Kill()
			must(t, server.Revive())
		}},
	} {
		disturbAll()
		release := c.lag.Hold()
		phase.whileHeld()
		release()
		for _, name := range names {
			eventually(t, name+" has converged after "+phase.title, func() error { return checkConverged(ctx, client, namespace, name) })
		}
	}

	eventually(t, "a reconcile of every Widget makes no request", func() error {
		for _, name := range names {
			if err := c.reconcile(ctx, name); err != nil {
				return err
			}
		}
		if requests := c.requests.take(); requests != "" {
			return fmt.Errorf("it made [%s]", requests)
		}
		return nil
	})
}
