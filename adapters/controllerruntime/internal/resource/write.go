package resource

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// create sends a copy of obj, as an update does. The client decodes each answer into the
// object that it was given, and the engine resends that object and compares it with the answer.
func (r *Resource[T]) create(ctx context.Context, obj T, opts metav1.CreateOptions) (T, error) {
	answer := obj.DeepCopyObject().(T)
	return answer, whole(answer, func(obj client.Object) error {
		return r.Client.Create(ctx, obj, &client.CreateOptions{DryRun: opts.DryRun, FieldManager: opts.FieldManager, FieldValidation: opts.FieldValidation})
	})
}

// updater returns the update of the main endpoint, or else of status.
func updater[T client.Object](c client.Client, subresource string) func(context.Context, T, metav1.UpdateOptions) (T, error) {
	return func(ctx context.Context, obj T, opts metav1.UpdateOptions) (T, error) {
		answer := obj.DeepCopyObject().(T)
		if subresource == "" {
			return answer, c.Update(ctx, answer, updateOptions(opts))
		}
		return answer, c.Status().Update(ctx, answer, &client.SubResourceUpdateOptions{UpdateOptions: *updateOptions(opts)})
	}
}

func updateOptions(opts metav1.UpdateOptions) *client.UpdateOptions {
	return &client.UpdateOptions{DryRun: opts.DryRun, FieldManager: opts.FieldManager, FieldValidation: opts.FieldValidation}
}

func (r *Resource[T]) patch(ctx context.Context, name string, patchType types.PatchType, data []byte, opts metav1.PatchOptions, subresources ...string) (T, error) {
	answer := r.named(r.newObject(), name).(T)
	patch := client.RawPatch(patchType, data)
	options := client.PatchOptions{DryRun: opts.DryRun, FieldManager: opts.FieldManager, FieldValidation: opts.FieldValidation}
	if len(subresources) == 0 {
		return answer, r.Client.Patch(ctx, answer, patch, &options)
	}
	return answer, r.Client.Status().Patch(ctx, answer, patch, &client.SubResourcePatchOptions{PatchOptions: options})
}

func (r *Resource[T]) delete(ctx context.Context, name string, opts metav1.DeleteOptions) error {
	return r.Client.Delete(ctx, r.named(r.newObject(), name), &client.DeleteOptions{
		Raw: &opts, GracePeriodSeconds: opts.GracePeriodSeconds, Preconditions: opts.Preconditions, PropagationPolicy: opts.PropagationPolicy, DryRun: opts.DryRun,
	})
}
