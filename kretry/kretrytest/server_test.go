package kretrytest_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/retry-gen/retry-gen/kretry/kretrytest"
)

// The module in test/ compares the rules themselves with a real server's. These
// tests are of what only a fake has.

var subject = metav1.ObjectMeta{Namespace: "ns", Name: "subject"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSeededObjectsAreReadyForAnInformer(t *testing.T) {
	seed := &corev1.Pod{ObjectMeta: subject, Status: corev1.PodStatus{Phase: corev1.PodRunning}}
	clientset := fake.NewClientset(seed)
	kretrytest.Enforce(clientset)
	list, err := clientset.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
	must(t, err)
	listed := &list.Items[0]
	if listed.UID == "" || listed.ResourceVersion == "" || listed.Status.Phase != corev1.PodRunning || seed.UID != "" {
		t.Errorf("listed %+v from the seed %+v", listed, seed)
	}
	_, err = clientset.CoreV1().Pods("ns").Update(t.Context(), listed, metav1.UpdateOptions{})
	must(t, err)
}

func TestASeededVersionIsNeverReused(t *testing.T) {
	seed := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "subject", UID: "u", ResourceVersion: "1"}, Data: map[string]string{}}
	clientset := fake.NewClientset(seed)
	kretrytest.Enforce(clientset)
	maps := clientset.CoreV1().ConfigMaps("ns")
	seed.Data["a"] = "b"
	_, err := maps.Update(t.Context(), seed, metav1.UpdateOptions{})
	must(t, err)
	if _, err = maps.Update(t.Context(), seed, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
		t.Errorf("a stale update gave %v", err)
	}
	// A built-in kind can be overwritten blindly.
	_, err = maps.Update(t.Context(), &corev1.ConfigMap{ObjectMeta: subject}, metav1.UpdateOptions{})
	must(t, err)
}

func TestApplyMakesAHeldObjectStale(t *testing.T) {
	clientset := fake.NewClientset()
	kretrytest.Enforce(clientset)
	maps := clientset.CoreV1().ConfigMaps("ns")
	apply := func(value string) *corev1.ConfigMap {
		c, err := maps.Apply(t.Context(), corev1apply.ConfigMap("subject", "ns").WithData(map[string]string{"a": value}), metav1.ApplyOptions{FieldManager: "test"})
		must(t, err)
		return c
	}
	held := apply("1")
	apply("2")
	if _, err := maps.Update(t.Context(), held, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
		t.Errorf("a stale update gave %v", err)
	}
}

func TestAFaultWaitsForItsType(t *testing.T) {
	clientset := fake.NewClientset(&corev1.ConfigMap{ObjectMeta: subject}, &appsv1.Deployment{ObjectMeta: subject})
	server := kretrytest.Enforce(clientset)
	kretrytest.Conflicts[*appsv1.Deployment](server, 1)

	_, err := clientset.CoreV1().ConfigMaps("ns").Update(t.Context(), &corev1.ConfigMap{ObjectMeta: subject}, metav1.UpdateOptions{})
	must(t, err)
	deployments := clientset.AppsV1().Deployments("ns")
	created, err := deployments.Create(t.Context(), &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{GenerateName: "new-"}}, metav1.CreateOptions{})
	if must(t, err); server.Pending() != 1 || len(created.Name) <= len("new-") {
		t.Errorf("%d faults are pending after creating %q", server.Pending(), created.Name)
	}
	_, err = deployments.Patch(t.Context(), "subject", types.StrategicMergePatchType, []byte(`{"spec":{"paused":true}}`), metav1.PatchOptions{})
	if !apierrors.IsConflict(err) || server.Pending() != 0 {
		t.Errorf("got %v, with %d faults pending", err, server.Pending())
	}
}
