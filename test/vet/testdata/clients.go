package samples

import (
	"context"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	appsv1client "k8s.io/client-go/kubernetes/typed/apps/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// everyClient has one bug for each kind of client and loop.
func everyClient(ctx context.Context, c client.Client, resource dynamic.ResourceInterface, deployments appsv1client.DeploymentInterface,
	pod *corev1.Pod, u *unstructured.Unstructured, scale *autoscalingv1.Scale,
) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		_, err := resource.Update(ctx, u, metav1.UpdateOptions{}, "status") // reported by noreread
		return err
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		_, err := deployments.UpdateScale(ctx, "web", scale, metav1.UpdateOptions{}) // reported by noreread
		return err
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		controllerutil.AddFinalizer(pod, "example.com/cleanup")
		return c.Update(ctx, pod) // reported by noreread
	})
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		return c.Status().Update(ctx, pod) == nil, nil // reported by noreread
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if _, err := controllerutil.CreateOrUpdate(ctx, c, pod, func() error { return nil }); apierrors.IsConflict(err) {
			return err
		}
		return nil // reported by lostfailure
	})
}
