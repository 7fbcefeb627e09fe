package statusinupdate

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	. "example"
)

func cases(held *corev1.Pod, edit func(*Widget)) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pod, err := Pods.Get(Ctx, "a", Get)
		if err != nil {
			return err
		}
		edited := pod.DeepCopy()
		edited.Status.Phase = "Failed"
		_, err = Pods.Update(Ctx, edited, Put) // want `only the status changes.*call UpdateStatus`
		return err
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		SetCondition(&w.Status.Conditions, "Ready")
		return C.Update(Ctx, w) // want `call Status\(\).Update`
	})

	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Status.Ready = true
		w.SetLabels(nil)
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Status.Ready = true
		edit(w)
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		held.Status.Phase = "Failed"
		return C.Update(Ctx, held)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var g gadget
		if err := C.Get(Ctx, Key, &g); err != nil {
			return err
		}
		g.Status = "ready"
		return C.Update(Ctx, &g)
	})
}

// This shows that Widgets have the subresource. Nothing shows it for gadgets.
func saveStatus(w *Widget) error { return C.SubResource("status").Update(Ctx, w) }

type gadget struct {
	metav1.ObjectMeta
	Status string
}

func moreThanStatus(spec WidgetSpec, held *Widget, edit func()) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		next := &Widget{ObjectMeta: w.ObjectMeta, Spec: spec}
		next.Status = w.Status
		return C.Update(Ctx, next)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := C.Get(Ctx, Key, held); err != nil {
			return err
		}
		edit()
		held.Status.Ready = true
		return C.Update(Ctx, held)
	})

}
