package samples

import "k8s.io/client-go/util/retry"

func silenced(attempt func() error) {
	retry.RetryOnConflict(retry.DefaultRetry, attempt) //nolint:retryvet // It is only a hint.
	retry.RetryOnConflict(retry.DefaultRetry, attempt) //nolint:errcheck, retryvet
	retry.RetryOnConflict(retry.DefaultRetry, attempt) //nolint
	retry.RetryOnConflict(retry.DefaultRetry, attempt) //nolint:errcheck // reported by droppedresult
}
