//go:build builtin

package controllerruntime_test

import (
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

// The client speaks protobuf for a Deployment, and the server fills in its defaults.
func TestBuiltInKind(t *testing.T) {
	kube, scheme := testserver.Start(t, testserver.KubeAPIServer()...), runtime.NewScheme()
	must(t, appsv1.AddToScheme(scheme))
	c, err := client.New(kube.Config(), client.Options{Scheme: scheme})
	must(t, err)
	labels := map[string]string{"app": "web"}
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: kube.CreateNamespace(t), Name: "web"}}
	render := func() error {
		d.Spec = appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}},
		}}
		return nil
	}

	var report kretry.Report
	first, errFirst := retryutil.CreateOrUpdate(t.Context(), c, d, render)
	again, errAgain := retryutil.CreateOrUpdate(t.Context(), c, d, render, kretry.WithReport(&report))
	theirs, errTheirs := controllerutil.CreateOrUpdate(t.Context(), c, d, render)
	must(t, errors.Join(errFirst, errAgain, errTheirs))
	if first != controllerutil.OperationResultCreated || again != theirs || report.Changed() {
		t.Errorf("%s, then %s with %+v; controllerutil says %s", first, again, report, theirs)
	}

	_, err = ctrlretry.UpdateScale(t.Context(), ctrlretry.For(c), d, scaleUp)
	must(t, err)
	live, err := ctrlretry.Update(t.Context(), ctrlretry.For(c), client.ObjectKeyFromObject(d), func(*appsv1.Deployment) error { return nil })
	if must(t, err); *live.Spec.Replicas != 2 {
		t.Errorf("stored %d replicas, want 2", *live.Spec.Replicas)
	}
}
