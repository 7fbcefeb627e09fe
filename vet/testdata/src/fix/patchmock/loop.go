package patchmock

import (
	"k8s.io/client-go/util/retry"

	"example"
)

func grow() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `tests can use the mock patchmock.stub`
		w := &example.Widget{}
		if err := example.C.Get(example.Ctx, example.Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return example.C.Update(example.Ctx, w)
	})
}
