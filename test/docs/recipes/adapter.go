package recipes

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
)

func configure(ctx context.Context, c client.Client, d *appsv1.Deployment) error {
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name}}
	_, err := retryutil.CreateOrUpdate(ctx, c, settings, func() error {
		settings.Data = map[string]string{"tier": "gold"}
		return controllerutil.SetControllerReference(d, settings, c.Scheme())
	})
	return err
}

func pauseAndObserve(ctx context.Context, c client.Client, d *appsv1.Deployment) error {
	before := d.DeepCopy()
	d.Spec.Paused = true
	d.Status.ObservedGeneration = before.Generation
	if err := retryutil.Save(ctx, c, before, d); err != nil {
		return err
	}
	return retryutil.SaveStatus(ctx, c, before, d)
}

func addReplica(ctx context.Context, c client.Client, d *appsv1.Deployment) error {
	_, err := ctrlretry.UpdateScale(ctx, ctrlretry.For(c), d, func(scale *autoscalingv1.Scale) error {
		scale.Spec.Replicas++
		return nil
	})
	return err
}
