package controllerruntime_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/requeue"
)

func ExampleUpdate() {
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "settings"}}
	// In an operator: ctrlretry.New(mgr).
	c := ctrlretry.NewUncached(fake.NewClientBuilder().WithObjects(settings).Build())

	stored, err := ctrlretry.Update(context.Background(), c, client.ObjectKeyFromObject(settings), func(cm *corev1.ConfigMap) error {
		metav1.SetMetaDataLabel(&cm.ObjectMeta, "tier", "gold")
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(stored.Labels)
	// Output: map[tier:gold]
}

func ExampleClient_Unstructured() {
	configMaps := ctrlretry.NewUncached(fake.NewClientBuilder().Build()).Unstructured(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	key := client.ObjectKey{Namespace: "shop", Name: "settings"}

	for range 2 {
		var report kretry.Report
		_, err := ctrlretry.CreateOrUpdate(context.Background(), configMaps, key, func(u *unstructured.Unstructured) error {
			return unstructured.SetNestedField(u.Object, "gold", "data", "tier")
		}, kretry.WithReport(&report))
		fmt.Println(report.Created, report.Changed(), err)
	}
	// Output:
	// true true <nil>
	// false false <nil>
}

func ExamplePace() {
	pacer, err := requeue.New[reconcile.Request]()
	if err != nil {
		log.Fatal(err)
	}
	conflicting := reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
		return reconcile.Result{}, apierrors.NewConflict(corev1.Resource("pods"), "web", errors.New("modified"))
	})
	// The second result belongs in controller.Options.RateLimiter.
	paced, _ := ctrlretry.Pace(conflicting, pacer)

	for range 2 {
		result, err := paced.Reconcile(context.Background(), reconcile.Request{})
		fmt.Println(result.RequeueAfter, err)
	}
	// Output:
	// 1s <nil>
	// 0s Operation cannot be fulfilled on pods "web": modified
}
