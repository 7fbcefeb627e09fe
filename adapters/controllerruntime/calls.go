package controllerruntime

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/internal/resource"
	"github.com/retry-gen/retry-gen/kretry"
)

// Update applies mutate to the object that key names and stores the result,
// starting again after a conflict. It never creates the object. The kind is that
// of mutate's parameter; for an unstructured one, see [Client.Unstructured].
//
// Pass kretry.From(obj) with the object that a reconciler got from the cache, to
// save the read and to pin its UID.
func Update[T client.Object](ctx context.Context, c *Client, key client.ObjectKey, mutate func(T) error, opts ...kretry.CallOption) (T, error) {
	return bind[T](ctx, c, key).UpdateWithRetry(ctx, key.Name, mutate, opts...)
}

// UpdateStatus is like [Update], but writes to the status subresource.
func UpdateStatus[T client.Object](ctx context.Context, c *Client, key client.ObjectKey, mutate func(T) error, opts ...kretry.CallOption) (T, error) {
	return bind[T](ctx, c, key).UpdateStatusWithRetry(ctx, key.Name, mutate, opts...)
}

// CreateOrUpdate is like [Update], but if the object is missing, mutate gets one
// with only a name and a namespace (and a kind, if it is unstructured), which is
// then created. kretry.WithReport tells which happened.
func CreateOrUpdate[T client.Object](ctx context.Context, c *Client, key client.ObjectKey, mutate func(T) error, opts ...kretry.CallOption) (T, error) {
	return bind[T](ctx, c, key).CreateOrUpdateWithRetry(ctx, key.Name, mutate, opts...)
}

// UpdateScale is like [Update] for the scale subresource of parent, which gives the
// kind and the name, and pins the UID if it has one. It may be typed, unstructured or
// metadata-only, and is not modified.
func UpdateScale(ctx context.Context, c *Client, parent client.Object, mutate func(*autoscalingv1.Scale) error, opts ...kretry.CallOption) (*autoscalingv1.Scale, error) {
	var key client.ObjectKey
	if !resource.IsNil(parent) {
		key = client.ObjectKeyFromObject(parent)
		opts = append([]kretry.CallOption{kretry.WithUID(parent.GetUID())}, opts...)
	}
	return resource.New(ctx, c.orZero().connection, parent, key.Namespace).ScaleBinding().UpdateWithRetry(ctx, key.Name, mutate, opts...)
}

// bind finds the kind from the type of mutate's parameter.
func bind[T client.Object](ctx context.Context, c *Client, key client.ObjectKey) kretry.Binding[T] {
	c, objectType := c.orZero(), reflect.TypeFor[T]()
	refuse := func(why string) kretry.Binding[T] {
		return kretry.Binding[T]{Kind: objectType.String(), Namespace: key.Namespace, Defaults: c.connection.Defaults, Invalid: errors.New(why)}
	}
	if objectType.Kind() != reflect.Pointer {
		return refuse("mutate's parameter does not tell the kind; make it a pointer to an API type, or use retryutil")
	}
	sample := reflect.New(objectType.Elem()).Interface()
	switch sample := sample.(type) {
	case *metav1.PartialObjectMetadata:
		return refuse("metadata alone does not tell the kind; use the kind's own type, or retryutil")
	case runtime.Unstructured:
		if c.unstructuredKind.Kind == "" || c.unstructuredKind.Version == "" {
			return refuse("the kind or the version is not known; pass the Client from Unstructured(kind)")
		}
		sample.GetObjectKind().SetGroupVersionKind(c.unstructuredKind)
	}
	return resource.New(ctx, c.connection, sample.(T), key.Namespace).Binding
}

// orZero lets a nil Client fail as one without a client does.
func (c *Client) orZero() *Client { return cmp.Or(c, &Client{}) }
