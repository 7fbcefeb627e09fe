package resource

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// GetJSON implements kretry.JSONClient. Like the other two methods, it uses an unstructured
// object, so that its request passes through any wrappers.
func (r *Resource[T]) GetJSON(ctx context.Context, name string) ([]byte, error) {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(r.kind)
	if err := r.readLive(ctx, name, obj); err != nil {
		return nil, err
	}
	return json.Marshal(obj)
}

// ListJSON implements kretry.JSONClient.
func (r *Resource[T]) ListJSON(ctx context.Context, name string) ([]byte, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(r.kind.GroupVersion().WithKind(r.kind.Kind + "List"))
	var reader client.Reader = r.Client
	if r.Live != nil {
		reader = r.Live
	}
	ctx, sent := noticingRequests(ctx)
	err := reader.List(ctx, list, client.InNamespace(r.Binding.Namespace), client.MatchingFields{"metadata.name": name})
	switch {
	case !sent.Load() && ctx.Err() == nil && (err == nil || !isFailedRequest(err)):
		return nil, apierrors.NewBadRequest("the role lacks get, and the client lists from its cache; add the get verb to the role")
	case err != nil:
		return nil, err
	}
	return json.Marshal(list)
}

// UpdateJSON implements kretry.JSONClient.
func (r *Resource[T]) UpdateJSON(ctx context.Context, _, subresource string, body []byte, opts metav1.UpdateOptions) ([]byte, error) {
	obj := &unstructured.Unstructured{}
	if err := json.Unmarshal(body, obj); err != nil {
		return nil, err
	}
	answer, err := updater[*unstructured.Unstructured](r.Client, subresource)(ctx, obj, opts)
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}
