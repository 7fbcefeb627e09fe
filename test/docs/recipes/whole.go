package recipes

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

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

func store(ctx context.Context, widgets Widgets, desired *examplev1.Widget) error {
	_, err := widgets.CreateOrUpdateWithRetry(ctx, desired.Name, func(w *examplev1.Widget) error {
		w.Labels = labels.Merge(w.Labels, desired.Labels)
		desired.Spec.DeepCopyInto(&w.Spec)
		return nil
	}, kretry.CreateFrom(desired), kretry.Idempotent())
	return err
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

func deleteIfStopped(ctx context.Context, widgets Widgets, cached *examplev1.Widget) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w, err := widgets.Get(ctx, cached.Name, metav1.GetOptions{})
		if err != nil || w.UID != cached.UID || w.Spec.Replicas > 0 {
			return err
		}
		return widgets.Delete(ctx, w.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &w.UID, ResourceVersion: &w.ResourceVersion},
		})
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
