package fakes_test

import (
	"context"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/fake"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/informers/externalversions"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/kretrytest"
)

// startInformer runs an informer until the result is stopped, and returns the calls
// of its handlers as watch events.
func (s *subject) startInformer(labelSelector string) watch.Interface {
	events := make(chan watch.Event, watch.DefaultChanSize)
	send := func(eventType watch.EventType, obj any) {
		events <- watch.Event{Type: eventType, Object: obj.(runtime.Object).DeepCopyObject()}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(_ context.Context, opts metav1.ListOptions) (runtime.Object, error) {
				opts.LabelSelector = labelSelector
				return s.do(clienttesting.NewListActionWithOptions(s.resource, s.Object.GroupVersionKind(), s.namespace, opts))
			},
			WatchFuncWithContext: func(_ context.Context, opts metav1.ListOptions) (watch.Interface, error) {
				opts.LabelSelector = labelSelector
				return s.watch(clienttesting.NewWatchActionWithOptions(s.resource, s.namespace, opts))
			},
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(obj any) { send(watch.Added, obj) },
			UpdateFunc: func(_, obj any) { send(watch.Modified, obj) },
			DeleteFunc: func(obj any) { send(watch.Deleted, obj) },
		},
	})
	result := watch.NewProxyWatcher(events)
	go informer.Run(result.StopChan())
	waitFor(s.T, informer.HasSynced)
	return result
}

func waitFor(t *testing.T, done func() bool) {
	t.Helper()
	must(t, wait.PollUntilContextTimeout(t.Context(), 2*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return done(), nil }))
}

// The writers start while the informer does, so some writes fall between its list
// and its watch.
func TestAGeneratedInformerSeesEachWriteOnceAndInOrder(t *testing.T) {
	const writers, updates = 4, 50
	clientset := fake.NewSimpleClientset(&examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "web"}})
	kretrytest.Enforce(clientset)
	factory := externalversions.NewSharedInformerFactory(clientset, 0)
	t.Cleanup(factory.Shutdown)
	finished := make(chan struct{})
	note := func(obj any) {
		if obj.(*examplev1.Widget).Spec.Replicas == writers*updates {
			close(finished)
		}
	}
	_, err := factory.Example().V1().Widgets().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: note,
		UpdateFunc: func(oldObj, newObj any) {
			before, after := oldObj.(*examplev1.Widget), newObj.(*examplev1.Widget)
			if after.Spec.Replicas != before.Spec.Replicas+1 || after.Generation != before.Generation+1 || after.ResourceVersion == before.ResourceVersion {
				t.Errorf("%+v followed %+v", after, before)
			}
			note(after)
		},
	})
	must(t, err)
	factory.Start(t.Context().Done())

	var running sync.WaitGroup
	for range writers {
		running.Go(func() {
			for range updates {
				_, err := clientset.ExampleV1().Widgets("ns").UpdateWithRetry(t.Context(), "web", func(w *examplev1.Widget) error {
					w.Spec.Replicas++
					return nil
				}, kretry.WithInterval(time.Millisecond, time.Millisecond))
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
	select {
	case <-finished:
	case <-time.After(time.Minute):
		t.Error("the informer never saw the last write")
	}
}
