package lostfailure

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	. "example"
)

func overwrittenByRead(w *Widget) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		err := C.Update(Ctx, w)
		if err == nil {
			return nil
		}
		err = C.Get(Ctx, Key, w)
		return err // want `returns only the read's error after the Update on line \d+ failed`
	})
}

func rereadAfterConflict(pod *corev1.Pod) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		_, err := Pods.Update(Ctx, pod, Put)
		if !apierrors.IsConflict(err) {
			return err
		}
		if pod, err = Pods.Get(Ctx, "a", Get); err != nil {
			return err
		}
		return nil // want `returns nil although the Update on line \d+ failed`
	})
}

func onlyLogged() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		if err := C.Status().Update(Ctx, w); err != nil {
			Log(err)
		}
		return nil // want `returns nil`
	})
}

func wrongVariable() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w, err := Widgets.Get(Ctx, "a", Get)
		if err != nil {
			return err
		}
		if _, updateErr := Widgets.Update(Ctx, w, Put); updateErr != nil {
			return err // want `returns nil`
		}
		return nil
	})
}

func shadowedResult() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() (result error) {
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		if err := C.Update(Ctx, w); err != nil {
			Log(err)
		}
		return // want `returns nil`
	})
}

func onlyConflictsReturned(w *Widget) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := save(w); apierrors.IsConflict(err) {
			return err
		}
		return nil // want `the save on line`
	})
}

func save(w *Widget) error { return C.Update(Ctx, w) }

func neverLookedAt(w *Widget) error {
	attempt := func() error {
		C.Update(Ctx, w)
		return nil // want `returns nil`
	}
	return retry.RetryOnConflict(retry.DefaultRetry, attempt)
}

func runsOutOfAttempts() error {
	for range 3 {
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		if err := C.Update(Ctx, w); !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil // want `returns nil`
}

func pollEnds(w *Widget) error {
	return wait.ExponentialBackoff(retry.DefaultRetry, func() (bool, error) {
		if err := C.Update(Ctx, w); apierrors.IsConflict(err) {
			return false, nil
		}
		return true, nil // want `returns nil`
	})
}

func meant(w *Widget, optional bool) (last error) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := C.Update(Ctx, w); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := C.Update(Ctx, w); !apierrors.IsConflict(err) {
			return err
		}
		return nil
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		last = C.Update(Ctx, w)
		return nil
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		_ = C.Update(Ctx, w)
		return nil
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() (result error) {
		var err error
		defer func() { result = err }()
		err = C.Update(Ctx, w)
		return nil
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		err := C.Update(Ctx, w)
		if err != nil && !optional {
			return err
		}
		return nil
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		updateErr := C.Update(Ctx, w)
		if updateErr == nil {
			return nil
		}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		if w.Status.Ready {
			return nil
		}
		return updateErr
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := C.Update(Ctx, w); err != nil {
			panic(err)
		}
		return nil
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		switch err := C.Update(Ctx, w); {
		case errors.Is(err, context.Canceled):
			return nil
		case err != nil:
			return err
		}
		return nil
	})
	return last
}

func manyObjects(widgets []*Widget) error {
	for i := 0; i < len(widgets); i++ {
		if err := C.Update(Ctx, widgets[i]); err != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil
}

func countedObjects(nth func(int) *Widget) error {
	for i := range 3 {
		if err := C.Update(Ctx, nth(i)); err != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil
}

func retriesEachObject(widgets []*Widget) error {
	for _, w := range widgets {
		for attempt := 0; attempt < 3; attempt++ {
			if err := C.Update(Ctx, w); err == nil {
				break
			} else if !apierrors.IsConflict(err) {
				return err
			}
		}
	}
	return nil // want `returns nil`
}

func loopsUntilDone(w *Widget) error {
	for done := false; !done; {
		err := C.Update(Ctx, w)
		if apierrors.IsConflict(err) {
			continue
		} else if err != nil {
			return err
		}
		break
	}
	return nil
}

func handedOn(w *Widget, must func(error)) (all []error) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		switch err := C.Update(Ctx, w); err {
		case nil:
			return nil
		default:
			return err
		}
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		err := C.Update(Ctx, w)
		switch err.(type) {
		case nil:
			return nil
		}
		return err
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		must(C.Update(Ctx, w))
		return nil
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		all = append(all, C.Update(Ctx, w))
		return nil
	})
	return all
}

func harmless(w *Widget) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		defer func() { Log(err) }()
		if err = C.Update(Ctx, w); err != nil {
			text := err.Error()
			Log(text)
		}
		return nil // want `returns nil although`
	})
}

func branchesFirst(w *Widget, verbose bool) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		err := C.Update(Ctx, w)
		if verbose {
			Log(err)
		}
		return nil
	})
}
