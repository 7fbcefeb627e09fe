package retryutil_test

import (
	"context"
	"fmt"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"
)

// staleDeployment returns a client, and a copy of its Deployment from before somebody labeled it.
func staleDeployment() (client.Client, *appsv1.Deployment) {
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "1", Generation: 3}}
	c := fake.NewClientBuilder().WithObjects(d).Build()
	labeled := d.DeepCopy()
	labeled.Labels = map[string]string{"team": "blue"}
	if err := c.Update(context.Background(), labeled); err != nil {
		log.Fatal(err)
	}
	return c, d
}

func ExampleUpdate() {
	c, d := staleDeployment()

	err := retryutil.Update(context.Background(), c, d, func() error {
		d.Spec.Paused = true
		return nil
	})
	fmt.Println(d.Spec.Paused, d.Labels, err)
	// Output: true map[team:blue] <nil>
}

func ExampleCreateOrUpdate() {
	c, d := staleDeployment()

	for range 2 {
		settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name}}
		fmt.Println(retryutil.CreateOrUpdate(context.Background(), c, settings, func() error {
			settings.Data = map[string]string{"tier": "gold"}
			return controllerutil.SetControllerReference(d, settings, c.Scheme())
		}))
	}
	// Output:
	// created <nil>
	// unchanged <nil>
}

func ExampleSave() {
	ctx := context.Background()
	c, d := staleDeployment()

	before := d.DeepCopy()
	controllerutil.AddFinalizer(d, "example.com/cleanup")
	d.Status.ObservedGeneration = before.Generation
	if err := retryutil.Save(ctx, c, before, d); err != nil {
		log.Fatal(err)
	}
	err := retryutil.SaveStatus(ctx, c, before, d)
	fmt.Println(d.Finalizers, d.Status.ObservedGeneration, d.Labels, err)
	// Output: [example.com/cleanup] 3 map[team:blue] <nil>
}

func ExampleDelete() {
	c, d := staleDeployment()

	// The check sees the label, which the caller's copy lacks.
	deleted, err := retryutil.Delete(context.Background(), c, d, func() error {
		if metav1.HasLabel(d.ObjectMeta, "team") {
			return kretry.ErrSkip
		}
		return nil
	})
	fmt.Println(deleted, err)
	// Output: false <nil>
}
