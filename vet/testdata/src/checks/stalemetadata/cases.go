package stalemetadata

import (
	"k8s.io/client-go/util/retry"

	. "example"
)

func cases(desired *Widget) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.ObjectMeta = desired.ObjectMeta // want `replaces the fresh resourceVersion with that of desired`
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		desired.DeepCopyInto(w) // want `that of desired`
		return C.Update(Ctx, w)
	})

	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		version := w.ResourceVersion
		w.ObjectMeta = desired.ObjectMeta
		w.SetResourceVersion(version)
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		desired.ResourceVersion = w.ResourceVersion
		*w = *desired
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		desired.ObjectMeta = w.ObjectMeta
		return C.Update(Ctx, desired)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Labels, w.Status = desired.Labels, desired.Status
		return C.Update(Ctx, w)
	})
}

func neverSent(desired *Widget) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &Widget{}
		w.ObjectMeta = desired.ObjectMeta
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			*w = *desired
			return Check(w)
		}
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &Widget{}
		err := C.Get(Ctx, Key, w)
		if err != nil {
			*w = *desired
			err = Check(w)
		} else {
			err = C.Update(Ctx, w)
		}
		return err
	})

}

func sometimesSent(desired *Widget) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		if w.Status.Ready {
			w.ObjectMeta = desired.ObjectMeta // want `that of desired`
		}
		return C.Update(Ctx, w)
	})

}
