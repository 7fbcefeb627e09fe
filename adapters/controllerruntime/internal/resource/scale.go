package resource

import (
	"context"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/retry-gen/retry-gen/kretry"
)

const scaleSubresource = "scale"

var scaleKind = autoscalingv1.SchemeGroupVersion.WithKind("Scale")

// ScaleBinding returns the binding of the resource's scale subresource.
func (r *Resource[T]) ScaleBinding() kretry.SubresourceBinding[T, *autoscalingv1.Scale] {
	return kretry.SubresourceBinding[T, *autoscalingv1.Scale]{
		Parent: r.Binding, Name: scaleSubresource, Get: r.getScale, Update: r.updateScale,
	}
}

func (r *Resource[T]) getScale(ctx context.Context, name string, _ metav1.GetOptions) (*autoscalingv1.Scale, error) {
	return r.sendScale(name, &autoscalingv1.Scale{}, func(parent, scale client.Object) error {
		return r.Client.SubResource(scaleSubresource).Get(ctx, parent, scale)
	})
}

func (r *Resource[T]) updateScale(ctx context.Context, name string, scale *autoscalingv1.Scale, opts metav1.UpdateOptions) (*autoscalingv1.Scale, error) {
	return r.sendScale(name, scale.DeepCopy(), func(parent, scale client.Object) error {
		update := func() error {
			return r.Client.SubResource(scaleSubresource).Update(ctx, parent,
				&client.SubResourceUpdateOptions{UpdateOptions: *updateOptions(opts), SubResourceBody: scale})
		}
		if !isFake(r.Client) {
			return update()
		}
		// The fake stores the whole parent that it is given, under that parent's resourceVersion.
		if err := r.Client.Get(ctx, r.key(name), parent); err != nil {
			return err
		}
		parent.SetResourceVersion(scale.GetResourceVersion())
		err := update()
		scale.SetResourceVersion(parent.GetResourceVersion())
		return err
	})
}

// sendScale gives request the scale in the form that the client needs beside the parent.
func (r *Resource[T]) sendScale(name string, scale *autoscalingv1.Scale, request func(parent, scale client.Object) error) (*autoscalingv1.Scale, error) {
	// The client's scheme may lack the type.
	scale.SetGroupVersionKind(scaleKind)
	parent := r.scaleParent(name)
	if _, ok := parent.(runtime.Unstructured); !ok {
		return scale, request(parent, scale)
	}
	return scale, asUnstructured(scale, func(scale client.Object) error { return request(parent, scale) })
}

// scaleParent is typed if it can be, since the fake serves no unstructured Scale.
func (r *Resource[T]) scaleParent(name string) client.Object {
	typed, _ := r.Client.Scheme().New(r.kind)
	parent, ok := typed.(client.Object)
	if !ok || isMetadataOnly(typed) {
		parent = &unstructured.Unstructured{}
	}
	parent.GetObjectKind().SetGroupVersionKind(r.kind)
	return r.named(parent, name)
}
