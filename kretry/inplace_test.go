package kretry_test

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/retry-gen/retry-gen/kretry"
)

// An aggregated server's versions may have no order, so an earlier reconcile's object must not pass for this one's.
func TestSaveBlamesNoEarlierReconcileWhereVersionsAreNotNumbers(t *testing.T) {
	stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "uid", ResourceVersion: "v"}}
	binding := kretry.Binding[*corev1.ConfigMap]{
		Client: &struct{ name string }{t.Name()},
		Get: func(context.Context, string, metav1.GetOptions) (*corev1.ConfigMap, error) {
			return stored.DeepCopy(), nil
		},
		Update: func(_ context.Context, obj *corev1.ConfigMap, _ metav1.UpdateOptions) (*corev1.ConfigMap, error) {
			stored = obj.DeepCopy()
			stored.ResourceVersion += "v"
			return stored.DeepCopy(), nil
		},
	}
	stale := stored.DeepCopy()
	stored.Data, stored.ResourceVersion = map[string]string{"theirs": "1"}, "vv"
	refresh := kretry.InPlace[*corev1.ConfigMap]{Binding: binding, Object: stale}
	if _, err := refresh.Update(t.Context(), func(*corev1.ConfigMap) error { return nil }); err != nil {
		t.Fatal(err)
	}

	save := kretry.InPlace[*corev1.ConfigMap]{Binding: binding, Object: stored.DeepCopy()}
	save.Object.Labels = map[string]string{"ours": "1"}
	if _, err := save.Save(t.Context(), stored.DeepCopy()); err != nil || stored.Labels["ours"] != "1" {
		t.Errorf("got %v, and stored %v", err, stored)
	}
}
