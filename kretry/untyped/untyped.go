// Package untyped adapts client-go's dynamic, metadata and scale clients to
// [kretry.Update] and its siblings. It is a package of its own so that a program
// which imports only kretry does not link those clients.
//
// An adapter costs nothing to make. Calls through adapters of one client take turns,
// and a Coalescer merges them. The namespace is empty for a cluster-scoped resource.
package untyped

import (
	"cmp"
	"context"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/scale"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/internal/describe"
)

// DynamicClient is a client for [kretry.Update] and all its siblings.
type DynamicClient interface {
	kretry.CreateUpdater[*unstructured.Unstructured]
	kretry.StatusUpdater[*unstructured.Unstructured]
	kretry.Deleter[*unstructured.Unstructured]
}

// Dynamic returns a client of one resource. A resource's name does not tell its
// kind, so an object to be created must get its apiVersion and kind from
// [kretry.CreateFrom] or from mutate.
func Dynamic(client dynamic.Interface, resource schema.GroupVersionResource, namespace string) DynamicClient {
	inner := client.Resource(resource).Namespace(namespace)
	return dynamicClient{describe.Client{Kind: nameOf(resource), Namespace: namespace, Identity: client, Inner: inner}, inner}
}

// Metadata returns a client that changes the labels, annotations, finalizers and
// owners of any resource, without reading or sending the rest of an object. It always
// patches, as with [kretry.WithPatch], so it needs the patch verb.
func Metadata(client metadata.Interface, resource schema.GroupVersionResource, namespace string) kretry.Updater[*metav1.PartialObjectMetadata] {
	inner := client.Resource(resource).Namespace(namespace)
	return metadataClient{describe.Client{Kind: nameOf(resource), Namespace: namespace, Identity: client, Inner: inner, AlwaysPatch: true}, inner}
}

// Scale returns a client of one resource's scale subresource.
func Scale(client scale.ScalesGetter, resource schema.GroupResource, namespace string) kretry.Updater[*autoscalingv1.Scale] {
	inner := client.Scales(namespace)
	return scaleClient{describe.Client{Kind: resource.String(), Namespace: namespace, Subresource: "scale", Identity: client, Inner: inner}, inner, resource}
}

// nameOf spells a resource as generated code spells a kind: "apps/v1.deployments".
func nameOf(resource schema.GroupVersionResource) string {
	return cmp.Or(resource.Group, "core") + "/" + resource.Version + "." + resource.Resource
}

// The embedded clients supply Patch. Their other methods take subresources too,
// which kretry's interfaces do not.

type dynamicClient struct {
	describe.Client
	dynamic.ResourceInterface
}

func (c dynamicClient) Get(ctx context.Context, name string, opts metav1.GetOptions) (*unstructured.Unstructured, error) {
	return c.ResourceInterface.Get(ctx, name, opts)
}

func (c dynamicClient) Update(ctx context.Context, obj *unstructured.Unstructured, opts metav1.UpdateOptions) (*unstructured.Unstructured, error) {
	return c.ResourceInterface.Update(ctx, obj, opts)
}

func (c dynamicClient) Create(ctx context.Context, obj *unstructured.Unstructured, opts metav1.CreateOptions) (*unstructured.Unstructured, error) {
	// A fake would store it, and hide what a server refuses.
	if obj.GetAPIVersion() == "" || obj.GetKind() == "" {
		return nil, apierrors.NewBadRequest("the object to create has no apiVersion or no kind; set both in mutate, or pass kretry.CreateFrom")
	}
	return c.ResourceInterface.Create(ctx, obj, opts)
}

func (c dynamicClient) Delete(ctx context.Context, name string, opts metav1.DeleteOptions) error {
	return c.ResourceInterface.Delete(ctx, name, opts)
}

type metadataClient struct {
	describe.Client
	metadata.ResourceInterface
}

func (c metadataClient) Get(ctx context.Context, name string, opts metav1.GetOptions) (*metav1.PartialObjectMetadata, error) {
	return c.ResourceInterface.Get(ctx, name, opts)
}

// Update is there for kretry.Updater. The engine patches instead.
func (c metadataClient) Update(context.Context, *metav1.PartialObjectMetadata, metav1.UpdateOptions) (*metav1.PartialObjectMetadata, error) {
	return nil, apierrors.NewMethodNotSupported(schema.GroupResource{Resource: c.Kind}, "an update of metadata alone")
}

type scaleClient struct {
	describe.Client
	scales   scale.ScaleInterface
	resource schema.GroupResource
}

func (c scaleClient) Get(ctx context.Context, name string, opts metav1.GetOptions) (*autoscalingv1.Scale, error) {
	scale, err := c.scales.Get(ctx, c.resource, name, opts)
	if !apierrors.IsNotFound(err) {
		return scale, err
	}
	// A resource without the subresource answers as for a missing object. Before an update, the
	// client looks for the subresource in discovery, and that failure has no status.
	probe := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "1"}}
	if _, unserved := c.scales.Update(ctx, c.resource, probe, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}}); unserved != nil && apierrors.ReasonForError(unserved) == metav1.StatusReasonUnknown {
		return nil, unserved
	}
	return nil, err
}

func (c scaleClient) Update(ctx context.Context, obj *autoscalingv1.Scale, opts metav1.UpdateOptions) (*autoscalingv1.Scale, error) {
	return c.scales.Update(ctx, c.resource, obj, opts)
}
