package writers_test

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/informers/externalversions"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

func TestASettledObjectCostsNoRequest(t *testing.T) {
	f, ctx := newFixture(t, 0), t.Context()
	w, err := f.writer.Update(ctx, f.get(), unchanged)
	must(t, err)
	w, err = f.writer.UpdateStatus(ctx, w, func(*examplev1.WidgetStatus) error { return nil })
	must(t, err)
	_, err = f.writer.SetStatus(ctx, w, &w.Status)
	must(t, err)
	_, err = f.writer.CreateOrUpdate(ctx, f.desired(), unchanged)
	must(t, err)
	f.wantRequests("")
}

// The cache shows none of the writes.
func TestABurstOfOwnWrites(t *testing.T) {
	const burst = 10
	t.Run("a writer makes one request for each", func(t *testing.T) {
		f, ctx := newFixture(t, 0), t.Context()
		f.lag.Hold()
		for i := range int32(burst) {
			_, err := f.writer.Update(ctx, f.get(), widgets.Add("u"))
			must(t, err)
			_, err = f.writer.SetStatus(ctx, f.get(), &examplev1.WidgetStatus{Replicas: i + 1})
			must(t, err)
			_, err = f.writer.CreateOrUpdate(ctx, f.desired(), widgets.Add("c"))
			must(t, err)
		}
		f.wantRequests(strings.Repeat("PATCH ", 3*burst))
		f.wantArgs(strings.TrimSpace(strings.Repeat("u c ", burst)))
	})
	t.Run("writing the lister's copy conflicts", func(t *testing.T) {
		f := newFixture(t, 0)
		f.lag.Hold()
		for range burst {
			cached, err := f.lister.Widgets(f.namespace).Get(name)
			must(t, err)
			w := cached.DeepCopy()
			w.Spec.Args = append(w.Spec.Args, "u")
			_, _ = f.client.Widgets(f.namespace).Update(t.Context(), w, metav1.UpdateOptions{})
		}
		f.wantRequests("PUT " + strings.Repeat("PUT:409 ", burst-1))
	})
	t.Run("RetryOnConflict makes two requests for each", func(t *testing.T) {
		f := newFixture(t, 0)
		for range burst {
			must(t, widgets.ByHand(t.Context(), f.client.Widgets(f.namespace), retry.DefaultRetry, name, widgets.Add("u")))
		}
		f.wantRequests(strings.Repeat("GET PUT ", burst))
	})
}

// Compared with the lister's copy, the second change would look like none.
func TestUndoingAWriteThatTheCacheLacks(t *testing.T) {
	f := newFixture(t, 0)
	f.lag.Hold()
	for _, replicas := range []int32{1, 0} {
		_, err := f.writer.SetStatus(t.Context(), f.get(), &examplev1.WidgetStatus{Replicas: replicas})
		must(t, err)
		if stored := f.live().Status.Replicas; stored != replicas {
			t.Errorf("stored %d replicas, want %d", stored, replicas)
		}
	}
}

func TestARivalsWriteIsKept(t *testing.T) {
	f := newFixture(t, 0)
	f.lag.Hold()
	f.rival(widgets.Add("r"))
	for _, token := range []string{"a", "b"} {
		_, err := f.writer.Update(t.Context(), f.get(), widgets.Add(token))
		must(t, err)
	}
	// The server applies a JSON patch before it compares versions, so this stale one draws a 422.
	f.wantRequests("PATCH:422 GET PATCH PATCH")
	f.wantArgs("r a b")
}

func TestAStaleStatusIsNotStored(t *testing.T) {
	f, ctx := newFixture(t, 0), t.Context()
	f.lag.Hold()
	f.rival(func(w *examplev1.Widget) error {
		w.Labels = map[string]string{"only": "metadata"}
		return nil
	})
	_, err := f.writer.SetStatus(ctx, f.get(), &examplev1.WidgetStatus{Replicas: 1})
	must(t, err)
	f.wantRequests("PATCH:409 GET PATCH")

	_, err = f.direct.UpdateStatusWithRetry(ctx, name, func(w *examplev1.Widget) error {
		meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{Type: "Failed", Status: metav1.ConditionTrue, Reason: "Evicted"})
		return nil
	})
	must(t, err)
	if _, err = f.writer.SetStatus(ctx, f.get(), &examplev1.WidgetStatus{Replicas: 2}); !apierrors.IsConflict(err) {
		t.Errorf("got %v, want a conflict", err)
	}
	f.wantRequests("PATCH:409 GET")
	if !meta.IsStatusConditionTrue(f.live().Status.Conditions, "Failed") {
		t.Error("the Failed condition was erased")
	}
}

func TestDeletionAndRecreationBehindTheCache(t *testing.T) {
	f, ctx := newFixture(t, 0), t.Context()
	f.lag.Hold()
	old := f.get()
	f.delete()
	if _, err := f.writer.Update(ctx, old, widgets.Add("lost")); kretry.ReasonFor(err) != kretry.ReasonGone {
		t.Errorf("got %v, want gone", err)
	}
	created, err := f.writer.CreateOrUpdate(ctx, f.desired(), widgets.Add("a"))
	must(t, err)
	if f.get().UID != created.UID {
		t.Error("Get returns the deleted Widget")
	}
	if _, err := f.writer.Update(ctx, old, widgets.Add("lost")); kretry.ReasonFor(err) != kretry.ReasonReplaced {
		t.Errorf("got %v, want replaced", err)
	}
	f.requests.take()
	_, err = f.writer.Update(ctx, f.get(), widgets.Add("b"))
	must(t, err)
	f.wantRequests("PATCH")
	f.wantArgs("a b")
}

func TestAnObjectThatTheCacheLacks(t *testing.T) {
	f, ctx := newFixture(t, 0), t.Context()
	f.lag.Hold()
	child := f.desired()
	child.Name = "child"
	created, err := f.writer.CreateOrUpdate(ctx, child, unchanged)
	must(t, err)
	f.wantRequests("POST")
	_, err = f.writer.Update(ctx, created, widgets.Add("a"))
	must(t, err)
	f.wantRequests("GET PATCH")
	_, err = f.writer.CreateOrUpdate(ctx, child, unchanged)
	must(t, err)
	f.wantRequests("POST:409 GET")

	must(t, f.direct.Delete(ctx, child.Name, metav1.DeleteOptions{}))
	_, err = f.writer.CreateOrUpdate(ctx, child, unchanged)
	must(t, err)
	f.wantRequests("POST")
}

func TestTheLastFinalizerIsRemovedOnce(t *testing.T) {
	f := newFixture(t, 0)
	f.rival(func(w *examplev1.Widget) error {
		w.Finalizers = []string{"example.com/last"}
		return nil
	})
	f.delete()
	f.awaitCache()
	f.lag.Hold()
	for range 2 {
		_, err := f.writer.Update(t.Context(), f.get(), func(w *examplev1.Widget) error {
			w.Finalizers = nil
			return nil
		})
		must(t, err)
	}
	f.wantRequests("PUT")
}

func TestAWriteKeepsWhatATransformStripped(t *testing.T) {
	f := newFixture(t, 0, externalversions.WithTransform(func(obj any) (any, error) {
		obj.(*examplev1.Widget).Spec.Config = nil
		return obj, nil
	}))
	f.rival(widgets.Grow(10))
	f.rival(widgets.Add("r"))
	f.awaitCache()
	w, err := f.writer.SetStatus(t.Context(), f.get(), &examplev1.WidgetStatus{Replicas: 1})
	must(t, err)
	f.awaitCache()
	w, err = f.writer.Update(t.Context(), w, widgets.Add("a"))
	must(t, err)
	f.wantRequests("PATCH PATCH")
	if len(w.Spec.Config) != 1 {
		t.Errorf("spec.config is %v", w.Spec.Config)
	}
}

func TestAForgottenNamespaceIsNamed(t *testing.T) {
	f := newFixture(t, 0)
	desired := f.desired()
	desired.Namespace = ""
	_, err := f.writer.CreateOrUpdate(t.Context(), desired, unchanged)
	if kretry.ReasonFor(err) != kretry.ReasonRejected || !strings.Contains(err.Error(), "namespace") {
		t.Errorf("got %v, want a refusal that mentions the namespace", err)
	}
}
