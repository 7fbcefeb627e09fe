package e2e_test

import (
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/fake"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry/kretrytest"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// twin is one side of a comparison, with the object that it last read.
type twin struct {
	client exampleclient.WidgetInterface
	held   *examplev1.Widget
}

// TestKretrytestAnswersPlainRequestsAsTheServerDoes covers the requests that the
// engine would never make, such as one with no resourceVersion.
func TestKretrytestAnswersPlainRequestsAsTheServerDoes(t *testing.T) {
	ctx := t.Context()
	edited := func(w *twin, change func(*examplev1.Widget)) *examplev1.Widget {
		obj := w.held.DeepCopy()
		obj.Spec.Replicas++
		obj.Status.Replicas++
		change(obj)
		return obj
	}
	update := func(change func(*examplev1.Widget)) func(*twin) error {
		return func(w *twin) error {
			_, err := w.client.Update(ctx, edited(w, change), metav1.UpdateOptions{})
			return err
		}
	}
	read := func(w *twin) error {
		obj, err := w.client.Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			w.held = obj
		}
		return err
	}
	steps := []struct {
		title string
		do    func(*twin) error
	}{
		{"read", read},
		{"update", update(func(*examplev1.Widget) {})},
		{"update without a version", update(func(w *examplev1.Widget) { w.ResourceVersion = "" })},
		{"update another UID", update(func(w *examplev1.Widget) { w.UID = "other" })},
		{"read and toggle a finalizer", func(w *twin) error {
			if err := read(w); err != nil {
				return err
			}
			return update(func(w *examplev1.Widget) {
				if len(w.Finalizers) > 0 {
					w.Finalizers = nil
				} else {
					w.Finalizers = []string{"example.com/f"}
				}
			})(w)
		}},
		{"update status", func(w *twin) error {
			_, err := w.client.UpdateStatus(ctx, edited(w, func(w *examplev1.Widget) { w.Labels = map[string]string{"a": "b"} }), metav1.UpdateOptions{})
			return err
		}},
		{"patch", func(w *twin) error {
			_, err := w.client.Patch(ctx, name, types.MergePatchType, []byte(`{"spec":{"className":"c"},"status":{"replicas":9}}`), metav1.PatchOptions{})
			return err
		}},
		{"create", func(w *twin) error {
			_, err := w.client.Create(ctx, &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: examplev1.WidgetStatus{Replicas: 5}}, metav1.CreateOptions{})
			return err
		}},
		{"delete what was read", func(w *twin) error {
			return w.client.Delete(ctx, name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &w.held.UID, ResourceVersion: &w.held.ResourceVersion}})
		}},
		{"delete", func(w *twin) error { return w.client.Delete(ctx, name, metav1.DeleteOptions{}) }},
	}
	describe := func(w *twin, err error) string {
		obj, gone := w.client.Get(ctx, name, metav1.GetOptions{})
		if gone != nil {
			return fmt.Sprintf("%q, gone", apierrors.ReasonForError(err))
		}
		return fmt.Sprintf("%q, %+v %+v, generation %d, labels %v, finalizers %v, terminating %v, held is current %v", apierrors.ReasonForError(err),
			obj.Spec, obj.Status, obj.Generation, obj.Labels, obj.Finalizers, obj.DeletionTimestamp != nil, obj.ResourceVersion == w.held.ResourceVersion)
	}

	group := widgets.Clientset(t, server.Config()).ExampleV1()
	for seed := range 40 {
		enforced := fake.NewSimpleClientset()
		kretrytest.Enforce(enforced)
		namespace := testserver.Namespace()
		onServer, onFake := &twin{client: group.Widgets(namespace)}, &twin{client: enforced.ExampleV1().Widgets(namespace)}
		onServer.held, onFake.held = widgets.Create(t, onServer.client, name), widgets.Create(t, onFake.client, name)
		var done []string
		for _, index := range rapid.SliceOfN(rapid.IntRange(0, len(steps)-1), 15, 15).Example(seed) {
			step := steps[index]
			done = append(done, step.title)
			if fromServer, fromFake := describe(onServer, step.do(onServer)), describe(onFake, step.do(onFake)); fromServer != fromFake {
				t.Fatalf("after %q\nserver: %s\n  fake: %s", done, fromServer, fromFake)
			}
		}
	}
}
