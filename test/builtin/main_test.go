//go:build builtin

// Package builtin_test calls the wrapper for client-go on a real kube-apiserver.
package builtin_test

import (
	"context"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/wrapped/kube"
)

const name = "subject"

var server *testserver.Server

func TestMain(m *testing.M) { testserver.Main(m, &server, testserver.KubeAPIServer()...) }

func setUp(t *testing.T) (cs *kube.Clientset, namespace string) {
	t.Parallel()
	return kube.New(kubernetes.NewForConfigOrDie(server.Config())), server.CreateNamespace(t)
}

// countingClient returns an administrator's client, and the count of its requests.
func countingClient() (*kube.Clientset, *testserver.Counter) {
	config, requests := server.Config(), &testserver.Counter{}
	config.Wrap(requests.Wrap)
	return kube.New(kubernetes.NewForConfigOrDie(config)), requests
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantReason(t *testing.T, err error, want kretry.Reason) {
	t.Helper()
	if got := kretry.ReasonFor(err); got != want {
		t.Errorf("reason %q, want %q; error: %v", got, want, err)
	}
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	must(t, wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return holds(), nil }))
}

// interrupted has action happen between a call's first read and write.
func interrupted[T any](action func(), mutate func(T) error) func(T) error {
	once := sync.OnceFunc(action)
	return func(obj T) error {
		once()
		return mutate(obj)
	}
}

func add(token string) func(*corev1.ConfigMap) error {
	return func(c *corev1.ConfigMap) error {
		c.Data = map[string]string{"tokens": c.Data["tokens"] + token}
		return nil
	}
}

func podSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{
		Name: "main", Image: "main", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("1")}},
	}}}
}

func createDeployment(t *testing.T, cs *kube.Clientset, namespace string) {
	_, err := cs.AppsV1().Deployments(namespace).CreateOrUpdateWithRetry(t.Context(), name, func(d *appsv1.Deployment) error {
		labels := map[string]string{"app": name}
		d.Spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
		d.Spec.Template = corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec()}
		return nil
	})
	must(t, err)
}

func scaleUp(s *autoscalingv1.Scale) error {
	s.Spec.Replicas++
	return nil
}

func wantTokens(t *testing.T, cs *kube.Clientset, namespace, want string) {
	t.Helper()
	stored, err := cs.CoreV1().ConfigMaps(namespace).Get(t.Context(), name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		must(t, err)
	}
	if got := stored.Data["tokens"]; got != want {
		t.Errorf("stored tokens %q, want %q", got, want)
	}
}

func createConfigMap(t *testing.T, cs *kube.Clientset, namespace string) *corev1.ConfigMap {
	t.Helper()
	created, err := cs.CoreV1().ConfigMaps(namespace).CreateOrUpdateWithRetry(t.Context(), name, add(""))
	must(t, err)
	return created
}
