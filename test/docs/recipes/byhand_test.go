package recipes

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
)

// This is the usual code that the recipes replace. It shows that each injected fault does harm.

func removeFinalizerByHand(ctx context.Context, widgets Widgets, cached *examplev1.Widget) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w, err := widgets.Get(ctx, cached.Name, metav1.GetOptions{})
		if err != nil || !slices.Contains(w.Finalizers, finalizer) {
			return err
		}
		w.Finalizers = slices.DeleteFunc(w.Finalizers, func(f string) bool { return f == finalizer })
		_, err = widgets.Update(ctx, w, metav1.UpdateOptions{})
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func markReadyByHand(ctx context.Context, widgets Widgets, cached *examplev1.Widget) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w, err := widgets.Get(ctx, cached.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{
			Type: "Ready", Status: metav1.ConditionTrue, Reason: "Running", ObservedGeneration: w.Generation,
		})
		_, err = widgets.UpdateStatus(ctx, w, metav1.UpdateOptions{})
		return err
	})
}

func stopByHand(ctx context.Context, widgets Widgets, name string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w, err := widgets.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		w.Spec.Replicas = 0
		if w, err = widgets.Update(ctx, w, metav1.UpdateOptions{}); err != nil {
			return err
		}
		w.Status.ObservedGeneration = w.Generation
		_, err = widgets.UpdateStatus(ctx, w, metav1.UpdateOptions{})
		return err
	})
}

func storeByHand(ctx context.Context, widgets Widgets, desired *examplev1.Widget) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w, err := widgets.Get(ctx, desired.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			_, err = widgets.Create(ctx, desired, metav1.CreateOptions{})
		} else if err == nil {
			desired.ResourceVersion = w.ResourceVersion
			_, err = widgets.Update(ctx, desired, metav1.UpdateOptions{})
		}
		return err
	})
}

func deleteIfStoppedByHand(ctx context.Context, widgets Widgets, cached *examplev1.Widget) error {
	w, err := widgets.Get(ctx, cached.Name, metav1.GetOptions{})
	if err == nil && w.Spec.Replicas == 0 {
		err = widgets.Delete(ctx, w.Name, metav1.DeleteOptions{})
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
