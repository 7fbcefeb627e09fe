package resource

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// jsonClient is the Resource's kretry.JSONClient. It uses unstructured objects, so that
// its requests pass through any wrappers.
type jsonClient struct{ *Resource }

func (c jsonClient) GetJSON(ctx context.Context, name string) ([]byte, error) {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(c.kind)
	if err := c.readLive(ctx, name, obj); err != nil {
		return nil, err
	}
	return json.Marshal(obj)
}

func (c jsonClient) ListJSON(ctx context.Context, name string) ([]byte, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(c.kind.GroupVersion().WithKind(c.kind.Kind + "List"))
	var reader client.Reader = c.Client
	if c.Live != nil {
		reader = c.Live
	}
	ctx, sent := noticingRequests(ctx)
	err := reader.List(ctx, list, client.InNamespace(c.namespace), client.MatchingFields{"metadata.name": name})
	switch {
	case !sent.Load() && ctx.Err() == nil && (err == nil || !isFailedRequest(err)):
		return nil, apierrors.NewBadRequest("the role lacks get, and the client lists from its cache; add the get verb to the role")
	case err != nil:
		return nil, err
	}
	return json.Marshal(list)
}

func (c jsonClient) UpdateJSON(ctx context.Context, _, subresource string, body []byte, opts metav1.UpdateOptions) ([]byte, error) {
	obj := &unstructured.Unstructured{}
	if err := json.Unmarshal(body, obj); err != nil {
		return nil, err
	}
	update := c.update
	if subresource != "" {
		update = c.updateStatus
	}
	answer, err := update(ctx, obj, opts)
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}
