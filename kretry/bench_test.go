package kretry_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/retry-gen/retry-gen/kretry"
)

// BenchmarkEngine times a whole call that edits one element of a Pod's list, on a client that
// answers at once. Its peer only makes a patch, the way that controller-runtime's MergeFrom does.
func BenchmarkEngine(b *testing.B) {
	for _, elements := range []int{10, 1_000, 10_000} {
		b.Run(fmt.Sprint(elements), func(b *testing.B) {
			pod := podWithVariables(elements)
			edit := func(p *corev1.Pod) error { //nolint:unparam // It is a mutate.
				p.Spec.Containers[0].Env[elements/2].Value = "edited"
				return nil
			}
			patches, client := 0, kretry.Binding[*corev1.Pod]{Client: pod}
			client.Get = func(context.Context, string, metav1.GetOptions) (*corev1.Pod, error) { return pod, nil }
			client.Patch = func(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (*corev1.Pod, error) {
				patches++
				return pod, nil
			}
			methods := []func() error{
				func() error { return mergePatchOf(pod, edit) },
				func() error {
					_, err := client.UpdateWithRetry(b.Context(), pod.Name, edit)
					return err
				},
			}
			took := make([]time.Duration, len(methods))
			for b.Loop() {
				for _, i := range rand.Perm(len(methods)) {
					began := time.Now()
					if err := methods[i](); err != nil {
						b.Fatal(err)
					}
					took[i] += time.Since(began)
				}
			}
			if patches != b.N {
				b.Fatalf("%d calls sent %d patches", b.N, patches)
			}
			b.ReportMetric(float64(took[1])/float64(b.N), "ns/op")
			b.ReportMetric(float64(took[0])/float64(took[1]), "x-peer")
		})
	}
}

func podWithVariables(n int) *corev1.Pod {
	env := make([]corev1.EnvVar, n)
	for i := range env {
		env[i] = corev1.EnvVar{Name: fmt.Sprintf("NAME_%015d", i), Value: fmt.Sprintf("%021d", i)}
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "pod", UID: "u", ResourceVersion: "1"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Env: env}}},
	}
}

func mergePatchOf(pod *corev1.Pod, edit func(*corev1.Pod) error) error {
	edited := pod.DeepCopy()
	errEdit := edit(edited)
	before, errBefore := json.Marshal(pod)
	after, errAfter := json.Marshal(edited)
	_, err := jsonpatch.CreateMergePatch(before, after)
	return errors.Join(errEdit, errBefore, errAfter, err)
}
