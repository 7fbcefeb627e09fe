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
	for range 5 {
		kretrytest.LoseReply[*corev1.ConfigMap](server)
	}
	for what, err := range map[string]error{
		"an update":            errorOf(client.Update(ctx, configMap("a", "new"), metav1.UpdateOptions{})),
		"a create":             errorOf(client.Create(ctx, configMap("b", "new"), metav1.CreateOptions{})),
		"an apply":             apply(nil),
		"a patch":              patch("a", `{"data":null}`),
		"a patch that deletes": patch("terminating", `{"metadata":{"finalizers":null}}`),
		"a DeleteCollection":   client.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}),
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

func TestFaultsOnDeletes(t *testing.T) {
	type server = *kretrytest.Server
	rival := func(edit func(*corev1.ConfigMap)) func(server) {
		return func(s server) { kretrytest.RivalWrite(s, edit) }
	}
	conflict := func(s server) { kretrytest.Conflicts[*corev1.ConfigMap](s, 1) }
	lose := kretrytest.LoseReply[*corev1.ConfigMap]
	hold := rival(func(c *corev1.ConfigMap) { c.Finalizers = []string{"example.com/hold"} })
	replace := rival(func(c *corev1.ConfigMap) { c.UID = "successor" })
	byUID, byVersion := *metav1.NewPreconditionDeleteOptions("seed"), *metav1.NewRVDeletionPrecondition("7")
	succeeded := func(err error) bool { return err == nil }
	lost := func(err error) bool { return errors.Is(err, io.ErrUnexpectedEOF) }

	for title, c := range map[string]struct {
		inject  func(server)
		opts    metav1.DeleteOptions
		want    func(error) bool
		remains bool
		pending int
	}{
		"a rival's edit":              {hold, byVersion, apierrors.IsConflict, true, 0},
		"a rival's finalizer":         {hold, byUID, succeeded, true, 0},
		"a successor":                 {replace, byUID, apierrors.IsConflict, true, 0},
		"a successor, unguarded":      {replace, metav1.DeleteOptions{}, succeeded, false, 0},
		"a conflict":                  {conflict, byVersion, apierrors.IsConflict, true, 0},
		"a conflict, with no version": {conflict, byUID, succeeded, false, 1},
		"a lost reply":                {lose, byVersion, lost, false, 0},
		"a lost reply to a dry run":   {lose, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}, succeeded, true, 1},
		"a lost reply to a refusal":   {lose, *metav1.NewRVDeletionPrecondition("6"), apierrors.IsConflict, true, 1},
	} {
		t.Run(title, func(t *testing.T) {
			seed := configMap("a", "seeded")
			seed.UID, seed.ResourceVersion = "seed", "7"
			clientset := fake.NewSimpleClientset(seed)
			s, client := kretrytest.Enforce(clientset), clientset.CoreV1().ConfigMaps("ns")
			c.inject(s)
			err := client.Delete(t.Context(), "a", c.opts)
			if _, gone := client.Get(t.Context(), "a", metav1.GetOptions{}); !c.want(err) || (gone == nil) != c.remains || s.Pending() != c.pending {
				t.Errorf("the delete gave %v, a read gave %v, and %d faults are pending", err, gone, s.Pending())
			}
		})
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
