package earlyedit

import (
	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	. "example"
)

func dropped(w *Widget) {
	w.Status.Ready = true // want `UpdateStatus reads w again, so this edit of Status.Ready is never stored`
	Log(w.Name)
	retryutil.UpdateStatus(Ctx, C, w, func() error {
		SetCondition(&w.Status.Conditions, "a")
		return nil
	})
}

func droppedFinalizer(w *Widget) {
	if controllerutil.AddFinalizer(w, "a") { // want `ObjectMeta.Finalizers`
		retryutil.Update(Ctx, C, w, func() error { return nil })
	}
}

func named() {
	w := &Widget{}
	w.Name, w.Kind = "a", "Widget"
	w.Spec.Size = 1
	retryutil.CreateOrUpdate(Ctx, C, w, func() error { return nil })
	retryutil.Update(Ctx, C, w, func() error { return nil })
}

func carriedOver(w *Widget) {
	w.Status.Ready = true
	computed := w.Status
	retryutil.UpdateStatus(Ctx, C, w, func() error {
		w.Status = computed
		return nil
	})
}

func usedAsADefault(w *Widget) {
	w.Spec.Size = 1
	size := w.Spec.Size
	retryutil.UpdateStatus(Ctx, C, w, func() error {
		w.Status.Ready = size > 0
		return nil
	})
}

func repeated(w *Widget) {
	grow := func() { w.Spec.Size++ }
	controllerutil.AddFinalizer(w, "a")
	retryutil.Update(Ctx, C, w, func() error {
		controllerutil.AddFinalizer(w, "a")
		return nil
	})
	w.Spec.Size++
	retryutil.Update(Ctx, C, w, func() error {
		grow()
		return nil
	})
}

func savedFirst(before, w *Widget) {
	w.Spec.Size++
	retryutil.Save(Ctx, C, before, w)
	retryutil.UpdateStatus(Ctx, C, w, func() error { return nil })
}

func otherBranch(w *Widget) {
	if w.Status.Ready {
		w.Spec.Size++
		return
	}
	retryutil.Update(Ctx, C, w, func() error { return nil })
}
