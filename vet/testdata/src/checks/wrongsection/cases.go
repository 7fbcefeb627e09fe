package wrongsection

import (
	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "example"
)

func cases(held *Widget, pod *corev1.Pod, g *gadget) {
	Widgets.UpdateStatusWithRetry(Ctx, "a", func(w *Widget) error {
		w.Status.Ready = true
		w.Spec.Size++ // want `UpdateStatusWithRetry stores only the status.*change Spec in a plain update`
		return nil
	})
	retryutil.UpdateStatus(Ctx, C, held, func() error {
		delete(held.Labels, "a") // want `change ObjectMeta`
		return nil
	})
	Widgets.UpdateWithRetry(Ctx, "a", func(w *Widget) error {
		SetCondition(&w.Status.Conditions, "Ready") // want `UpdateWithRetry does not store the status`
		return nil
	})
	kretry.Update(Ctx, Pods, "a", func(pod *corev1.Pod) error {
		pod.Status.Phase = "Failed" // want `Update does not store the status`
		return nil
	})

	Widgets.UpdateStatusWithRetry(Ctx, "a", func(w *Widget) error {
		w.Status.Conditions = w.Spec.Args
		return Check(w)
	})
	Writer.UpdateStatus(Ctx, held, func(status *WidgetStatus) error {
		status.Ready = true
		return nil
	})
	retryutil.UpdateStatus(Ctx, C, pod, func() error {
		pod.Labels["a"] = "b"
		return nil
	})
	retryutil.Update(Ctx, C, g, func() error {
		g.Status = "ready"
		return nil
	})
}

// Nothing shows that gadgets have the subresource.
type gadget struct {
	metav1.ObjectMeta
	Status string
}

func valueReceiver() {
	Widgets.UpdateStatusWithRetry(Ctx, "a", func(w *Widget) error {
		w.Status.Ready = w.Spec.Start.Add(1).IsZero()
		return nil
	})
}

func nestedMetadata() {
	Widgets.UpdateStatusWithRetry(Ctx, "a", func(w *Widget) error {
		w.Spec.Template.SetLabels(nil) // want `change Spec`
		return nil
	})
}

func (*gadget) finish() error { return nil }

func methodExpression(update func(func(*gadget) error, ...kretry.CallOption) error) {
	update((*gadget).finish)
}
