//go:build builtin

package builtin_test

import (
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// A PUT stores a nil value as an empty one. In JSON it is null, which a merge
// patch takes for a deletion.
func TestAPatchOfANilSecretValueKeepsTheKey(t *testing.T) {
	for _, key := range []string{"old", "new"} {
		t.Run(key, func(t *testing.T) {
			admin, namespace := setUp(t)
			ctx, secrets := t.Context(), admin.CoreV1().Secrets(namespace)
			_, err := secrets.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: map[string]string{"old": "x"}}, metav1.CreateOptions{})
			must(t, err)
			stored, err := secrets.UpdateWithRetry(ctx, name, func(s *corev1.Secret) error { s.Data[key] = nil; return nil })
			must(t, err)
			if value, ok := stored.Data[key]; !ok || len(value) != 0 {
				t.Errorf("stored %q", stored.Data)
			}
		})
	}
}

// Built-in kinds are stored as protobuf, which cannot tell an empty list from none.
func TestAnEmptyListSettles(t *testing.T) {
	_, namespace := setUp(t)
	cs, requests := countingClient()
	for _, opts := range [][]kretry.CallOption{nil, nil, {kretry.WithPut()}, {kretry.WithCoalescer(kretry.NewCoalescer())}} {
		_, err := kretry.CreateOrUpdate(t.Context(), cs.RbacV1().Roles(namespace), name, func(r *rbacv1.Role) error {
			r.Rules = []rbacv1.PolicyRule{}
			return nil
		}, opts...)
		if must(t, err); requests.Writes.Load() != 1 {
			t.Fatalf("%d writes, want only the create", requests.Writes.Load())
		}
	}
}

func TestADeploymentAssignedWithoutItsDefaultsIsNotChanged(t *testing.T) {
	cs, namespace := setUp(t)
	createDeployment(t, cs, namespace)
	for how, opts := range map[string][]kretry.CallOption{
		"update": nil, "put": {kretry.WithPut()}, "coalesced": {kretry.WithCoalescer(kretry.NewCoalescer())},
		"dry-run": {kretry.WithUpdateOptions(metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})},
	} {
		for _, newImage := range []bool{false, true} {
			var report kretry.Report
			_, err := cs.AppsV1().Deployments(namespace).UpdateWithRetry(t.Context(), name, func(d *appsv1.Deployment) error {
				image := d.Spec.Template.Spec.Containers[0].Image
				if newImage {
					image = how
				}
				d.Spec.Template.Spec = podSpec()
				d.Spec.Template.Spec.Containers[0].Image = image
				return nil
			}, append(opts, kretry.WithReport(&report))...)
			if must(t, err); !report.Written || report.Changed() != newImage {
				t.Errorf("%s, with a new image %t: Written is %t and Changed %t", how, newImage, report.Written, report.Changed())
			}
		}
	}
}

// A Service has no generation, so its spec must be compared instead.
func TestWithGenerationGuardsAHeldService(t *testing.T) {
	cs, namespace := setUp(t)
	ctx, services := t.Context(), cs.CoreV1().Services(namespace)
	held, err := kretry.CreateOrUpdate(ctx, services, name, func(s *corev1.Service) error {
		s.Spec.Type, s.Spec.Ports = corev1.ServiceTypeLoadBalancer, []corev1.ServicePort{{Port: 80}}
		return nil
	})
	must(t, err)
	for i, tc := range []struct {
		rival  func(*corev1.Service)
		reason kretry.Reason
	}{
		{func(s *corev1.Service) { s.Labels = map[string]string{"a": "b"} }, kretry.ReasonNone},
		{func(s *corev1.Service) { s.Labels = nil }, kretry.ReasonNone}, // The status differs from the held one too.
		{func(s *corev1.Service) { s.Spec.Ports[0].Port = 81 }, kretry.ReasonGenerationChanged},
	} {
		_, err = kretry.Update(ctx, services, name, func(s *corev1.Service) error { tc.rival(s); return nil })
		must(t, err)
		_, err = kretry.UpdateStatus(ctx, services, name, func(s *corev1.Service) error {
			s.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: fmt.Sprint("host-", i)}}
			return nil
		}, kretry.From(held), kretry.WithGeneration(held.Generation))
		wantReason(t, err, tc.reason)
	}
}

func TestIfUnchangedGuardsAConfigMapsData(t *testing.T) {
	cs, namespace := setUp(t)
	ctx, maps := t.Context(), cs.CoreV1().ConfigMaps(namespace)
	base := createConfigMap(t, cs, namespace)
	_, err := maps.UpdateWithRetry(ctx, name, func(c *corev1.ConfigMap) error { c.Labels = map[string]string{"a": "b"}; return nil })
	must(t, err)
	_, err = maps.UpdateWithRetry(ctx, name, add("a"), kretry.IfUnchanged(base))
	must(t, err)
	if _, err = maps.UpdateWithRetry(ctx, name, add("b"), kretry.IfUnchanged(base)); !apierrors.IsConflict(err) {
		t.Errorf("want a conflict: %v", err)
	}
	wantTokens(t, cs, namespace, "a")
}

func TestAnObjectThatIsTooLargeIsSentOnce(t *testing.T) {
	_, namespace := setUp(t)
	widgets.Create(t, widgets.Clientset(t, server.Config()).ExampleV1().Widgets(namespace), name)
	for _, size := range widgets.TooLarge {
		for _, target := range []string{name, "new"} {
			config, requests := server.Config(), &testserver.Counter{}
			config.Wrap(requests.Wrap)
			_, err := widgets.Clientset(t, config).ExampleV1().Widgets(namespace).CreateOrUpdateWithRetry(t.Context(), target, widgets.Grow(size))
			wantReason(t, err, kretry.ReasonRejected)
			if writes := requests.Writes.Load(); writes != 1 || !errors.As(err, new(*apierrors.StatusError)) {
				t.Errorf("%d bytes took %d writes, and gave: %v", size, writes, err)
			}
		}
	}
}

func TestAnEmptyNamespaceIsNotGone(t *testing.T) {
	cs, namespace := setUp(t)
	createDeployment(t, cs, namespace)
	createConfigMap(t, cs, namespace)
	_, errCore := cs.CoreV1().ConfigMaps("").UpdateWithRetry(t.Context(), name, add("a"))
	_, errGroup := cs.AppsV1().Deployments("").UpdateScaleWithRetry(t.Context(), name, scaleUp)
	for _, err := range []error{errCore, errGroup} {
		if err == nil || kretry.IsGone(err) {
			t.Errorf("got: %v", err)
		}
	}
}
