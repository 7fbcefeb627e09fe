package unlockedpatch

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	. "example"
)

func withoutAFix(pod *corev1.Pod, w *Widget) {
	before := pod.DeepCopy()
	pod.Spec.Taints = append(pod.Spec.Taints, "a")
	C.Patch(Ctx, pod, client.StrategicMergeFrom(before)) // want `Taints`

	patch := client.MergeFrom(w.DeepCopy())
	release(w)
	C.Patch(Ctx, w, patch, "an option") // want `Finalizers`
}

func release(w *Widget) { controllerutil.RemoveFinalizer(w, "a") }

func spelledOut(w *Widget) {
	body := map[string]any{"metadata": map[string]any{"finalizers": append(w.Finalizers, "a")}}
	data, _ := json.Marshal(body)
	Pods.Patch(Ctx, "a", types.MergePatchType, data, metav1.PatchOptions{}) // want `finalizers.*use kretry.Save`
	Pods.Patch(Ctx, "a", types.StrategicMergePatchType, data, metav1.PatchOptions{})

	C.Patch(Ctx, w, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"taints": %s}}`, w.Spec.Args))) // want `taints`
	C.Patch(Ctx, w, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
}

func spelledOutWithAVersion(w *Widget) {
	data, _ := json.Marshal(map[string]any{"metadata": map[string]any{"finalizers": w.Finalizers, "resourceVersion": w.ResourceVersion}})
	Pods.Patch(Ctx, "a", types.MergePatchType, data, metav1.PatchOptions{})
}

func safe(w *Widget, unknown client.Patch) {
	before := w.DeepCopy()
	controllerutil.AddFinalizer(w, "a")
	C.Patch(Ctx, w, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	C.Patch(Ctx, w, client.StrategicMergeFrom(before))
	C.Status().Patch(Ctx, w, client.MergeFrom(before))
	C.Patch(Ctx, w, unknown)
}

func otherEdits(w, owned *Widget) {
	controllerutil.AddFinalizer(w, "a")
	before := w.DeepCopy()
	w.Labels["a"] = "b"
	w.Spec.Template.Finalizers = append(w.Spec.Template.Finalizers, "a")
	controllerutil.SetOwnerReference(w, owned)
	if w.Status.Ready {
		controllerutil.RemoveFinalizer(w, "a")
		return
	}
	C.Patch(Ctx, w, client.MergeFrom(before))
}

func meantToReplace(w, desired *Widget) {
	before := w.DeepCopy()
	w.SetFinalizers(nil)
	w.Finalizers = desired.Finalizers
	w.Finalizers = []string{"a"}
	C.Patch(Ctx, w, client.MergeFrom(before))
}

func lockedByHand(w *Widget) {
	before := w.DeepCopy()
	before.ResourceVersion = ""
	controllerutil.AddFinalizer(w, "a")
	C.Patch(Ctx, w, client.MergeFrom(before))
}

func inAnotherCase(w *Widget) {
	before := w.DeepCopy()
	switch w.Spec.Size {
	case 0:
		if w.Status.Ready {
			controllerutil.AddFinalizer(w, "a")
		}
	case 1:
		C.Patch(Ctx, w, client.MergeFrom(before))
	case 2:
		controllerutil.AddFinalizer(w, "a")
		C.Patch(Ctx, w, client.MergeFrom(before), "an option") // want `Finalizers`
	}
}

func newerThanItsCopy(w *Widget) {
	before := w.DeepCopy()
	saveStatus(w)
	controllerutil.AddFinalizer(w, "a")
	C.Patch(Ctx, w, client.MergeFrom(before))
}

func saveStatus(w *Widget) { C.Status().Update(Ctx, w) }

type gadget struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	Status WidgetStatus
}

func (*gadget) DeepCopy() *gadget { return nil }

// Save would drop the status, which this patch stores if the kind has no such subresource.
func withStatus(w *gadget) error {
	before := w.DeepCopy()
	controllerutil.AddFinalizer(w, "a")
	w.Status.Ready = true
	return C.Patch(Ctx, w, client.MergeFrom(before)) // want `Finalizers`
}

func (w *gadget) own()              { controllerutil.AddFinalizer(w, "a") }
func (*gadget) adopt(child *gadget) { controllerutil.AddFinalizer(child, "a") }

func methodExpressions(a, b, parent, child *gadget) {
	beforeA, beforeB, beforeParent, beforeChild := a.DeepCopy(), b.DeepCopy(), parent.DeepCopy(), child.DeepCopy()
	a.own()
	(*gadget).own(b)
	(*gadget).adopt(parent, child)
	C.Patch(Ctx, a, client.MergeFrom(beforeA), "an option") // want `Finalizers`
	C.Patch(Ctx, b, client.MergeFrom(beforeB), "an option")
	C.Patch(Ctx, parent, client.MergeFrom(beforeParent), "an option")
	C.Patch(Ctx, child, client.MergeFrom(beforeChild), "an option")
}
