package v1_test

import (
	"context"
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/fake"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/informers/externalversions"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/kretrytest"
)

func ExampleWidgetWriter() {
	clientset := fake.NewSimpleClientset(&examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}})
	kretrytest.Enforce(clientset)
	informers := externalversions.NewSharedInformerFactory(clientset, 0)
	widgets := exampleclient.NewWidgetWriter(clientset.ExampleV1(), informers.Example().V1().Widgets().Lister())
	ctx, stop := context.WithCancel(context.Background())
	informers.Start(ctx.Done())
	informers.WaitForCacheSync(ctx.Done())

	// The second reconcile sees the first one's write, even if the informer does not yet.
	for range 2 {
		w, err := widgets.Get("shop", "web")
		if err != nil {
			log.Fatal(err)
		}
		var report kretry.Report
		w, err = widgets.SetStatus(ctx, w, &examplev1.WidgetStatus{ObservedGeneration: w.Generation}, kretry.WithReport(&report))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("observed:", w.Status.ObservedGeneration, "written:", report.Written)
	}
	stop()
	informers.Shutdown()
	// Output:
	// observed: 1 written: true
	// observed: 1 written: false
}
