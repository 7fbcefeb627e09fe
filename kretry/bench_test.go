package kretry_test

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/retry-gen/retry-gen/kretry"
)

// podOfSize is made of small fields, which cost the most to copy and compare.
func podOfSize(bytes int) *corev1.Pod {
	env := make([]corev1.EnvVar, bytes/64)
	for i := range env {
		env[i] = corev1.EnvVar{Name: fmt.Sprintf("NAME_%015d", i), Value: fmt.Sprintf("%021d", i)}
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: "u", ResourceVersion: "1"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Env: env}}},
	}
}

// instantClient answers at once, so that only the engine is measured.
func instantClient(pod *corev1.Pod) kretry.Binding[*corev1.Pod] {
	return kretry.Binding[*corev1.Pod]{
		Client: pod,
		Get:    func(context.Context, string, metav1.GetOptions) (*corev1.Pod, error) { return pod, nil },
		Update: func(_ context.Context, sent *corev1.Pod, _ metav1.UpdateOptions) (*corev1.Pod, error) {
			return sent, nil
		},
		Patch: func(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (*corev1.Pod, error) {
			return pod, nil
		},
	}
}

func changeSpec(p *corev1.Pod) error {
	p.Spec.Hostname = "changed"
	return nil
}

// BenchmarkEngine stands beside the cost of one copy, which the promise needs,
// and of one serialization, which the client pays for each request.
func BenchmarkEngine(b *testing.B) {
	for _, kib := range []int{2, 1024} {
		pod := podOfSize(kib << 10)
		client := instantClient(pod)
		call := func(mutate func(*corev1.Pod) error, opts ...kretry.CallOption) func() error {
			return func() error {
				_, err := client.UpdateWithRetry(b.Context(), name, mutate, opts...)
				return err
			}
		}
		for _, tc := range []struct {
			title string
			do    func() error
		}{
			{"peer-DeepCopy", func() error { runtime.KeepAlive(pod.DeepCopy()); return nil }},
			{"peer-Marshal", func() error { _, err := json.Marshal(pod); return err }},
			{"update", call(changeSpec)},
			{"no-op", call(func(*corev1.Pod) error { return nil })},
			{"coalesced-alone", call(changeSpec, kretry.WithCoalescer(kretry.NewCoalescer()))},
			{"patch-label", call(func(p *corev1.Pod) error { p.Labels = map[string]string{"a": "b"}; return nil }, kretry.WithPatch())},
			{"patch-spec", call(changeSpec, kretry.WithPatch())},
		} {
			b.Run(fmt.Sprintf("%dKiB/%s", kib, tc.title), func(b *testing.B) {
				for b.Loop() {
					if err := tc.do(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

// BenchmarkWaiters reports the heap that each queued call holds.
func BenchmarkWaiters(b *testing.B) {
	heap := func() float64 {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		return float64(memory.HeapAlloc)
	}
	for _, waiters := range []int{64, 640, 6400} {
		b.Run(fmt.Sprint(waiters), func(b *testing.B) {
			var held float64
			for b.Loop() {
				pod, gate := podOfSize(2<<10), make(chan struct{})
				client := instantClient(pod)
				client.Get = func(context.Context, string, metav1.GetOptions) (*corev1.Pod, error) {
					<-gate
					return pod, nil
				}
				coalesce, before := kretry.WithCoalescer(kretry.NewCoalescer()), heap()
				var done sync.WaitGroup
				for range waiters {
					done.Go(func() {
						if _, err := client.UpdateWithRetry(b.Context(), name, changeSpec, coalesce); err != nil {
							b.Error(err)
						}
					})
				}
				time.Sleep(100 * time.Millisecond) // lets them all queue
				held = heap() - before
				close(gate)
				done.Wait()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(held/float64(waiters), "held-B/waiter")
		})
	}
}
