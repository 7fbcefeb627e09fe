package droppedresult

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	. "example"
)

func cases(attempt func() error) (stored error) {
	retry.RetryOnConflict(retry.DefaultRetry, attempt)                                                        // want `the loop's error is dropped`
	retry.OnError(retry.DefaultRetry, apierrors.IsConflict, func() error { return C.Update(Ctx, &Widget{}) }) // want `dropped`

	_ = retry.RetryOnConflict(retry.DefaultRetry, attempt)
	retry.RetryOnConflict(retry.DefaultRetry, func() error {
		stored = attempt()
		return stored
	})
	wait.ExponentialBackoff(retry.DefaultRetry, func() (bool, error) { return true, nil })
	return stored
}
