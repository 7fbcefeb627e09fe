package widgets

import (
	"testing"

	"k8s.io/client-go/rest"

	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/informers/externalversions"
	examplelisters "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/listers/example/v1"
)

// Lister runs an informer for the rest of the test, and returns its lister once
// it has synced.
func Lister(t testing.TB, config *rest.Config, namespace string, opts ...externalversions.SharedInformerOption) examplelisters.WidgetLister {
	t.Helper()
	factory := externalversions.NewSharedInformerFactoryWithOptions(Clientset(t, config), 0, append(opts, externalversions.WithNamespace(namespace))...)
	lister := factory.Example().V1().Widgets().Lister()
	factory.Start(t.Context().Done())
	t.Cleanup(factory.Shutdown)
	factory.WaitForCacheSync(t.Context().Done())
	return lister
}
