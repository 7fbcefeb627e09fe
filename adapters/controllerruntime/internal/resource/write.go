package resource

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// write gives request a copy of obj. The client decodes each answer into the object
// that it was given, and the engine resends that object and compares it with the answer.
func (r *Resource) write(obj client.Object, request func(client.Object) error) (client.Object, error) {
	answer := obj.DeepCopyObject().(client.Object)
	return answer, r.whole(answer, request)
}

func (r *Resource) create(ctx context.Context, obj client.Object, opts metav1.CreateOptions) (client.Object, error) {
	return r.write(obj, func(obj client.Object) error {
		return r.Client.Create(ctx, obj, &client.CreateOptions{DryRun: opts.DryRun, FieldManager: opts.FieldManager, FieldValidation: opts.FieldValidation})
	})
}

func (r *Resource) update(ctx context.Context, obj client.Object, opts metav1.UpdateOptions) (client.Object, error) {
	return r.write(obj, func(obj client.Object) error { return r.Client.Update(ctx, obj, updateOptions(opts)) })
}

func (r *Resource) updateStatus(ctx context.Context, obj client.Object, opts metav1.UpdateOptions) (client.Object, error) {
	return r.write(obj, func(obj client.Object) error {
		return r.Client.Status().Update(ctx, obj, &client.SubResourceUpdateOptions{UpdateOptions: *updateOptions(opts)})
	})
}

func updateOptions(opts metav1.UpdateOptions) *client.UpdateOptions {
	return &client.UpdateOptions{DryRun: opts.DryRun, FieldManager: opts.FieldManager, FieldValidation: opts.FieldValidation}
}

func (r *Resource) patch(ctx context.Context, name string, patchType types.PatchType, data []byte, opts metav1.PatchOptions, subresources ...string) (client.Object, error) {
	answer := r.named(r.newObject(), name)
	patch := client.RawPatch(patchType, data)
	options := client.PatchOptions{DryRun: opts.DryRun, FieldManager: opts.FieldManager, FieldValidation: opts.FieldValidation}
	if len(subresources) == 0 {
		return answer, r.Client.Patch(ctx, answer, patch, &options)
	}
	return answer, r.Client.Status().Patch(ctx, answer, patch, &client.SubResourcePatchOptions{PatchOptions: options})
}

func (r *Resource) delete(ctx context.Context, name string, opts metav1.DeleteOptions) error {
	return r.Client.Delete(ctx, r.named(r.newObject(), name), &client.DeleteOptions{
		Raw: &opts, GracePeriodSeconds: opts.GracePeriodSeconds, Preconditions: opts.Preconditions, PropagationPolicy: opts.PropagationPolicy, DryRun: opts.DryRun,
	})
}
