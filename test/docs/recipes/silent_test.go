package recipes

import (
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/fake"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// These are the claims under "What changes silently" in docs/migrating.md.
func TestWhatChangesSilently(t *testing.T) {
	failingOnce := func(verb string, injected error, mutate widgets.Mutate, opts ...kretry.CallOption) error {
		clientset := fake.NewSimpleClientset(&examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "w"}})
		clientset.PrependReactor(verb, "*", func(clienttesting.Action) (bool, runtime.Object, error) {
			err := injected
			injected = nil
			return err != nil, nil, err
		})
		_, err := clientset.ExampleV1().Widgets("ns").UpdateWithRetry(t.Context(), "w", mutate, opts...)
		return err
	}
	change, keep := widgets.Add("x"), func(*examplev1.Widget) error { return nil }
	refused, boom := apierrors.NewBadRequest("refused"), errors.New("boom")
	forbidden := apierrors.NewForbidden(examplev1.SchemeGroupVersion.WithResource("widgets").GroupResource(), "w", boom)

	wrapped := failingOnce("update", refused, change)
	_, asserted := wrapped.(*apierrors.StatusError) //nolint:errorlint // This is the mistake that the docs warn of.
	for claim, holds := range map[string]bool{
		"a type assertion fails":            !asserted,
		"errors.As and the predicates work": errors.As(wrapped, new(*apierrors.StatusError)) && errors.Is(wrapped, refused) && apierrors.IsBadRequest(wrapped),
		"a no-op is skipped":                failingOnce("update", refused, keep) == nil,
		"AlwaysWrite sends it":              errors.Is(failingOnce("update", refused, keep, kretry.AlwaysWrite()), refused),
		"a one-shot error is retried":       failingOnce("update", boom, change) == nil && failingOnce("get", boom, change) == nil,
		"NoWait returns it":                 errors.Is(failingOnce("update", boom, change, kretry.NoWait()), boom),
		"a call needs the get verb":         apierrors.IsForbidden(failingOnce("get", forbidden, change)),
	} {
		if !holds {
			t.Errorf("it is not true that %s", claim)
		}
	}
}
