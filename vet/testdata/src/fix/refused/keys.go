package refused

import (
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// In each of these, an earlier Get does not show that the object holds the loop's key.

func readIntoACopy(w *Widget, key client.ObjectKey) error {
	if err := C.Get(Ctx, key, w.DeepCopy()); err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `object from elsewhere`
		if err := C.Get(Ctx, key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func keyIsLent(w *Widget, key client.ObjectKey, advance func(*client.ObjectKey)) error {
	if err := C.Get(Ctx, key, w); err != nil {
		return err
	}
	advance(&key)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `object from elsewhere`
		if err := C.Get(Ctx, key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func keyIsRangedOver(w *Widget, key client.ObjectKey, keys []client.ObjectKey) error {
	if err := C.Get(Ctx, key, w); err != nil {
		return err
	}
	for _, key = range keys {
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `object from elsewhere`
		if err := C.Get(Ctx, key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

type cursor struct {
	keys []client.ObjectKey
	i    int
}

func (c *cursor) advance() { c.i++ }
func (*cursor) Fail(error) {}

func keyIsInAList(w *Widget, c *cursor) error {
	if err := C.Get(Ctx, c.keys[c.i], w); err != nil {
		return err
	}
	c.advance()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `object from elsewhere`
		if err := C.Get(Ctx, c.keys[c.i], w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func failureIsOnlyRecorded(w *Widget, key client.ObjectKey, c *cursor) error {
	if err := C.Get(Ctx, key, w); err != nil {
		c.Fail(err)
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `object from elsewhere`
		if err := C.Get(Ctx, key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}
