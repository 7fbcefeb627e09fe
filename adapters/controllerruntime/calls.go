package controllerruntime

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/retry-gen/retry-gen/kretry"
)

// Update applies mutate to the object that key names and stores the result,
// starting again after a conflict. It never creates the object. The kind is that
// of mutate's parameter; for an unstructured one, see [Client.Unstructured].
//
// Pass kretry.From(obj) with the object that a reconciler got from the cache, to
// save the read and to pin its UID.
func Update[T client.Object](ctx context.Context, c *Client, key client.ObjectKey, mutate func(T) error, opts ...kretry.CallOption) (T, error) {
	return call(ctx, c, kretry.Binding[T].UpdateWithRetry, key, mutate, opts)
}

// UpdateStatus is like [Update], but writes to the status subresource.
func UpdateStatus[T client.Object](ctx context.Context, c *Client, key client.ObjectKey, mutate func(T) error, opts ...kretry.CallOption) (T, error) {
	return call(ctx, c, kretry.Binding[T].UpdateStatusWithRetry, key, mutate, opts)
}

// CreateOrUpdate is like [Update], but if the object is missing, mutate gets one
// with only a name and a namespace (and a kind, if it is unstructured), which is
// then created. kretry.WithReport tells which happened.
func CreateOrUpdate[T client.Object](ctx context.Context, c *Client, key client.ObjectKey, mutate func(T) error, opts ...kretry.CallOption) (T, error) {
	return call(ctx, c, kretry.Binding[T].CreateOrUpdateWithRetry, key, mutate, opts)
}

type method[T client.Object] func(kretry.Binding[T], context.Context, string, func(T) error, ...kretry.CallOption) (T, error)

func call[T client.Object](ctx context.Context, c *Client, run method[T], key client.ObjectKey, mutate func(T) error, opts []kretry.CallOption) (T, error) {
	r, err := resolve[T](c, key.Namespace)
	if err != nil {
		var none T
		return none, fmt.Errorf("%v %q: %w: %w", reflect.TypeFor[T](), klog.KRef(key.Namespace, key.Name), kretry.ErrInvalidOption, err)
	}
	return run(r.binding(), ctx, key.Name, r.guarded(mutate), opts...)
}
