package recipes

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"
)

func pauseByHand(ctx context.Context, c client.Client, d *appsv1.Deployment) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := c.Get(ctx, client.ObjectKeyFromObject(d), d); err != nil {
			return err
		}
		d.Spec.Paused = true
		return c.Update(ctx, d)
	})
}

func pause(ctx context.Context, c client.Client, d *appsv1.Deployment) error {
	return retryutil.Update(ctx, c, d, func() error {
		d.Spec.Paused = true
		return nil
	})
}

func observeByHand(ctx context.Context, c client.Client, d *appsv1.Deployment) error {
	d.Status.ObservedGeneration = d.Generation
	return c.Status().Update(ctx, d)
}

func observe(ctx context.Context, c client.Client, d *appsv1.Deployment) error {
	return retryutil.UpdateStatus(ctx, c, d, func() error {
		d.Status.ObservedGeneration = d.Generation
		return nil
	}, kretry.WithGeneration(d.Generation), kretry.TrustCached())
}

func configureByHand(ctx context.Context, c client.Client, d *appsv1.Deployment) error {
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, c, settings, func() error {
		settings.Data = map[string]string{"tier": "gold"}
		return controllerutil.SetControllerReference(d, settings, c.Scheme())
	})
	return err
}

func configure(ctx context.Context, c client.Client, d *appsv1.Deployment) error {
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name}}
	_, err := retryutil.CreateOrUpdate(ctx, c, settings, func() error {
		settings.Data = map[string]string{"tier": "gold"}
		return controllerutil.SetControllerReference(d, settings, c.Scheme())
	}, kretry.TrustCached())
	return err
}

func pauseByKey(ctx context.Context, c client.Client, key client.ObjectKey) (*appsv1.Deployment, error) {
	return ctrlretry.Update(ctx, ctrlretry.For(c), key, func(d *appsv1.Deployment) error {
		d.Spec.Paused = true
		return nil
	})
}

func addReplicaByHand(ctx context.Context, c client.Client, d *appsv1.Deployment) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		scale := &autoscalingv1.Scale{}
		if err := c.SubResource("scale").Get(ctx, d, scale); err != nil {
			return err
		}
		scale.Spec.Replicas++
		return c.SubResource("scale").Update(ctx, d, client.WithSubResourceBody(scale))
	})
}

func addReplica(ctx context.Context, c client.Client, d *appsv1.Deployment) error {
	_, err := ctrlretry.UpdateScale(ctx, ctrlretry.For(c), d, func(scale *autoscalingv1.Scale) error {
		scale.Spec.Replicas++
		return nil
	})
	return err
}
