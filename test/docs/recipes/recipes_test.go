package recipes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubefake "k8s.io/client-go/kubernetes/fake"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/fake"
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
	for page, sources := range map[string][]string{"migrating.md": {"recipes.go", "whole.go"}, "controller-runtime.md": {"adapter.go"}} {
		if shown := functionsIn(t, "../../../docs/"+page); len(shown) == 0 || !slices.Equal(shown, functionsIn(t, sources...)) {
			t.Errorf("the functions in docs/%s differ from those in %v", page, sources)
		}
	}
}

type recipe func(context.Context, Widgets, *examplev1.Widget) error

func byName(f func(context.Context, Widgets, string) error) recipe {
	return func(ctx context.Context, widgets Widgets, cached *examplev1.Widget) error {
		return f(ctx, widgets, cached.Name)
	}
}

func withDesired(r recipe) recipe {
	return func(ctx context.Context, widgets Widgets, cached *examplev1.Widget) error {
		return r(ctx, widgets, &examplev1.Widget{
			ObjectMeta: metav1.ObjectMeta{Namespace: cached.Namespace, Name: cached.Name}, Spec: examplev1.WidgetSpec{Replicas: 3},
		})
	}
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
			"replicas 1, ready at 1", "replicas 2, ready at 2", "replicas 2, generation_changed",
		},
		"spec and status": {
			byName(stopByHand), byName(stop), nil, func(s *kretrytest.Server) { kretrytest.Conflicts[*examplev1.Widget](s, 5) },
			"replicas 0, observed 2", "replicas 1, conflict", "replicas 0, observed 2",
		},
		"scale": {
			byName(scaleUpByHand), byName(scaleUp), nil, kretrytest.LoseReply[*examplev1.Widget],
			"replicas 2", "replicas 2, other", "replicas 2, outcome_unknown",
		},
		"store the desired object": {
			withDesired(storeByHand), withDesired(store), nil, rival(func(w *examplev1.Widget) { w.Finalizers = []string{finalizer} }),
			"replicas 3", "replicas 3", "replicas 3, finalizer",
		},
		"add a finalizer": {
			addFinalizerByHand, addFinalizer, nil, rival(func(w *examplev1.Widget) { w.Finalizers = []string{finalizer} }),
			"replicas 1, finalizer", "replicas 1, finalizer, finalizer", "replicas 1, finalizer",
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

func TestSecretRecipe(t *testing.T) {
	for writes, ensure := range map[int]func(context.Context, corev1client.SecretInterface, string, map[string][]byte) error{3: ensureSecretByHand, 2: ensureSecret} {
		clientset := kubefake.NewClientset()
		kretrytest.Enforce(clientset)
		for _, value := range []string{"old", "new", "new"} {
			if err := ensure(t.Context(), clientset.CoreV1().Secrets("ns"), "s", map[string][]byte{"key": []byte(value)}); err != nil {
				t.Fatal(err)
			}
		}
		stored, err := clientset.Tracker().Get(corev1.SchemeGroupVersion.WithResource("secrets"), "ns", "s")
		if err != nil || string(stored.(*corev1.Secret).Data["key"]) != "new" || len(clientset.Actions()) != 3+writes {
			t.Errorf("stored %v after %d requests, want %d: %v", stored, len(clientset.Actions()), 3+writes, err)
		}
	}
}

func TestStoreCreatesAllOfTheDesiredObject(t *testing.T) {
	widgets := fake.NewSimpleClientset().ExampleV1().Widgets("ns")
	err := store(t.Context(), widgets, &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Name: "w", Annotations: map[string]string{"from": "desired"}}})
	if stored, _ := widgets.Get(t.Context(), "w", metav1.GetOptions{}); err != nil || stored.Annotations["from"] != "desired" {
		t.Errorf("stored %v: %v", stored, err)
	}
}

// restartedAfterRead scales the Widget up between a recipe's read and its delete.
type restartedAfterRead struct{ Widgets }

func (r restartedAfterRead) Get(ctx context.Context, name string, opts metav1.GetOptions) (*examplev1.Widget, error) {
	w, err := r.Widgets.Get(ctx, name, opts)
	return w, errors.Join(err, scaleUp(ctx, r.Widgets, name))
}

func TestDeleteRecipe(t *testing.T) {
	for i, tc := range []struct {
		recipe             recipe
		restarted, deleted bool
	}{{deleteIfStoppedByHand, false, true}, {deleteIfStopped, false, true}, {deleteIfStoppedByHand, true, true}, {deleteIfStopped, true, false}} {
		clientset := fake.NewSimpleClientset(&examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "w"}})
		kretrytest.Enforce(clientset)
		widgets := clientset.ExampleV1().Widgets("ns")
		cached, _ := widgets.Get(t.Context(), "w", metav1.GetOptions{})
		if tc.restarted {
			widgets = restartedAfterRead{widgets}
		}
		err := tc.recipe(t.Context(), widgets, cached)
		if _, readErr := widgets.Get(t.Context(), "w", metav1.GetOptions{}); err != nil || apierrors.IsNotFound(readErr) != tc.deleted {
			t.Errorf("case %d: got %v, and then read %v", i, err, readErr)
		}
	}
}
