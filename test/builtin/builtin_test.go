//go:build builtin

package builtin_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/wrapped/kube"
)

func TestSixtyFourClientsAllStoreTheirChange(t *testing.T) {
	cs, namespace := setUp(t)
	var writers sync.WaitGroup
	for range 64 {
		own := kube.New(kubernetes.NewForConfigOrDie(testserver.OwnConnection(server.Config())))
		writers.Go(func() {
			_, err := own.CoreV1().ConfigMaps(namespace).CreateOrUpdateWithRetry(t.Context(), name, add("a"), kretry.WithMaxElapsed(5*time.Minute))
			wantReason(t, err, kretry.ReasonNone)
		})
	}
	writers.Wait()
	wantTokens(t, cs, namespace, strings.Repeat("a", 64))
}

func TestAConfigMapIsSafeFromTheHandWrittenLoopsMistakes(t *testing.T) {
	cs, namespace := setUp(t)
	ctx, maps := t.Context(), cs.CoreV1().ConfigMaps(namespace)
	recreate := func() {
		_ = maps.Delete(ctx, name, metav1.DeleteOptions{})
		_, err := maps.CreateOrUpdateWithRetry(ctx, name, add("new"))
		must(t, err)
	}
	recreate()

	_, err := maps.UpdateWithRetry(ctx, name, interrupted(recreate, add("a")))
	wantReason(t, err, kretry.ReasonReplaced)

	_, err = maps.UpdateWithRetry(ctx, name, func(c *corev1.ConfigMap) error {
		*c = corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		return nil
	})
	wantReason(t, err, kretry.ReasonIdentityChanged)

	mutate := interrupted(recreate, add("!"))
	must(t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		c, err := maps.Get(ctx, name, metav1.GetOptions{})
		must(t, err)
		must(t, mutate(c))
		_, err = maps.Update(ctx, c, metav1.UpdateOptions{})
		return err
	}))
	if stored, err := maps.Get(ctx, name, metav1.GetOptions{}); err != nil || stored.Data["tokens"] != "new!" {
		t.Errorf("only RetryOnConflict should have edited the new object: %v, %v", stored.Data, err)
	}
}

func TestRemovingTheLastFinalizer(t *testing.T) {
	cs, namespace := setUp(t)
	ctx, maps := t.Context(), cs.CoreV1().ConfigMaps(namespace)
	for _, opts := range [][]kretry.CallOption{nil, {kretry.WithPut()}} {
		_, err := maps.CreateOrUpdateWithRetry(ctx, name, func(c *corev1.ConfigMap) error { c.Finalizers = []string{"example.com/f"}; return nil })
		must(t, err)
		must(t, maps.Delete(ctx, name, metav1.DeleteOptions{}))
		var report kretry.Report
		last, err := maps.UpdateWithRetry(ctx, name, func(c *corev1.ConfigMap) error { c.Finalizers = nil; return nil }, append(opts, kretry.WithReport(&report))...)
		if must(t, err); !report.Written {
			t.Error("the write went unreported, though its resourceVersion does not change")
		}
		_, err = maps.UpdateWithRetry(ctx, name, add("a"), kretry.From(last))
		wantReason(t, err, kretry.ReasonGone)
	}
}

func TestDeployment(t *testing.T) {
	cs, namespace := setUp(t)
	createDeployment(t, cs, namespace)
	ctx, deployments := t.Context(), cs.AppsV1().Deployments(namespace)

	scale, err := deployments.UpdateScaleWithRetry(ctx, name, interrupted(func() {
		_, err := deployments.UpdateScaleWithRetry(ctx, name, scaleUp)
		must(t, err)
	}, scaleUp))
	if must(t, err); scale.Spec.Replicas != 3 {
		t.Errorf("two increments of 1 gave %d", scale.Spec.Replicas)
	}

	// Its status endpoint keeps annotations but not labels.
	_, err = deployments.UpdateStatusWithRetry(ctx, name, func(d *appsv1.Deployment) error {
		d.Status.Replicas, d.Annotations = 1, map[string]string{"a": "b"}
		return nil
	})
	must(t, err)
	_, err = deployments.UpdateStatusWithRetry(ctx, name, func(d *appsv1.Deployment) error { d.Labels = map[string]string{"a": "b"}; return nil })
	wantReason(t, err, kretry.ReasonPartialWrite)
	_, err = deployments.UpdateWithRetry(ctx, name, func(d *appsv1.Deployment) error { d.Status.Replicas = 2; return nil })
	wantReason(t, err, kretry.ReasonPartialWrite)
}

func TestPod(t *testing.T) {
	cs, namespace := setUp(t)
	ctx, pods := t.Context(), cs.CoreV1().Pods(namespace)
	_, err := pods.CreateOrUpdateWithRetry(ctx, name, func(p *corev1.Pod) error { p.Spec = podSpec(); return nil })
	must(t, err)
	rival := func() {
		_, err := pods.UpdateStatusWithRetry(ctx, name, func(p *corev1.Pod) error { p.Status.Message += "r"; return nil })
		must(t, err)
	}
	grow := func(p *corev1.Pod) error {
		requests := p.Spec.Containers[0].Resources.Requests
		requests["cpu"] = *resource.NewQuantity(requests.Cpu().Value()+1, resource.DecimalSI)
		return nil
	}

	_, err = pods.UpdateWithRetry(ctx, name, grow)
	if wantReason(t, err, kretry.ReasonRejected); !apierrors.IsInvalid(err) {
		t.Errorf("want Invalid: %v", err)
	}
	_, err = pods.UpdateResizeWithRetry(ctx, name, interrupted(rival, grow))
	must(t, err)
	_, err = pods.UpdateResizeWithRetry(ctx, name, interrupted(rival, grow), kretry.WithPut())
	must(t, err)
	pod, err := pods.UpdateEphemeralContainersWithRetry(ctx, name, interrupted(rival, func(p *corev1.Pod) error {
		p.Spec.EphemeralContainers = append(p.Spec.EphemeralContainers, corev1.EphemeralContainer{
			EphemeralContainerCommon: corev1.EphemeralContainerCommon{Name: "debug", Image: "debug"},
		})
		return nil
	}))
	must(t, err)
	if cpu := pod.Spec.Containers[0].Resources.Requests.Cpu().Value(); cpu != 3 || len(pod.Spec.EphemeralContainers) != 1 || pod.Status.Message != "rrr" {
		t.Errorf("got %d CPUs, %v and %q", cpu, pod.Spec.EphemeralContainers, pod.Status.Message)
	}
}

// A PUT to a deleted Lease is a 409, and would create it if the UID were cleared.
func TestALeaseIsCreatedOnlyWhenAsked(t *testing.T) {
	cs, namespace := setUp(t)
	ctx, leases := t.Context(), cs.CoordinationV1().Leases(namespace)
	renew := func(l *coordinationv1.Lease) error { l.Spec.RenewTime = ptr.To(metav1.NowMicro()); return nil }
	held, err := leases.CreateOrUpdateWithRetry(ctx, name, renew)
	must(t, err)

	_, err = leases.UpdateWithRetry(ctx, name, interrupted(func() { must(t, leases.Delete(ctx, name, metav1.DeleteOptions{})) }, renew))
	wantReason(t, err, kretry.ReasonGone)

	var report kretry.Report
	again, err := leases.CreateOrUpdateWithRetry(ctx, name, renew, kretry.From(held), kretry.WithReport(&report))
	if must(t, err); !report.Created || again.UID == held.UID {
		t.Errorf("got %+v", report)
	}
}

func TestACreateInAMissingNamespaceIsNotGone(t *testing.T) {
	cs, _ := setUp(t)
	_, err := cs.CoreV1().ConfigMaps("missing").CreateOrUpdateWithRetry(t.Context(), name, add("a"))
	wantReason(t, err, kretry.ReasonRejected)
}
