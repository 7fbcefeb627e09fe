package kretrytest_test

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/kretrytest"
)

func Example() {
	clientset := fake.NewClientset(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}})
	server := kretrytest.Enforce(clientset)
	kretrytest.RivalWrite(server, func(d *appsv1.Deployment) { d.Spec.MinReadySeconds = 10 })
	kretrytest.Conflicts[*appsv1.Deployment](server, 2)

	var report kretry.Report
	stored, err := kretry.Update(context.Background(), clientset.AppsV1().Deployments("default"), "web", func(d *appsv1.Deployment) error {
		d.Spec.MinReadySeconds++
		return nil
	}, kretry.WithReport(&report))

	fmt.Println(stored.Spec.MinReadySeconds, report.Attempts, server.Pending(), err)
	// Output: 11 4 0 <nil>
}
