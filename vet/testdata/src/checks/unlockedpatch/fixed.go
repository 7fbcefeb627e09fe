package unlockedpatch

import (
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	. "example"
)

type reconciler struct{ client.Client }

func (r reconciler) copyFirst(w *Widget) error {
	before := w.DeepCopy()
	if controllerutil.AddFinalizer(w, "a") {
		return r.Patch(Ctx, w, client.MergeFrom(before)) // want `replaces all of Finalizers and carries no resourceVersion.*use retryutil.Save`
	}
	return nil
}

func patchFirst(w *Widget) error {
	patch := client.MergeFrom(w.DeepCopy())
	w.Finalizers = append(w.Finalizers, "a")
	return C.Patch(Ctx, w, patch) // want `Finalizers`
}

func editsTheCopy(owner, w *Widget) error {
	edited := w.DeepCopy()
	if err := controllerutil.SetOwnerReference(owner, edited); err != nil {
		return err
	}
	return C.Patch(Ctx, edited, client.MergeFrom(w)) // want `OwnerReferences`
}

func twoPatches(a, b *Widget) {
	first := client.MergeFrom(a.DeepCopy())
	second := client.MergeFrom(b.DeepCopy())
	controllerutil.AddFinalizer(a, "a")
	controllerutil.AddFinalizer(b, "b")
	Log(C.Patch(Ctx, a, first))  // want `Finalizers`
	Log(C.Patch(Ctx, b, second)) // want `Finalizers`
}

func oneNameTwice(w *Widget) error {
	if len(w.Finalizers) == 0 {
		patch := client.MergeFrom(w.DeepCopy())
		controllerutil.AddFinalizer(w, "a")
		return C.Patch(Ctx, w, patch) // want `Finalizers`
	}
	patch := client.MergeFrom(w.DeepCopy())
	controllerutil.RemoveFinalizer(w, "a")
	return C.Patch(Ctx, w, patch) // want `Finalizers`
}
