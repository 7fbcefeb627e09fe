package refused

import (
	. "k8s.io/client-go/util/retry"

	. "example"
)

func lastUseOfAnImport() error {
	return RetryOnConflict(DefaultRetry, func() error { // want `dot import of "k8s.io/client-go/util/retry" unused`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}
