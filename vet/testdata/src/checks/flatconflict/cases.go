package flatconflict

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"

	. "example"
)

func flattened(w *Widget) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := C.Get(Ctx, Key, w); err != nil {
			return fmt.Errorf("reading: %v", err)
		}
		if err := C.Update(Ctx, w); err != nil {
			return fmt.Errorf("100%% of %q: %v", w.Name, err) // want `keeps only the text of the write's error`
		}
		return nil
	})
	_ = retry.OnError(retry.DefaultRetry, apierrors.IsConflict, func() error {
		_, err := Widgets.Update(Ctx, w, Put)
		if err != nil {
			err = fmt.Errorf("saving: %s", err.Error()) // want `only the text`
		}
		return err
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { return save(w) })
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { return save(w) })
}

func save(w *Widget) error {
	if err := C.Update(Ctx, w); err != nil {
		return errors.New("saving: " + err.Error()) // want `only the text`
	}
	return nil
}

func intact(w *Widget) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := C.Update(Ctx, w); err != nil {
			Log(fmt.Errorf("saving: %v", err))
			return fmt.Errorf("saving %s: %w", w.Name, err)
		}
		return nil
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		err := C.Update(Ctx, w)
		if err == nil || apierrors.IsConflict(err) {
			return err
		}
		return fmt.Errorf("saving: %v", err)
	})
	_ = retry.OnError(retry.DefaultRetry, func(error) bool { return true }, func() error {
		if err := C.Update(Ctx, w); err != nil {
			return fmt.Errorf("saving: %v", err)
		}
		return nil
	})
}

func formats(w *Widget, errSave error) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := C.Update(Ctx, w); err != nil {
			return fmt.Errorf("%.*s: %w", 8, w.Name, err)
		}
		return nil
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := C.Update(Ctx, w); err != nil {
			return fmt.Errorf("%w: %s", errSave, fmt.Sprint(err)) // want `only the text`
		}
		return nil
	})

}
