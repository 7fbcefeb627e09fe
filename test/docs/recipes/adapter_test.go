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
	byKey := func(ctx context.Context, c client.Client, d *appsv1.Deployment) error {
		_, err := pauseByKey(ctx, c, client.ObjectKeyFromObject(d))
		return err
	}
	for want, recipes := range map[string][]recipe{
		"paused true, observed 0, replicas 1, settings map[]":           {pauseByHand, pause, byKey},
		"paused false, observed 4, replicas 1, settings map[]":          {observeByHand, observe},
		"paused false, observed 0, replicas 1, settings map[tier:gold]": {configureByHand, configure},
		"paused false, observed 0, replicas 2, settings map[]":          {addReplicaByHand, addReplica},
	} {
		for i, r := range recipes {
			d := &appsv1.Deployment{
				ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", Generation: 4}, Spec: appsv1.DeploymentSpec{Replicas: new(int32(1))},
			}
			c, key, settings := fake.NewClientBuilder().WithObjects(d).Build(), client.ObjectKeyFromObject(d), &corev1.ConfigMap{}
			err := errors.Join(r(t.Context(), c, d), c.Get(t.Context(), key, d), client.IgnoreNotFound(c.Get(t.Context(), key, settings)))
			got := fmt.Sprintf("paused %t, observed %d, replicas %d, settings %v", d.Spec.Paused, d.Status.ObservedGeneration, *d.Spec.Replicas, settings.Data)
			if got != want || err != nil {
				t.Errorf("recipe %d: got %q and %v, want %q", i, got, err, want)
			}
		}
	}
}
