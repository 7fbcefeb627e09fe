package samples

import (
	"context"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	v1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	typed "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/untyped"
)

// everyEntryPoint gives each a mutate that edits the wrong object.
func everyEntryPoint(ctx context.Context, widgets typed.WidgetInterface, writer *typed.WidgetWriter, c client.Client, d dynamic.Interface,
	w, other *v1.Widget, scale *autoscalingv1.Scale, u *unstructured.Unstructured,
) {
	widgets.UpdateWithRetry(ctx, "w", func(*v1.Widget) error { other.Spec.Replicas++; return nil })                // reported by lostedit
	widgets.UpdateStatusWithRetry(ctx, "w", func(*v1.Widget) error { other.Status.Replicas++; return nil })        // reported by lostedit
	widgets.CreateOrUpdateWithRetry(ctx, "w", func(*v1.Widget) error { other.Spec.Replicas++; return nil })        // reported by lostedit
	widgets.UpdateScaleWithRetry(ctx, "w", func(*autoscalingv1.Scale) error { scale.Spec.Replicas++; return nil }) // reported by lostedit

	writer.Update(ctx, w, func(*v1.Widget) error { w.Spec.Replicas++; return nil })               // reported by lostedit
	writer.UpdateStatus(ctx, w, func(*v1.WidgetStatus) error { w.Status.Replicas++; return nil }) // reported by lostedit
	writer.CreateOrUpdate(ctx, w, func(*v1.Widget) error { w.Spec.Replicas++; return nil })       // reported by lostedit
	if _, err := writer.SetStatus(ctx, w, &other.Status); err == kretry.ErrExhausted {            // reported by errorcompare
		return
	}

	kretry.Update(ctx, widgets, "w", func(*v1.Widget) error { other.Spec.Replicas++; return nil })                     // reported by lostedit
	kretry.UpdateStatus[*v1.Widget](ctx, widgets, "w", func(*v1.Widget) error { other.Status.Replicas++; return nil }) // reported by lostedit
	kretry.CreateOrUpdate(ctx, widgets, "w", func(*v1.Widget) error { other.Spec.Replicas++; return nil })             // reported by lostedit
	resource := untyped.Dynamic(d, v1.SchemeGroupVersion.WithResource("widgets"), "default")
	kretry.Update(ctx, resource, "w", func(*unstructured.Unstructured) error { u.SetLabels(nil); return nil }) // reported by lostedit

	live, key := ctrlretry.For(c), client.ObjectKeyFromObject(w)
	ctrlretry.Update(ctx, live, key, func(*v1.Widget) error { other.Spec.Replicas++; return nil })              // reported by lostedit
	ctrlretry.UpdateStatus(ctx, live, key, func(*v1.Widget) error { other.Status.Replicas++; return nil })      // reported by lostedit
	ctrlretry.CreateOrUpdate(ctx, live, key, func(*v1.Widget) error { other.Spec.Replicas++; return nil })      // reported by lostedit
	ctrlretry.UpdateScale(ctx, live, w, func(*autoscalingv1.Scale) error { scale.Spec.Replicas++; return nil }) // reported by lostedit

	retryutil.Update(ctx, c, w, func() error { other.Spec.Replicas++; return nil })         // reported by lostedit
	retryutil.UpdateStatus(ctx, c, w, func() error { other.Status.Replicas++; return nil }) // reported by lostedit
	retryutil.CreateOrUpdate(ctx, c, w, func() error { other.Spec.Replicas++; return nil }) // reported by lostedit
}
