// Package recipes holds the code of docs/migrating.md, writers.md and
// controller-runtime.md, so that it is compiled and run.
package recipes

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

const finalizer = "example.com/cleanup"

// Widgets is the typed client of one namespace.
type Widgets = exampleclient.WidgetInterface

func removeFinalizer(ctx context.Context, widgets Widgets, cached *examplev1.Widget) error {
	w := cached.DeepCopy()
	w.Finalizers = slices.DeleteFunc(w.Finalizers, func(f string) bool { return f == finalizer })
	if _, err := kretry.Save(ctx, widgets, cached, w); !kretry.IsGone(err) {
		return err
	}
	return nil
}

func markReady(ctx context.Context, widgets Widgets, cached *examplev1.Widget) error {
	w := cached.DeepCopy()
	meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{
		Type: "Ready", Status: metav1.ConditionTrue, Reason: "Running", ObservedGeneration: cached.Generation,
	})
	_, err := kretry.SaveStatus(ctx, widgets, cached, w)
	return err
}

func stop(ctx context.Context, widgets Widgets, name string) error {
	stored, err := widgets.UpdateWithRetry(ctx, name, func(w *examplev1.Widget) error {
		w.Spec.Replicas = 0
		return nil
	})
	if err != nil {
		return err
	}
	_, err = widgets.UpdateStatusWithRetry(ctx, name, func(w *examplev1.Widget) error {
		w.Status.ObservedGeneration = stored.Generation
		return nil
	}, kretry.From(stored), kretry.WithGeneration(stored.Generation))
	return err
}

func store(ctx context.Context, widgets *exampleclient.WidgetWriter, desired *examplev1.Widget) error {
	_, err := widgets.CreateOrUpdate(ctx, desired, func(w *examplev1.Widget) error {
		w.Labels = labels.Merge(w.Labels, desired.Labels)
		desired.Spec.DeepCopyInto(&w.Spec)
		return nil
	})
	return err
}

func deleteIfStopped(ctx context.Context, widgets Widgets, cached *examplev1.Widget) error {
	_, err := kretry.Delete(ctx, widgets, cached.Name, func(w *examplev1.Widget) error {
		if w.Spec.Replicas > 0 {
			return kretry.ErrSkip
		}
		return nil
	}, kretry.From(cached))
	return err
}

func reconcile(ctx context.Context, widgets *exampleclient.WidgetWriter, namespace, name string) error {
	w, err := widgets.Get(namespace, name)
	if err == nil {
		_, err = widgets.SetStatus(ctx, w, &examplev1.WidgetStatus{ObservedGeneration: w.Generation, Replicas: w.Spec.Replicas})
	}
	if kretry.IsGone(err) {
		return nil
	}
	return err
}
