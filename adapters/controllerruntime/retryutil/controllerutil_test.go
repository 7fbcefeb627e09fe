package retryutil_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"
)

type createOrUpdateFunc func(context.Context, client.Client, client.Object, controllerutil.MutateFn) (controllerutil.OperationResult, error)

func ours(opts ...kretry.CallOption) createOrUpdateFunc {
	return func(ctx context.Context, c client.Client, obj client.Object, mutate controllerutil.MutateFn) (controllerutil.OperationResult, error) {
		return retryutil.CreateOrUpdate(ctx, c, obj, mutate, opts...)
	}
}

var errMutate = errors.New("mutate failed")

func setTier(tier string) func(client.Object) error {
	return func(obj client.Object) error {
		obj.SetLabels(map[string]string{"tier": tier})
		return nil
	}
}

var sideBySide = []struct {
	title  string
	exists bool
	mutate func(client.Object) error
	want   string
}{
	{"create", false, setTier("gold"), "created"},
	{"create from the template alone", false, func(client.Object) error { return nil }, "created"},
	{"no-op", true, setTier("basic"), "unchanged"},
	{"change", true, setTier("gold"), "updated"},
	{"a change that the server undoes", true, func(obj client.Object) error { obj.SetGeneration(9); return nil }, "updated"},
	{"mutate fails", true, func(obj client.Object) error { return errors.Join(setTier("gold")(obj), errMutate) }, "unchanged, mutate's error"},
	{"mutate fails on a create", false, func(client.Object) error { return errMutate }, "unchanged, mutate's error"},
	{"mutate changes the name", true, func(obj client.Object) error { obj.SetName("other"); return nil }, "unchanged, an error"},
	{"mutate changes the namespace of a create", false, func(obj client.Object) error { obj.SetNamespace("other"); return nil }, "unchanged, an error"},
}

func TestCreateOrUpdateKeepsControllerutilsResults(t *testing.T) {
	live, plainFake := startCluster(t), fake.NewClientBuilder().WithScheme(widgetScheme()).Build()
	names := 0
	for backend, b := range map[string]struct{ client, store client.Client }{
		"fake": {plainFake, plainFake}, "uncached": {live.direct, live.direct},
		"manager": {live.GetClient(), live.direct}, "dry run": {client.NewDryRunClient(live.GetClient()), live.direct},
	} {
		for _, tc := range sideBySide {
			for _, form := range []string{"typed", "unstructured"} {
				outcome := func(createOrUpdate createOrUpdateFunc) string {
					names++
					name := fmt.Sprint("w", names)
					if existing := widget("typed", name); tc.exists {
						must(t, errors.Join(setTier("basic")(existing), b.store.Create(t.Context(), existing)))
						if b.client != b.store {
							live.awaitCache(t, existing)
						}
					}
					obj := widget(form, name)
					obj.SetAnnotations(map[string]string{"from": "the template"})
					result, err := createOrUpdate(t.Context(), b.client, obj, func() error { return tc.mutate(obj) })
					stored := widget(form, name)
					must(t, client.IgnoreNotFound(b.store.Get(t.Context(), client.ObjectKeyFromObject(stored), stored)))
					switch {
					case errors.Is(err, errMutate):
						return fmt.Sprintf("%s, mutate's error; stored %s", result, content(t, stored))
					case err != nil:
						return fmt.Sprintf("%s, an error; stored %s", result, content(t, stored))
					}
					return fmt.Sprintf("%s; stored %s; holds %s, current: %t",
						result, content(t, stored), content(t, obj), obj.GetResourceVersion() == stored.GetResourceVersion())
				}
				want := outcome(controllerutil.CreateOrUpdate)
				if !strings.HasPrefix(want, tc.want+";") {
					t.Errorf("%s, %s, %s: controllerutil gave %s, want %s", backend, form, tc.title, want, tc.want)
				}
				for _, createOrUpdate := range []createOrUpdateFunc{ours(), ours(kretry.TrustCached())} {
					if got := outcome(createOrUpdate); got != want {
						t.Errorf("%s, %s, %s:\n got %s\nwant %s", backend, form, tc.title, got, want)
					}
				}
			}
		}
	}
}

// content is all of obj that does not differ between two objects made alike.
func content(t *testing.T, obj client.Object) string {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj.DeepCopyObject())
	must(t, err)
	for _, field := range []string{"name", "uid", "resourceVersion", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(fields, "metadata", field)
	}
	return fmt.Sprint(fields)
}
