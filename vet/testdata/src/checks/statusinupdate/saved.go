package statusinupdate

import (
	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	. "example"
)

// Only the call of SaveStatus shows that a gizmo has the subresource.
type gizmo struct {
	metav1.ObjectMeta
	Status WidgetStatus
}

func saved(before, g *gizmo) error {
	_ = retryutil.SaveStatus(Ctx, C, before, g)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := C.Get(Ctx, Key, g); err != nil {
			return err
		}
		g.Status.Ready = true
		return C.Update(Ctx, g) // want `only the status changes`
	})
}
