package untyped_test

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	dynamicfake "k8s.io/client-go/dynamic/fake"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/untyped"
)

func ExampleDynamic() {
	client := dynamicfake.NewSimpleDynamicClient(runtime.NewScheme())
	version := schema.GroupVersion{Group: "cert-manager.io", Version: "v1"}
	certificates := untyped.Dynamic(client, version.WithResource("certificates"), "shop")

	for range 2 {
		var report kretry.Report
		_, err := kretry.CreateOrUpdate(context.Background(), certificates, "web", func(u *unstructured.Unstructured) error {
			u.SetGroupVersionKind(version.WithKind("Certificate"))
			return unstructured.SetNestedField(u.Object, "24h", "spec", "renewBefore")
		}, kretry.WithReport(&report), kretry.WithUpdateOptions(metav1.UpdateOptions{FieldManager: "shop"}))
		fmt.Println(report.Created, report.Changed(), err)
	}
	// Output:
	// true true <nil>
	// false false <nil>
}
