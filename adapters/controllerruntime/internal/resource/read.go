package resource

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Get is the client's own read, which may be answered from a cache.
func (r *Resource[T]) Get(ctx context.Context, name string) (T, error) {
	obj := r.newObject()
	return obj, r.Client.Get(ctx, r.key(name), obj)
}

func (r *Resource[T]) getLive(ctx context.Context, name string, _ metav1.GetOptions) (T, error) {
	obj := r.newObject()
	return obj, r.readLive(ctx, name, obj)
}

var errNothingRead = errors.New(`SubResource("").Get returned no object`)

// readLive reads the subresource with no name, unless there is a live reader. Its URL is the
// object's own, and no subresource is cached. controller-runtime does not document this, so
// tests pin it.
//
// If the client refuses, its own Get stands in only where that is known to be live:
// it sent a request, or the client is the fake.
func (r *Resource[T]) readLive(ctx context.Context, name string, obj client.Object) error {
	if r.Live != nil {
		return r.Live.Get(ctx, r.key(name), obj)
	}
	ctx, sent := noticingRequests(ctx)
	err := whole(r.named(obj, name), func(obj client.Object) error { return r.Client.SubResource("").Get(ctx, obj, obj) })
	switch {
	case sent.Load(), err == nil && obj.GetResourceVersion() != "", err != nil && (ctx.Err() != nil || isFailedRequest(err)):
		return err
	case err == nil:
		err = errNothingRead // as from a mock
	}
	if ownErr := r.Client.Get(ctx, r.key(name), obj); sent.Load() || isFake(r.Client) {
		return ownErr
	}
	return fmt.Errorf("could not read past the client's cache: %w", err)
}

func noticingRequests(ctx context.Context) (_ context.Context, sent *atomic.Bool) {
	sent = &atomic.Bool{}
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GetConn: func(string) { sent.Store(true) }}), sent
}

// isFailedRequest tells a request that the client tried to make from one that it refused.
// After the first, its Get must not stand in: that would start a watch of the whole kind.
func isFailedRequest(err error) bool {
	return errors.As(err, new(apierrors.APIStatus)) || errors.As(err, new(*url.Error)) || strings.Contains(err.Error(), "rate limiter")
}

// whole makes a request that the client refuses for metadata alone, by passing an
// unstructured object in its place.
func whole(obj client.Object, request func(client.Object) error) error {
	if !isMetadataOnly(obj) {
		return request(obj)
	}
	return asUnstructured(obj, request)
}

// asUnstructured gives request an unstructured copy of obj, and puts the answer in obj.
func asUnstructured(obj client.Object, request func(client.Object) error) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return err
	}
	answer := &unstructured.Unstructured{Object: content}
	if err := request(answer); err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(answer.Object, obj)
}
