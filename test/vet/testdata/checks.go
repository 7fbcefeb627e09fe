package samples

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"
)

func markReady(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := c.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil {
			return err
		}
		pod.Status.Reason = "Ready"
		return c.Status().Update(ctx, pod)
	})
}

func writeFirst(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pod.Status.Reason = "Ready"
		if err := c.Status().Update(ctx, pod); err == nil {
			return nil
		}
		return c.Get(ctx, client.ObjectKeyFromObject(pod), pod) // reported by lostfailure
	})
}

func writeFirstAndReport(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pod.Status.Reason = "Ready"
		writeErr := c.Status().Update(ctx, pod)
		if writeErr == nil {
			return nil
		}
		if err := c.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil {
			return err
		}
		return writeErr // right
	})
}

func neverReads(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pod.Status.Reason = "Ready"
		return c.Status().Update(ctx, pod) // reported by noreread
	})
}

func readsEachTime(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := c.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil { // right
			return err
		}
		pod.Status.Reason = "Ready"
		return c.Status().Update(ctx, pod)
	})
}

func givesUpUnseen(attempt func() error) {
	retry.RetryOnConflict(retry.DefaultRetry, attempt) // reported by droppedresult

	_ = retry.RetryOnConflict(retry.DefaultRetry, attempt) // right, if the error really does not matter
}

func wrongEndpoint(ctx context.Context, pods corev1client.PodInterface, name string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pod, err := pods.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		pod.Status.Reason = "Ready"
		_, err = pods.Update(ctx, pod, metav1.UpdateOptions{}) // reported by statusinupdate
		return err
	})
}

func rightEndpoint(ctx context.Context, pods corev1client.PodInterface, name string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pod, err := pods.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		pod.Status.Reason = "Ready"
		_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{}) // right
		return err
	})
}

func flattens(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := c.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil {
			return err
		}
		pod.Status.Reason = "Ready"
		if err := c.Status().Update(ctx, pod); err != nil {
			return fmt.Errorf("marking %s: %v", pod.Name, err) // reported by flatconflict
		}
		return nil
	})
}

func wraps(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := c.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil {
			return err
		}
		pod.Status.Reason = "Ready"
		if err := c.Status().Update(ctx, pod); err != nil {
			return fmt.Errorf("marking %s: %w", pod.Name, err) // right
		}
		return nil
	})
}

func copiesMetadata(ctx context.Context, c client.Client, desired *corev1.Pod) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pod := &corev1.Pod{}
		if err := c.Get(ctx, client.ObjectKeyFromObject(desired), pod); err != nil {
			return err
		}
		pod.ObjectMeta = desired.ObjectMeta // reported by stalemetadata

		pod.Labels = desired.Labels // right: copy only the fields that you own
		return c.Update(ctx, pod)
	})
}

func editsAnother(ctx context.Context, pods corev1client.PodInterface, cached *corev1.Pod) error {
	_, err := kretry.UpdateStatus(ctx, pods, cached.Name, func(pod *corev1.Pod) error {
		cached.Status.Reason = "Ready" // reported by lostedit
		return nil
	})
	return err
}

func editsItsParameter(ctx context.Context, pods corev1client.PodInterface, cached *corev1.Pod) error {
	_, err := kretry.UpdateStatus(ctx, pods, cached.Name, func(pod *corev1.Pod) error {
		pod.Status.Reason = "Ready" // right
		return nil
	})
	return err
}

func replacesAll(ctx context.Context, c client.Client, current, desired *corev1.ConfigMap) error {
	return retryutil.Update(ctx, c, current, func() error {
		*current = *desired // reported by identity

		current.Data = desired.Data // right
		return nil
	})
}

func mixesSections(ctx context.Context, c client.Client, node *corev1.Node) error {
	return retryutil.UpdateStatus(ctx, c, node, func() error {
		node.Spec.Unschedulable = true // reported by wrongsection

		node.Status.Phase = corev1.NodeTerminated // right
		return nil
	})
}

func collects(ctx context.Context, c client.Client, pod *corev1.Pod) (twice, once []string, err error) {
	err = retryutil.Update(ctx, c, pod, func() error {
		twice = append(twice, pod.Finalizers...) // reported by accumulate

		once = append(once[:0], pod.Finalizers...) // right
		pod.Finalizers = nil
		return nil
	})
	return twice, once, err
}

func writesInside(ctx context.Context, c client.Client, pod *corev1.Pod, child client.Object) error {
	return retryutil.Update(ctx, c, pod, func() error {
		pod.Finalizers = nil
		return c.Delete(ctx, child) // reported by nestedwrite
	})
}

func writesBefore(ctx context.Context, c client.Client, pod *corev1.Pod, child client.Object) error {
	if err := c.Delete(ctx, child); client.IgnoreNotFound(err) != nil { // right
		return err
	}
	return retryutil.Update(ctx, c, pod, func() error {
		pod.Finalizers = nil
		return nil
	})
}

func compares(ctx context.Context, c client.Client, pod *corev1.Pod, mutate func() error) (never, gaveUp bool) {
	err := retryutil.Update(ctx, c, pod, mutate)
	never = err == kretry.ErrExhausted // reported by errorcompare

	gaveUp = errors.Is(err, kretry.ErrExhausted) // right
	return never, gaveUp
}
