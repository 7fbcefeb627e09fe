package refused

import (
	. "k8s.io/client-go/util/retry"
)

func lastUseOfAnImport() error {
	return RetryOnConflict(DefaultRetry, func() error { // want `has a dot import`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}
