package controllerruntime

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/retry-gen/retry-gen/kretry/requeue"
)

// Pace puts a reconciler behind a Pacer. Give the controller both results:
//
//	paced, limiter := ctrlretry.Pace(reconciler, pacer)
//	err := ctrl.NewControllerManagedBy(mgr).
//		For(&examplev1.Widget{}).
//		WithOptions(controller.Options{RateLimiter: limiter}).
//		Complete(paced)
//
// A quiet conflict or a refusal becomes a RequeueAfter. A failure stays an
// error, for the controller to log and count. The controller ignores a
// RequeueAfter beside an error, so that delay reaches it through the limiter.
//
// A success keeps its Result. So does a reconcile.TerminalError, which is never
// quiet and leaves no delay. Pace panics if an argument is nil.
func Pace[R comparable](reconciler reconcile.TypedReconciler[R], pacer *requeue.Pacer[R]) (reconcile.TypedReconciler[R], workqueue.TypedRateLimiter[R]) {
	if reconciler == nil || pacer == nil {
		panic("controllerruntime.Pace needs a reconciler, and a Pacer from requeue.New")
	}
	// These are the bounds of controller-runtime's own limiter.
	stock := workqueue.NewTypedItemExponentialFailureRateLimiter[R](5*time.Millisecond, 1000*time.Second)
	paced := func(ctx context.Context, request R) (result reconcile.Result, innerErr error) {
		after, err := pacer.Do(ctx, request, func(ctx context.Context, request R) error {
			result, innerErr = reconciler.Reconcile(ctx, request)
			if errors.Is(innerErr, reconcile.TerminalError(nil)) {
				return nil
			}
			return innerErr
		})
		if after > 0 && err == nil {
			// Other fields, such as Priority in newer versions, keep their values.
			result.Requeue, result.RequeueAfter = false, after //nolint:staticcheck // Newer versions deprecate Requeue.
			return result, nil
		}
		return result, innerErr
	}
	return reconcile.TypedFunc[R](paced), pacedLimiter[R]{stock, pacer}
}

// pacedLimiter leaves to the stock limiter what the Pacer takes for a success:
// the deprecated Result.Requeue. The controller calls Forget after every
// RequeueAfter, so Forget must not reach the Pacer.
type pacedLimiter[R comparable] struct {
	workqueue.TypedRateLimiter[R]
	pacer *requeue.Pacer[R]
}

func (l pacedLimiter[R]) When(request R) time.Duration {
	if remaining := l.pacer.Remaining(request); remaining > 0 {
		return remaining
	}
	return l.TypedRateLimiter.When(request)
}
