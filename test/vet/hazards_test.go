package vet_test

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
	hazards "github.com/retry-gen/retry-gen/test/vet/samples"
)

// TestHazardsAreReal shows that the reported code succeeds and loses data.
func TestHazardsAreReal(t *testing.T) {
	config := testserver.Start(t).Config()
	c, direct := runtimeClient(t, config), widgets.Clientset(t, config).ExampleV1().Widgets(testserver.Namespace())
	stored := func(t *testing.T, name string) *examplev1.Widget {
		w, err := direct.Get(t.Context(), name, metav1.GetOptions{})
		must(t, err)
		return w
	}

	t.Run("unlockedpatch", func(t *testing.T) {
		const mine, theirs = "example.com/mine", "example.com/theirs"
		patched, saved := widgets.Create(t, direct, "patched"), widgets.Create(t, direct, "saved")
		must(t, hazards.PatchFinalizer(t.Context(), c, patched.DeepCopy(), theirs))
		must(t, hazards.PatchFinalizer(t.Context(), c, patched, mine))
		if got := stored(t, "patched").Finalizers; !slices.Equal(got, []string{mine}) {
			t.Errorf("the patch left %v, want the rival's finalizer lost", got)
		}
		must(t, hazards.PatchFinalizer(t.Context(), c, saved.DeepCopy(), theirs))
		must(t, hazards.SaveFinalizer(t.Context(), c, saved, mine))
		if got := stored(t, "saved").Finalizers; !slices.Contains(got, mine) || !slices.Contains(got, theirs) {
			t.Errorf("Save left %v, want both finalizers", got)
		}
	})
	t.Run("earlyedit", func(t *testing.T) {
		w := widgets.Create(t, direct, "early")
		replicas := w.Spec.Replicas
		must(t, hazards.EditEarly(t.Context(), c, w))
		if got := stored(t, "early").Spec; got.ClassName == "early" || got.Replicas != replicas+1 {
			t.Errorf("stored %+v, want only mutate's edit", got)
		}
	})
	t.Run("stalevalue", func(t *testing.T) {
		held := widgets.Create(t, direct, "stale")
		for range 2 {
			_, err := hazards.CountFromHeld(t.Context(), direct, held)
			must(t, err)
		}
		if got := stored(t, "stale").Spec.Replicas - held.Spec.Replicas; got != 1 {
			t.Errorf("two increments added %d, want one of them lost", got)
		}
	})
}
