package retryutil_test

import (
	"context"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

var (
	deploymentKind = appsv1.SchemeGroupVersion.WithKind("Deployment")
	mapper         = testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme)
)

func named(name string) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
}

// newFake holds the Deployment web.
func newFake() client.WithWatch {
	web := named("web")
	web.UID, web.Spec.MinReadySeconds = "first", 1
	return fake.NewClientBuilder().WithRESTMapper(mapper).WithObjects(web).Build()
}

func read(t *testing.T, c client.Reader, name string) *appsv1.Deployment {
	t.Helper()
	d := named(name)
	must(t, c.Get(t.Context(), client.ObjectKeyFromObject(d), d))
	return d
}

// counting returns a mutate whose change shows if it is lost or stored twice.
func counting(d *appsv1.Deployment) func() error {
	return func() error {
		d.Spec.MinReadySeconds++
		return nil
	}
}

// withRival has another writer count once, right after the first read.
func withRival(t *testing.T, server client.WithWatch) client.Client {
	acted := false
	return interceptor.NewClient(server, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
			err := c.Get(ctx, key, obj)
			if !acted {
				acted = true
				rival := read(t, c, "web")
				rival.Spec.MinReadySeconds++
				must(t, c.Update(ctx, rival))
			}
			return err
		},
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
