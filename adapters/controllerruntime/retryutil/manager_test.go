package retryutil_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"
)

func widget(form, name string) client.Object {
	obj := map[string]client.Object{"typed": &Widget{}, "unstructured": &unstructured.Unstructured{}, "metadata": &metav1.PartialObjectMetadata{}}[form]
	if form != "typed" {
		obj.GetObjectKind().SetGroupVersionKind(widgetKind)
	}
	obj.SetNamespace("shop")
	obj.SetName(name)
	return obj
}

var widgets int

// settled returns an object that names a new Widget of the basic tier, which the cache has.
func (c *cluster) settled(t *testing.T, form string) client.Object {
	widgets++
	w := widget("typed", fmt.Sprint("w", widgets))
	must(t, errors.Join(setTier("basic")(w), c.direct.Create(t.Context(), w)))
	obj := widget(form, w.GetName())
	c.awaitCache(t, obj)
	return obj
}

// stale is like settled, but the server has since moved on to the gold tier.
func (c *cluster) stale(t *testing.T, form string) client.Object {
	obj := c.settled(t, form)
	c.freezeCache(t)
	must(t, c.direct.Patch(t.Context(), widget("typed", obj.GetName()),
		client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"labels":{"tier":"gold"}}}`))))
	return obj
}

func (c *cluster) storedTier(t *testing.T, obj client.Object) string {
	stored := &Widget{}
	must(t, c.direct.Get(t.Context(), client.ObjectKeyFromObject(obj), stored))
	return stored.Labels["tier"]
}

func toTier(obj client.Object, tier string) func() error {
	return func() error { return setTier(tier)(obj) }
}

func TestUnderAManager(t *testing.T) {
	c := startCluster(t)
	t.Run("requests", c.testRequests)
	t.Run("live reads", c.testLiveReads)
	t.Run("no live reads", c.testNoLiveReads)
	t.Run("stale cache", c.testStaleCache)
	t.Run("own writes", c.testOwnWrites)
	t.Run("unseen object", c.testUnseenObject)
}

func (c *cluster) testRequests(t *testing.T) {
	trust := []kretry.CallOption{kretry.TrustCached()}
	for _, tc := range []struct {
		form, tier string
		opts       []kretry.CallOption
		want       string
	}{
		{"typed", "basic", trust, ""},
		{"typed", "gold", trust, "PATCH"},
		{"typed", "basic", nil, "GET"},
		{"typed", "gold", nil, "PATCH"},
		{"metadata", "basic", trust, ""},
		{"metadata", "gold", trust, "PATCH"},
		// A manager's client does not cache these, so its first read needs no check.
		{"unstructured", "basic", nil, "GET"},
		{"unstructured", "gold", nil, "GET PUT"},
	} {
		for _, call := range []updateFunc{retryutil.Update, createOrUpdate} {
			obj := c.settled(t, tc.form)
			got := c.requestsOf(func() { must(t, call(t.Context(), c.GetClient(), obj, toTier(obj, tc.tier), tc.opts...)) })
			if got != tc.want || c.storedTier(t, obj) != tc.tier {
				t.Errorf("%s to %s with %d options: sent %q, want %q", tc.form, tc.tier, len(tc.opts), got, tc.want)
			}
		}
	}
	if got := c.requestsOf(func() { must(t, createOrUpdate(t.Context(), c.GetClient(), widget("typed", "new"), nil, trust...)) }); got != "POST" {
		t.Errorf("a create sent %q", got)
	}
}

// testLiveReads pins what controller-runtime does not document. The cached object
// needs no change, so only a live read can lead to a write.
func (c *cluster) testLiveReads(t *testing.T) {
	for wrapper, through := range map[string]client.Client{
		"plain": c.GetClient(), "field owner": client.WithFieldOwner(c.GetClient(), "owner"),
		"namespace": client.NewNamespacedClient(c.GetClient(), "shop"), "dry run": client.NewDryRunClient(c.GetClient()),
	} {
		want := "basic"
		if wrapper == "dry run" {
			want = "gold"
		}
		for _, tc := range []struct{ api, form, requests string }{
			{"retryutil", "typed", "GET PATCH"}, {"retryutil", "metadata", "GET PATCH"}, {"For", "typed", "GET PATCH"}, {"For", "unstructured", "GET PUT"},
		} {
			t.Run(wrapper+"/"+tc.api+"/"+tc.form, func(t *testing.T) {
				obj := c.stale(t, tc.form)
				key, live := client.ObjectKeyFromObject(obj), ctrlretry.For(through).Unstructured(widgetKind)
				var err error
				got := c.requestsOf(func() {
					switch {
					case tc.api == "retryutil":
						err = retryutil.Update(t.Context(), through, obj, toTier(obj, "basic"), kretry.Overwrite())
					case tc.form == "typed":
						obj, err = ctrlretry.Update(t.Context(), live, key, func(w *Widget) error { return setTier("basic")(w) })
					default:
						obj, err = ctrlretry.Update(t.Context(), live, key, func(u *unstructured.Unstructured) error { return setTier("basic")(u) })
					}
				})
				if must(t, err); got != tc.requests || c.storedTier(t, obj) != want {
					t.Errorf("sent %q and stored %s, want %q and %s", got, c.storedTier(t, obj), tc.requests, want)
				}
				if managers := fmt.Sprint(obj.GetManagedFields()); strings.Contains(managers, "owner") != (wrapper == "field owner") {
					t.Errorf("the field managers are %s", managers)
				}
			})
		}
	}
}

// noSubresourceReads is a wrapper that offers no way past the cache. With a nil
// error it is like a mock that fills in nothing.
type noSubresourceReads struct {
	client.Client
	err error
}

func (c noSubresourceReads) SubResource(name string) client.SubResourceClient {
	return refusingReads{c.Client.SubResource(name), c.err}
}

type refusingReads struct {
	client.SubResourceClient
	err error
}

func (c refusingReads) Get(context.Context, client.Object, client.Object, ...client.SubResourceGetOption) error {
	return c.err
}

func (c *cluster) testNoLiveReads(t *testing.T) {
	for _, refusal := range []error{errors.New("not implemented"), nil} {
		t.Run(fmt.Sprint(refusal), func(t *testing.T) {
			cached := noSubresourceReads{c.GetClient(), refusal}
			current, obj := c.settled(t, "typed"), c.stale(t, "typed")
			must(t, retryutil.Update(t.Context(), cached, current, toTier(current, "gold")))

			_, errFor := ctrlretry.Update(t.Context(), ctrlretry.For(cached), client.ObjectKeyFromObject(obj), func(*Widget) error { return nil })
			for _, err := range []error{errFor, retryutil.Update(t.Context(), cached, obj, toTier(obj, "basic"))} {
				if err == nil || !strings.Contains(err.Error(), "could not read past the client's cache") {
					t.Errorf("a no-op on a stale object gave %v", err)
				}
			}
			must(t, retryutil.Update(t.Context(), cached, obj, toTier(obj, "basic"), kretry.TrustCached()))

			_, err := ctrlretry.Update(t.Context(), ctrlretry.For(noSubresourceReads{c.direct, refusal}), client.ObjectKeyFromObject(obj),
				func(w *Widget) error { return setTier(w.Labels["tier"] + "en")(w) })
			if must(t, err); c.storedTier(t, obj) != "golden" {
				t.Errorf("through a client with no cache, stored %s", c.storedTier(t, obj))
			}
		})
	}
}

func (c *cluster) testStaleCache(t *testing.T) {
	obj := c.stale(t, "typed")
	got := c.requestsOf(func() {
		must(t, retryutil.Update(t.Context(), c.GetClient(), obj, func() error { return setTier(obj.GetLabels()["tier"] + "en")(obj) }, kretry.TrustCached()))
	})
	if got != "PATCH GET PATCH" || c.storedTier(t, obj) != "golden" {
		t.Errorf("sent %q and stored %s", got, c.storedTier(t, obj))
	}
}

// testOwnWrites makes several calls in one reconcile, while the cache shows none of them.
func (c *cluster) testOwnWrites(t *testing.T) {
	obj := c.settled(t, "typed")
	c.freezeCache(t)
	got := c.requestsOf(func() {
		for _, tier := range []string{"gold", "basic"} {
			must(t, retryutil.Update(t.Context(), c.GetClient(), obj, toTier(obj, tier), kretry.TrustCached()))
		}
	})
	if got != "PATCH PATCH" || c.storedTier(t, obj) != "basic" {
		t.Errorf("sent %q and stored %s", got, c.storedTier(t, obj))
	}
	must(t, c.GetClient().Update(t.Context(), obj))
}

// testUnseenObject is where controllerutil fails with AlreadyExists.
func (c *cluster) testUnseenObject(t *testing.T) {
	c.freezeCache(t)
	must(t, c.direct.Create(t.Context(), widget("typed", "unseen")))
	obj := widget("typed", "unseen")
	result, err := retryutil.CreateOrUpdate(t.Context(), c.GetClient(), obj, toTier(obj, "gold"), kretry.TrustCached())
	if must(t, err); result != controllerutil.OperationResultUpdated || c.storedTier(t, obj) != "gold" {
		t.Errorf("%s, and stored %s", result, c.storedTier(t, obj))
	}
}
