// Package samples has code that retry-vet reports, for the tests to run on a real
// server. The directory testdata holds the rest of the package, which is only checked.
package samples

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

// PatchFinalizer drops the finalizers that w has not seen.
func PatchFinalizer(ctx context.Context, c client.Client, w *examplev1.Widget, finalizer string) error {
	patch := client.MergeFrom(w.DeepCopy())
	controllerutil.AddFinalizer(w, finalizer)
	return c.Patch(ctx, w, patch) // reported by unlockedpatch
}

// SaveFinalizer is what the fix makes of [PatchFinalizer].
func SaveFinalizer(ctx context.Context, c client.Client, w *examplev1.Widget, finalizer string) error {
	before := w.DeepCopy()
	controllerutil.AddFinalizer(w, finalizer)
	return retryutil.Save(ctx, c, before, w)
}

// EditEarly stores the replicas, but not the class.
func EditEarly(ctx context.Context, c client.Client, w *examplev1.Widget) error {
	w.Spec.ClassName = "early" // reported by earlyedit
	return retryutil.Update(ctx, c, w, func() error {
		w.Spec.Replicas++
		return nil
	})
}

// CountFromHeld undoes the increments that held has not seen.
func CountFromHeld(ctx context.Context, widgets exampleclient.WidgetInterface, held *examplev1.Widget) (*examplev1.Widget, error) {
	return widgets.UpdateWithRetry(ctx, held.Name, func(w *examplev1.Widget) error {
		w.Spec.Replicas = held.Spec.Replicas + 1 // reported by stalevalue
		return nil
	}, kretry.From(held))
}
