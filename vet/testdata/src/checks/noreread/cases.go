package noreread

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "example"
)

func stale(w *Widget, pod *corev1.Pod) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w.Spec.Size++
		Log(w.Name)
		return C.Update(Ctx, w) // want `every attempt sends the resourceVersion that w had before the loop`
	})
	_ = retry.OnError(retry.DefaultRetry, apierrors.IsConflict, func() error {
		edited := pod.DeepCopy()
		SetCondition(&edited.Status.Conditions, "Ready")
		_, err := Pods.UpdateStatus(Ctx, edited, Put) // want `that edited had`
		return err
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		fresh := &Widget{}
		if err := C.Get(Ctx, Key, fresh); err != nil {
			return err
		}
		w.Spec.Size = fresh.Spec.Size + 1
		return C.Update(Ctx, w) // want `that w had`
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		grow(w)
		return save(w) // want `that w had`
	})
	_ = retry.OnError(retry.DefaultRetry, func(error) bool { return true }, func() (err error) {
		pod, err = Pods.Update(Ctx, pod, Put) // want `that pod had`
		return err
	})
	_ = wait.ExponentialBackoff(retry.DefaultRetry, func() (bool, error) {
		err := C.Update(Ctx, w) // want `that w had`
		if apierrors.IsConflict(err) {
			return false, nil
		}
		return true, err
	})
	for {
		if err := C.Update(Ctx, w); !apierrors.IsConflict(err) { // want `that w had`
			break
		}
	}
}

func readOnceBefore() error {
	w := &Widget{}
	if err := C.Get(Ctx, Key, w); err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		return C.Update(Ctx, w) // want `that w had`
	})
}

func grow(w *Widget)         { w.Spec.Size++ }
func save(w *Widget) error   { return C.Update(Ctx, w) }
func reload(w *Widget) error { return C.Get(Ctx, Key, w) }

func reloadAndSave(w *Widget) error {
	if err := C.Get(Ctx, Key, w); err != nil {
		return err
	}
	return C.Update(Ctx, w)
}

func refreshed(w, fresh *Widget, refresh func(), external func(context.Context, *Widget)) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		_ = reload(w)
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { return reloadAndSave(w) })
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		*w = *fresh
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w.SetResourceVersion(fresh.ResourceVersion)
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		fresh.DeepCopyInto(w)
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		refresh()
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		external(Ctx, w)
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		err := C.Update(Ctx, w)
		w = fresh.DeepCopy()
		return err
	})
	_ = retry.OnError(retry.DefaultRetry, func(err error) bool { return reload(w) == nil && apierrors.IsConflict(err) }, func() error {
		return C.Update(Ctx, w)
	})
}

func noConflictToRetry(w *Widget) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { return C.Patch(Ctx, w, "{}") })
	_ = retry.OnError(retry.DefaultRetry, apierrors.IsForbidden, func() error { return C.Update(Ctx, w) })
	_ = retry.OnError(retry.DefaultRetry, func(err error) bool { return !apierrors.IsConflict(err) }, func() error { return C.Update(Ctx, w) })
	unversioned := &Widget{Spec: WidgetSpec{Size: 1}}
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { return C.Update(Ctx, unversioned) })
}

func refreshedUnderAnotherName(w *Widget) {
	var object client.Object = w
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := C.Get(Ctx, Key, object); err != nil {
			return err
		}
		return C.Update(Ctx, w)
	})

}

func readOnceByAHelper() {
	w := &Widget{}
	_ = reload(w)
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		return C.Update(Ctx, w) // want `that w had`
	})

}

func harmless(w *Widget, stop context.CancelFunc, recorder record.EventRecorder) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		ctx, cancel := context.WithTimeout(Ctx, time.Second)
		defer cancel()
		defer stop()
		return C.Update(ctx, w) // want `that w had`
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		defer func() { Log(err) }()
		Log(json.Marshal(w))
		recorder.Event(w, "Saving")
		describe(Ctx, w)
		return C.Update(Ctx, w) // want `that w had`
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		refresh := refresher(w)
		refresh()
		return C.Update(Ctx, w)
	})
}

func describe(ctx context.Context, w *Widget) { slog.InfoContext(ctx, "saving", "name", w.Name) }

func refresher(w *Widget) func() { return func() { _ = reload(w) } }

func givesUpByAConstant(w *Widget) {
	const done = true
	_ = wait.ExponentialBackoff(retry.DefaultRetry, func() (bool, error) {
		err := C.Update(Ctx, w)
		if apierrors.IsConflict(err) {
			return done, nil
		}
		return done, err
	})
}
