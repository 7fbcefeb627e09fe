package requeue_test

import (
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/retry-gen/retry-gen/kretry"
)

func TestAnErrorFromIfUnchangedIsAConflict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		base := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a", UID: "u", ResourceVersion: "1"}}
		stored := base.DeepCopy()
		stored.ResourceVersion, stored.Data = "2", map[string]string{"key": "changed"}
		_, err := kretry.Update(t.Context(), fake.NewSimpleClientset(stored).CoreV1().ConfigMaps("ns"), "a", func(c *corev1.ConfigMap) error {
			c.Data = map[string]string{"key": "computed"}
			return nil
		}, kretry.IfUnchanged(base))
		play(t, newPacer[string](t),
			step{0, "a", err, quiet, second},
			step{second, "a", err, reported, second},
			step{second, "a", err, reported, 2 * second},
		)
	})
}
