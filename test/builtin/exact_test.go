//go:build builtin

package builtin_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/ptr"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/webhook"
	"github.com/retry-gen/retry-gen/test/internal/wrapped/kube"
)

func addFinalizer[T metav1.Object](obj T) error {
	obj.SetFinalizers(append(obj.GetFinalizers(), fmt.Sprint("example.com/f", len(obj.GetFinalizers()))))
	return nil
}

func TestAStrippedObjectKeepsItsDataUnderAnyRole(t *testing.T) {
	for _, verbs := range []string{"get update patch", "update patch", "get update", "list update"} {
		t.Run(verbs, func(t *testing.T) {
			admin, namespace := setUp(t)
			maps := withRole(t, admin, namespace, onConfigMaps(strings.Fields(verbs)...)).CoreV1().ConfigMaps(namespace)
			stripped, err := admin.CoreV1().ConfigMaps(namespace).CreateOrUpdateWithRetry(t.Context(), name, add("a"))
			for range 2 { // the second knows the role
				must(t, err)
				stripped.Data = nil
				stripped, err = maps.UpdateWithRetry(t.Context(), name, addFinalizer, kretry.From(stripped))
			}
			must(t, err)
			if wantTokens(t, admin, namespace, "a"); len(stripped.Finalizers) != 2 {
				t.Errorf("stored %v", stripped.Finalizers)
			}
		})
	}
}

func TestANamespaceOutlivesItsLastFinalizerWhole(t *testing.T) {
	cs, namespace := setUp(t)
	ctx, namespaces := t.Context(), cs.CoreV1().Namespaces()
	_, err := kretry.Update(ctx, namespaces, namespace, func(ns *corev1.Namespace) error {
		metav1.SetMetaDataAnnotation(&ns.ObjectMeta, "keep", "me")
		return addFinalizer(ns)
	})
	must(t, err)
	must(t, namespaces.Delete(ctx, namespace, metav1.DeleteOptions{}))
	stripped, err := namespaces.Get(ctx, namespace, metav1.GetOptions{})
	must(t, err)
	stripped.Annotations = nil
	stored, err := kretry.Update(ctx, namespaces, namespace, func(ns *corev1.Namespace) error { ns.Finalizers = nil; return nil }, kretry.From(stripped))
	if must(t, err); stored.Annotations["keep"] != "me" || len(stored.Finalizers) > 0 {
		t.Errorf("stored %+v", stored.ObjectMeta)
	}
}

// guardedClientset makes a dry run of each update of a ConfigMap.
type (
	guardedClientset struct{ kubernetes.Interface }
	guardedCore      struct{ corev1client.CoreV1Interface }
	guardedMaps      struct {
		corev1client.ConfigMapInterface
	}
)

func (c guardedClientset) CoreV1() corev1client.CoreV1Interface {
	return guardedCore{c.Interface.CoreV1()}
}

func (c guardedCore) ConfigMaps(namespace string) corev1client.ConfigMapInterface {
	return guardedMaps{c.CoreV1Interface.ConfigMaps(namespace)}
}

func (c guardedMaps) Update(ctx context.Context, m *corev1.ConfigMap, _ metav1.UpdateOptions) (*corev1.ConfigMap, error) {
	return c.ConfigMapInterface.Update(ctx, m, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
}

func TestAWrapperDoesNotPatchPastAGuard(t *testing.T) {
	admin, namespace := setUp(t)
	createConfigMap(t, admin, namespace)
	_, err := kube.New(guardedClientset{admin.Interface}).CoreV1().ConfigMaps(namespace).UpdateWithRetry(t.Context(), name, add("a"))
	wantReason(t, err, kretry.ReasonInvalidOption)
	_, err = kube.New(guardedClientset{admin.Interface}, kretry.WithPut()).CoreV1().ConfigMaps(namespace).UpdateWithRetry(t.Context(), name, add("a"))
	must(t, err)
	wantTokens(t, admin, namespace, "")
}

func TestBytesThatAreNotUTF8AreStored(t *testing.T) {
	_, namespace := setUp(t)
	config := server.Config()
	config.ContentType = runtime.ContentTypeProtobuf
	cs := kube.New(kubernetes.NewForConfigOrDie(config))
	maps := cs.CoreV1().ConfigMaps(namespace)
	for _, tokens := range []string{"\xfe", "\xff"} {
		_, err := maps.CreateOrUpdateWithRetry(t.Context(), name, func(m *corev1.ConfigMap) error { m.Data = map[string]string{"tokens": tokens}; return nil })
		must(t, err)
		_, err = maps.UpdateWithRetry(t.Context(), name, addFinalizer)
		must(t, err)
		wantTokens(t, cs, namespace, tokens)
	}
}

func TestAWebhooksDenialOfALostRaceIsAConflict(t *testing.T) {
	cs, namespace := setUp(t)
	createConfigMap(t, cs, namespace)
	maps, denied := cs.CoreV1().ConfigMaps(namespace), false
	hook := webhook.Install(t, server.Config(), namespace, webhook.Mutating)
	_, err := maps.UpdateWithRetry(t.Context(), name, interrupted(func() {
		_, err := maps.UpdateWithRetry(t.Context(), name, add("r"))
		must(t, err)
		hook.Set(func(context.Context, *admissionv1.AdmissionRequest) *metav1.Status {
			hook.Set(webhook.Allow)
			return &metav1.Status{Code: http.StatusForbidden, Message: "tokens may not be removed"}
		})
	}, add("a")), kretry.WithObserver(kretry.Observer{Retry: func(context.Context, kretry.Call, kretry.RetryEvent) { denied = true }}))
	must(t, err)
	if wantTokens(t, cs, namespace, "ra"); !denied {
		t.Error("the call met no failure")
	}
}

func TestWithGenerationSaysWhenItCannotGuard(t *testing.T) {
	cs, namespace := setUp(t)
	held := createConfigMap(t, cs, namespace)
	_, err := cs.CoreV1().ConfigMaps(namespace).UpdateWithRetry(t.Context(), name, add("a"), kretry.WithGeneration(held.Generation))
	wantReason(t, err, kretry.ReasonInvalidOption)
}

func TestDeletePropagation(t *testing.T) {
	for policy, finalizers := range map[metav1.DeletionPropagation][]string{
		metav1.DeletePropagationBackground: nil,
		metav1.DeletePropagationForeground: {metav1.FinalizerDeleteDependents},
		metav1.DeletePropagationOrphan:     {metav1.FinalizerOrphanDependents},
	} {
		t.Run(string(policy), func(t *testing.T) {
			cs, namespace := setUp(t)
			createDeployment(t, cs, namespace)
			deployments := cs.AppsV1().Deployments(namespace)
			for _, want := range []bool{true, false} {
				deleted, err := kretry.Delete(t.Context(), deployments, name, func(*appsv1.Deployment) error { return nil },
					kretry.WithDeleteOptions(metav1.DeleteOptions{PropagationPolicy: &policy}))
				if must(t, err); deleted != want {
					t.Errorf("deleted is %t", deleted)
				}
			}
			if left, err := deployments.Get(t.Context(), name, metav1.GetOptions{}); apierrors.IsNotFound(err) != (finalizers == nil) || !slices.Equal(left.Finalizers, finalizers) {
				t.Errorf("left %v, %v", left.Finalizers, err)
			}
		})
	}
}

func TestDeleteShortensAPodsGracePeriod(t *testing.T) {
	cs, namespace := setUp(t)
	pods, spec := cs.CoreV1().Pods(namespace), podSpec()
	spec.NodeName = "node" // a Pod on no node goes at once
	_, err := pods.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})
	must(t, err)
	for _, step := range []struct {
		grace   *int64
		deleted bool
	}{{nil, true}, {nil, false}, {ptr.To[int64](60), false}, {ptr.To[int64](10), true}, {ptr.To[int64](0), true}} {
		deleted, err := kretry.Delete(t.Context(), pods, name, nil, kretry.WithDeleteOptions(metav1.DeleteOptions{GracePeriodSeconds: step.grace}))
		if must(t, err); deleted != step.deleted {
			t.Errorf("with a grace period of %d, deleted is %t", ptr.Deref(step.grace, -1), deleted)
		}
	}
	if _, err := pods.Get(t.Context(), name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the Pod is left: %v", err)
	}
}
