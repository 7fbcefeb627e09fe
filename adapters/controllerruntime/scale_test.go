package controllerruntime_test

import (
	"errors"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	"github.com/retry-gen/retry-gen/kretry"
)

func scaleUp(s *autoscalingv1.Scale) error {
	s.Spec.Replicas++
	return nil
}

// The fake stores the whole parent that a scale update is given.
func TestUpdateScaleKeepsTheRestOfAFakesParent(t *testing.T) {
	for _, parent := range []client.Object{stored(t, newFake()), &unstructured.Unstructured{}, &metav1.PartialObjectMetadata{}} {
		parent.GetObjectKind().SetGroupVersionKind(deploymentKind)
		parent.SetNamespace(web.Namespace)
		parent.SetName(web.Name)
		server, runs := newFake(), 0
		c := ctrlretry.For(server)
		scale, err := ctrlretry.UpdateScale(t.Context(), c, parent, func(s *autoscalingv1.Scale) error {
			if runs++; runs == 1 {
				_, err := ctrlretry.Update(t.Context(), c, web, count)
				must(t, err)
			}
			return scaleUp(s)
		})
		must(t, err)
		scale, err = ctrlretry.UpdateScale(t.Context(), c, parent, scaleUp, kretry.From(scale))
		must(t, err)
		got := stored(t, server)
		if *got.Spec.Replicas != 3 || got.Spec.MinReadySeconds != 2 || runs != 2 || scale.ResourceVersion != got.ResourceVersion {
			t.Errorf("%T: after %d runs, stored %v and returned %v", parent, runs, got, scale)
		}
	}
}

func TestUpdateScalePinsTheParentsUID(t *testing.T) {
	server := newFake()
	parent := stored(t, server)
	parent.UID = "earlier"
	if _, err := ctrlretry.UpdateScale(t.Context(), ctrlretry.For(server), parent, scaleUp); !errors.Is(err, kretry.ErrReplaced) {
		t.Errorf("got %v, want ErrReplaced", err)
	}
}
