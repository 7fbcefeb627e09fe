package recipes

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/fake"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	examplelisters "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/listers/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/kretrytest"
)

func functionsIn(t *testing.T, paths ...string) (functions []string) {
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		functions = append(functions, regexp.MustCompile(`(?ms)^func .*?^}$`).FindAllString(string(text), -1)...)
	}
	return functions
}

func TestTheDocsShowThisCode(t *testing.T) {
	const docs = "../../../docs/"
	shown := functionsIn(t, docs+"migrating.md", docs+"writers.md", docs+"controller-runtime.md")
	run := functionsIn(t, "recipes.go", "adapter.go")
	if len(shown) == 0 || !slices.Equal(shown, run) {
		t.Errorf("the pages show\n%s\nbut the tests run\n%s", shown, run)
	}
}

type recipe func(context.Context, Widgets, *examplev1.Widget) error

func byName(f func(context.Context, Widgets, string) error) recipe {
	return func(ctx context.Context, widgets Widgets, cached *examplev1.Widget) error {
		return f(ctx, widgets, cached.Name)
	}
}

func desiredFor(cached *examplev1.Widget) *examplev1.Widget {
	return &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: cached.Namespace, Name: cached.Name}, Spec: examplev1.WidgetSpec{Replicas: 3}}
}

func storeDesiredByHand(ctx context.Context, widgets Widgets, cached *examplev1.Widget) error {
	return storeByHand(ctx, widgets, desiredFor(cached))
}

type oneNamespace struct{ widgets Widgets }

func (n oneNamespace) Widgets(string) Widgets { return n.widgets }

// writerOf returns a writer whose cache holds cached for good.
func writerOf(widgets Widgets, cached ...*examplev1.Widget) *exampleclient.WidgetWriter {
	indexer := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	for _, w := range cached {
		_ = indexer.Add(w) // a Widget always has a key
	}
	return exampleclient.NewWidgetWriter(oneNamespace{widgets}, examplelisters.NewWidgetLister(indexer))
}

func storeFromCache(ctx context.Context, widgets Widgets, cached *examplev1.Widget) error {
	return store(ctx, writerOf(widgets, cached), desiredFor(cached))
}

// Each pair agrees when all goes well, and differs under a fault.
func TestWidgetRecipes(t *testing.T) {
	rival := func(edit func(*examplev1.Widget)) func(*kretrytest.Server) {
		return func(s *kretrytest.Server) { kretrytest.RivalWrite(s, edit) }
	}
	for title, tc := range map[string]struct {
		byHand, ours               recipe
		finalizers                 []string
		fault                      func(*kretrytest.Server)
		calm, byHandGets, oursGets string
	}{
		"remove a finalizer": {
			removeFinalizerByHand, removeFinalizer, []string{finalizer}, rival(func(w *examplev1.Widget) { w.UID = "recreated" }),
			"replicas 1", "replicas 1", "replicas 1, finalizer",
		},
		"mark ready": {
			markReadyByHand, markReady, nil, rival(func(w *examplev1.Widget) { w.Spec.Replicas = 2 }),
			"replicas 1, ready at 1", "replicas 2, ready at 2", "replicas 2, ready at 1",
		},
		"spec and status": {
			byName(stopByHand), byName(stop), nil, func(s *kretrytest.Server) { kretrytest.Conflicts[*examplev1.Widget](s, 5) },
			"replicas 0, observed 2", "replicas 1, conflict", "replicas 0, observed 2",
		},
		"store the desired object": {
			storeDesiredByHand, storeFromCache, nil, rival(func(w *examplev1.Widget) { w.Finalizers = []string{finalizer} }),
			"replicas 3", "replicas 3", "replicas 3, finalizer",
		},
		"store a stale decision": {
			storeDesiredByHand, storeFromCache, nil, rival(func(w *examplev1.Widget) { w.Spec.Replicas = 5 }),
			"replicas 3", "replicas 3", "replicas 5, conflict",
		},
	} {
		check := func(which string, r recipe, fault func(*kretrytest.Server), want string) {
			clientset := fake.NewSimpleClientset(&examplev1.Widget{
				ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "w", Finalizers: tc.finalizers}, Spec: examplev1.WidgetSpec{Replicas: 1},
			})
			fault(kretrytest.Enforce(clientset))
			widgets := clientset.ExampleV1().Widgets("ns")
			cached, _ := widgets.Get(t.Context(), "w", metav1.GetOptions{})
			err := r(t.Context(), widgets, cached)
			stored, _ := widgets.Get(t.Context(), "w", metav1.GetOptions{})
			if got := describe(stored, err); got != want {
				t.Errorf("%s, %s: got %q, want %q", title, which, got, want)
			}
		}
		check("by hand", tc.byHand, func(*kretrytest.Server) {}, tc.calm)
		check("ours", tc.ours, func(*kretrytest.Server) {}, tc.calm)
		check("by hand, under the fault", tc.byHand, tc.fault, tc.byHandGets)
		check("ours, under the fault", tc.ours, tc.fault, tc.oursGets)
	}
}

func describe(w *examplev1.Widget, err error) string {
	text := fmt.Sprint("replicas ", w.Spec.Replicas, strings.Repeat(", finalizer", len(w.Finalizers)))
	if w.Status.ObservedGeneration > 0 {
		text += fmt.Sprint(", observed ", w.Status.ObservedGeneration)
	}
	for _, condition := range w.Status.Conditions {
		text += fmt.Sprint(", ready at ", condition.ObservedGeneration)
	}
	if err != nil {
		text += ", " + string(kretry.ReasonFor(err))
	}
	return text
}

func TestStoreCreatesAllOfTheDesiredObject(t *testing.T) {
	widgets := fake.NewSimpleClientset().ExampleV1().Widgets("ns")
	err := store(t.Context(), writerOf(widgets), &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "w", Annotations: map[string]string{"from": "desired"}}})
	if stored, _ := widgets.Get(t.Context(), "w", metav1.GetOptions{}); err != nil || stored.Annotations["from"] != "desired" {
		t.Errorf("stored %v: %v", stored, err)
	}
}

func TestTheWritersReconcile(t *testing.T) {
	clientset := fake.NewSimpleClientset(&examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "w"}})
	kretrytest.Enforce(clientset)
	widgets := clientset.ExampleV1().Widgets("ns")
	cached, _ := widgets.Get(t.Context(), "w", metav1.GetOptions{})
	for _, name := range []string{"w", "deleted"} {
		err := reconcile(t.Context(), writerOf(widgets, cached), "ns", name)
		stored, _ := widgets.Get(t.Context(), "w", metav1.GetOptions{})
		if got, want := describe(stored, err), "replicas 0, observed 1"; got != want {
			t.Errorf("after reconciling %s: got %q, want %q", name, got, want)
		}
	}
}

func TestDeleteRecipe(t *testing.T) {
	for i, tc := range []struct {
		recipe             recipe
		restarted, deleted bool
	}{{deleteIfStoppedByHand, false, true}, {deleteIfStopped, false, true}, {deleteIfStoppedByHand, true, true}, {deleteIfStopped, true, false}} {
		clientset := fake.NewSimpleClientset(&examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "w"}})
		server := kretrytest.Enforce(clientset)
		widgets := clientset.ExampleV1().Widgets("ns")
		cached, _ := widgets.Get(t.Context(), "w", metav1.GetOptions{})
		if tc.restarted {
			kretrytest.RivalWrite(server, func(w *examplev1.Widget) { w.Spec.Replicas = 1 })
		}
		err := tc.recipe(t.Context(), widgets, cached)
		if _, readErr := widgets.Get(t.Context(), "w", metav1.GetOptions{}); err != nil || apierrors.IsNotFound(readErr) != tc.deleted {
			t.Errorf("case %d: got %v, and then read %v", i, err, readErr)
		}
	}
}
