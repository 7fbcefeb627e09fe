package recipes

import (
	"context"
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func TestAdapterRecipes(t *testing.T) {
	type recipe func(context.Context, client.Client, *appsv1.Deployment) error
	for want, r := range map[string]recipe{
		"paused true, observed 4, replicas 1, settings map[]":           pauseAndObserve,
		"paused false, observed 0, replicas 1, settings map[tier:gold]": configure,
		"paused false, observed 0, replicas 2, settings map[]":          addReplica,
	} {
		d := &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", Generation: 4}, Spec: appsv1.DeploymentSpec{Replicas: new(int32(1))},
		}
		c, key, settings := fake.NewClientBuilder().WithObjects(d).Build(), client.ObjectKeyFromObject(d), &corev1.ConfigMap{}
		err := errors.Join(c.Get(t.Context(), key, d), r(t.Context(), c, d), c.Get(t.Context(), key, d), client.IgnoreNotFound(c.Get(t.Context(), key, settings)))
		got := fmt.Sprintf("paused %t, observed %d, replicas %d, settings %v", d.Spec.Paused, d.Status.ObservedGeneration, *d.Spec.Replicas, settings.Data)
		if got != want || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}
