// Package recipes holds the code of docs/migrating.md and docs/controller-runtime.md,
// so that it is compiled and run.
package recipes

import (
	"context"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

const finalizer = "example.com/cleanup"

// Widgets is the typed client of one namespace.
type Widgets = exampleclient.WidgetInterface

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

func removeFinalizer(ctx context.Context, widgets Widgets, cached *examplev1.Widget) error {
	_, err := widgets.UpdateWithRetry(ctx, cached.Name, func(w *examplev1.Widget) error {
		w.Finalizers = slices.DeleteFunc(w.Finalizers, func(f string) bool { return f == finalizer })
		return nil
	}, kretry.From(cached), kretry.WithPatch(), kretry.Idempotent())
	if kretry.IsGone(err) {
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

func markReady(ctx context.Context, widgets Widgets, cached *examplev1.Widget) error {
	_, err := widgets.UpdateStatusWithRetry(ctx, cached.Name, func(w *examplev1.Widget) error {
		meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{
			Type: "Ready", Status: metav1.ConditionTrue, Reason: "Running", ObservedGeneration: w.Generation,
		})
		return nil
	}, kretry.From(cached), kretry.WithGeneration(cached.Generation), kretry.Idempotent())
	return err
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

func ensureSecretByHand(ctx context.Context, secrets corev1client.SecretInterface, name string, data map[string][]byte) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		s, err := secrets.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			_, err = secrets.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data}, metav1.CreateOptions{})
		} else if err == nil {
			s.Data = data
			_, err = secrets.Update(ctx, s, metav1.UpdateOptions{})
		}
		return err
	})
}

func ensureSecret(ctx context.Context, secrets corev1client.SecretInterface, name string, data map[string][]byte) error {
	_, err := kretry.CreateOrUpdate(ctx, secrets, name, func(s *corev1.Secret) error {
		s.Data = data
		return nil
	}, kretry.Idempotent())
	return err
}

func scaleUpByHand(ctx context.Context, widgets Widgets, name string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		s, err := widgets.GetScale(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		s.Spec.Replicas++
		_, err = widgets.UpdateScale(ctx, name, s, metav1.UpdateOptions{})
		return err
	})
}

func scaleUp(ctx context.Context, widgets Widgets, name string) error {
	_, err := widgets.UpdateScaleWithRetry(ctx, name, func(s *autoscalingv1.Scale) error {
		s.Spec.Replicas++
		return nil
	})
	return err
}

func addFinalizerByHand(ctx context.Context, widgets Widgets, cached *examplev1.Widget) error {
	if slices.Contains(cached.Finalizers, finalizer) {
		return nil
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w, err := widgets.Get(ctx, cached.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		w.Finalizers = append(w.Finalizers, finalizer)
		_, err = widgets.Update(ctx, w, metav1.UpdateOptions{})
		return err
	})
}

func addFinalizer(ctx context.Context, widgets Widgets, cached *examplev1.Widget) error {
	settled := func(w *examplev1.Widget) bool {
		return w.DeletionTimestamp != nil || slices.Contains(w.Finalizers, finalizer)
	}
	if settled(cached) {
		return nil
	}
	_, err := widgets.UpdateWithRetry(ctx, cached.Name, func(w *examplev1.Widget) error {
		if settled(w) {
			return kretry.ErrSkip
		}
		w.Finalizers = append(w.Finalizers, finalizer)
		return nil
	}, kretry.From(cached), kretry.WithPatch(), kretry.Idempotent())
	return err
}
