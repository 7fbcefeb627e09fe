package nestedwrite

import (
	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "example"
)

func cases(held *Widget) {
	Widgets.UpdateWithRetry(Ctx, "a", func(w *Widget) error {
		Pods.Get(Ctx, "a", Get)
		Pods.Delete(Ctx, "a", metav1.DeleteOptions{}) // want `Delete writes to the server on every run of mutate`
		Writer.SetStatus(Ctx, held, &w.Status)        // want `SetStatus writes`
		return save(w)                                // want `save writes`
	})
	retryutil.Update(Ctx, C, held, func() error {
		return C.Status().Update(Ctx, held) // want `Update writes`
	})
}

func save(w *Widget) error { return C.Update(Ctx, w) }

func saveAndDelete(before, held *Widget) {
	retryutil.Delete(Ctx, C, held, func() error {
		return retryutil.Save(Ctx, C, before, held) // want `Save writes`
	})
}
