package controllerruntime_test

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
	web            = client.ObjectKey{Namespace: "shop", Name: "web"}
	deploymentKind = appsv1.SchemeGroupVersion.WithKind("Deployment")
	mapper         = testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme)
)

// newFake holds the Deployment web, counted once.
func newFake() client.WithWatch {
	return fake.NewClientBuilder().WithRESTMapper(mapper).WithObjects(&appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: web.Namespace, Name: web.Name, UID: "first"},
		Spec:       appsv1.DeploymentSpec{MinReadySeconds: 1},
	}).Build()
}

// count is a change that shows if it is lost or stored twice.
func count(d *appsv1.Deployment) error {
	d.Spec.MinReadySeconds++
	return nil
}

func countInStatus(d *appsv1.Deployment) error {
	d.Status.Replicas++
	return nil
}

func stored(t *testing.T, c client.Reader) *appsv1.Deployment {
	t.Helper()
	d := &appsv1.Deployment{}
	must(t, c.Get(t.Context(), web, d))
	return d
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// afterFirstRead lets a rival act between a call's read and its write.
func afterFirstRead(c client.WithWatch, rival func()) client.WithWatch {
	acted := false
	return interceptor.NewClient(c, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
			err := c.Get(ctx, key, obj, opts...)
			if !acted {
				acted = true
				rival()
			}
			return err
		},
	})
}

type cluster struct {
	client    client.Client
	apiReader client.Reader
}

func (c cluster) GetClient() client.Client    { return c.client }
func (c cluster) GetAPIReader() client.Reader { return c.apiReader }
