package requeue_test

import (
	"context"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/kretrytest"
)

func TestACallThatARivalOvertookIsAConflict(t *testing.T) {
	compute := func(c *corev1.ConfigMap) error {
		c.Data = map[string]string{"key": "computed"}
		return nil
	}
	for title, call := range map[string]func(context.Context, corev1client.ConfigMapInterface, *corev1.ConfigMap) error{
		"IfUnchanged": func(ctx context.Context, client corev1client.ConfigMapInterface, read *corev1.ConfigMap) error {
			_, err := kretry.Update(ctx, client, read.Name, compute, kretry.IfUnchanged(read))
			return err
		},
		"Save": func(ctx context.Context, client corev1client.ConfigMapInterface, read *corev1.ConfigMap) error {
			edited := read.DeepCopy()
			_ = compute(edited)
			_, err := kretry.Save(ctx, client, read, edited)
			return err
		},
		"Delete": func(ctx context.Context, client corev1client.ConfigMapInterface, read *corev1.ConfigMap) error {
			_, err := kretry.Delete(ctx, client, read.Name, func(*corev1.ConfigMap) error { return nil }, kretry.NoWait())
			return err
		},
	} {
		t.Run(title, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				clientset := fake.NewSimpleClientset()
				server, client := kretrytest.Enforce(clientset), clientset.CoreV1().ConfigMaps("ns")
				read, err := client.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, metav1.CreateOptions{})
				if err != nil {
					t.Fatal(err)
				}
				kretrytest.RivalWrite(server, func(c *corev1.ConfigMap) { c.Data = map[string]string{"key": "changed"} })
				err = call(t.Context(), client, read)
				play(t, newPacer[string](t),
					step{0, "a", err, quiet, second},
					step{second, "a", err, reported, second},
					step{second, "a", err, reported, 2 * second},
				)
			})
		})
	}
}
