package kretrytest_test

import (
	"errors"
	"io"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/utils/ptr"

	"github.com/retry-gen/retry-gen/kretry/kretrytest"
)

func TestLoseReplyWaitsForAWriteThatStores(t *testing.T) {
	ctx, dryRun := t.Context(), []string{metav1.DryRunAll}
	terminating := configMap("terminating", "seeded")
	terminating.DeletionTimestamp, terminating.Finalizers = ptr.To(metav1.Now()), []string{"example.com/hold"}
	clientset := fake.NewClientset(configMap("a", "seeded"), terminating)
	server := kretrytest.Enforce(clientset)
	client := clientset.CoreV1().ConfigMaps("ns")
	errorOf := func(_ *corev1.ConfigMap, err error) error { return err }
	patch := func(name, patch string) error {
		return errorOf(client.Patch(ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
	}
	apply := func(dryRun []string) error {
		return errorOf(client.Apply(ctx, corev1apply.ConfigMap("applied", "ns"), metav1.ApplyOptions{FieldManager: "test", DryRun: dryRun}))
	}

	kretrytest.LoseReply[*corev1.ConfigMap](server)
	for what, err := range map[string]error{
		"a no-op":           errorOf(client.Update(ctx, configMap("a", "seeded"), metav1.UpdateOptions{})),
		"a dry update":      errorOf(client.Update(ctx, configMap("a", "new"), metav1.UpdateOptions{DryRun: dryRun})),
		"a dry create":      errorOf(client.Create(ctx, configMap("b", "new"), metav1.CreateOptions{DryRun: dryRun})),
		"a dry apply":       apply(dryRun),
		"a conflict":        patch("a", `{"metadata":{"resourceVersion":"999"}}`),
		"an invalid patch":  patch("terminating", `{"metadata":{"finalizers":["example.com/new"]}}`),
		"a repeated create": errorOf(client.Create(ctx, configMap("a", "new"), metav1.CreateOptions{})),
	} {
		if errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("the reply to %s was lost", what)
		}
	}
	for range 4 {
		kretrytest.LoseReply[*corev1.ConfigMap](server)
	}
	for what, err := range map[string]error{
		"an update":            errorOf(client.Update(ctx, configMap("a", "new"), metav1.UpdateOptions{})),
		"a create":             errorOf(client.Create(ctx, configMap("b", "new"), metav1.CreateOptions{})),
		"an apply":             apply(nil),
		"a patch":              patch("a", `{"data":null}`),
		"a patch that deletes": patch("terminating", `{"metadata":{"finalizers":null}}`),
	} {
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s gave %v, want a lost reply", what, err)
		}
	}
}

func TestARivalCanRemoveTheLastFinalizer(t *testing.T) {
	seed := configMap("a", "seeded")
	seed.DeletionTimestamp, seed.Finalizers = ptr.To(metav1.Now()), []string{"example.com/hold"}
	clientset := fake.NewSimpleClientset(seed)
	kretrytest.RivalWrite(kretrytest.Enforce(clientset), func(c *corev1.ConfigMap) { c.Finalizers = nil })
	if _, err := clientset.CoreV1().ConfigMaps("ns").Update(t.Context(), seed, metav1.UpdateOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("got %v, want NotFound", err)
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
