// Package untyped_test runs kretry/untyped against a real API server.
package untyped_test

import (
	"context"
	"errors"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/scale"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/untyped"
	"github.com/retry-gen/retry-gen/test/internal/counting"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

var (
	server  *testserver.Server
	widgets = examplev1.SchemeGroupVersion.WithResource("widgets")
)

func TestMain(m *testing.M) { testserver.Main(m, &server) }

func countIn(section string) func(*unstructured.Unstructured) error {
	return func(u *unstructured.Unstructured) error {
		n, _, err := unstructured.NestedInt64(u.Object, section, "replicas")
		return errors.Join(err, unstructured.SetNestedField(u.Object, n+1, section, "replicas"))
	}
}

func TestDynamic(t *testing.T) {
	counting.Test(t, server, func(config *rest.Config) counting.Call {
		client := dynamic.NewForConfigOrDie(config)
		return func(ctx context.Context, namespace, name string, opts ...kretry.CallOption) error {
			_, err := kretry.Update(ctx, untyped.Dynamic(client, widgets, namespace), name, countIn("spec"), opts...)
			return err
		}
	})
}

func TestDynamicStatusPatch(t *testing.T) {
	counting.Test(t, server, func(config *rest.Config) counting.Call {
		client := dynamic.NewForConfigOrDie(config)
		return func(ctx context.Context, namespace, name string, opts ...kretry.CallOption) error {
			_, err := kretry.UpdateStatus(ctx, untyped.Dynamic(client, widgets, namespace), name, countIn("status"), append(opts, kretry.WithPatch())...)
			return err
		}
	})
}

func TestMetadata(t *testing.T) {
	counting.Test(t, server, func(config *rest.Config) counting.Call {
		client := metadata.NewForConfigOrDie(config)
		return func(ctx context.Context, namespace, name string, opts ...kretry.CallOption) error {
			_, err := kretry.Update(ctx, untyped.Metadata(client, widgets, namespace), name, func(m *metav1.PartialObjectMetadata) error {
				metav1.SetMetaDataAnnotation(&m.ObjectMeta, "tally", m.Annotations["tally"]+"|")
				return nil
			}, opts...)
			return err
		}
	})
}

func TestScale(t *testing.T) {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(examplev1.SchemeGroupVersion.WithKind("Widget"), meta.RESTScopeNamespace)
	counting.Test(t, server, func(config *rest.Config) counting.Call {
		kinds := scale.NewDiscoveryScaleKindResolver(discovery.NewDiscoveryClientForConfigOrDie(config))
		client, err := scale.NewForConfig(config, mapper, dynamic.LegacyAPIPathResolverFunc, kinds)
		if err != nil {
			t.Fatal(err)
		}
		return func(ctx context.Context, namespace, name string, opts ...kretry.CallOption) error {
			_, err := kretry.Update(ctx, untyped.Scale(client, widgets.GroupResource(), namespace), name, func(s *autoscalingv1.Scale) error {
				s.Spec.Replicas++
				return nil
			}, opts...)
			return err
		}
	})
}

func TestLifeOfAClusterScopedObject(t *testing.T) {
	classes, name := examplev1.SchemeGroupVersion.WithResource("widgetclasses"), testserver.Namespace()
	client := dynamic.NewForConfigOrDie(server.Config())
	created, err := kretry.CreateOrUpdate(t.Context(), untyped.Dynamic(client, classes, ""), name, func(u *unstructured.Unstructured) error {
		u.SetGroupVersionKind(examplev1.SchemeGroupVersion.WithKind("WidgetClass"))
		u.SetFinalizers([]string{"example.com/hold"})
		return nil
	})
	if err = errors.Join(err, client.Resource(classes).Delete(t.Context(), name, metav1.DeleteOptions{})); err != nil {
		t.Fatal(err)
	}
	release := func() error {
		_, err := kretry.Update(t.Context(), untyped.Metadata(metadata.NewForConfigOrDie(server.Config()), classes, ""), name,
			func(m *metav1.PartialObjectMetadata) error { m.Finalizers = nil; return nil }, kretry.WithUID(created.GetUID()))
		return err
	}
	if first, second := release(), release(); first != nil || !kretry.IsGone(second) {
		t.Errorf("removing the finalizer gave %v, and then %v", first, second)
	}
}
