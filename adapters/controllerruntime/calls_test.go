package controllerruntime_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	"github.com/retry-gen/retry-gen/kretry"
)

var writeModes = map[string][]kretry.CallOption{"put": nil, "patch": {kretry.WithPatch()}}

func countUnstructured(path ...string) func(*unstructured.Unstructured) error {
	return func(u *unstructured.Unstructured) error {
		n, _, err := unstructured.NestedInt64(u.Object, path...)
		return errors.Join(err, unstructured.SetNestedField(u.Object, n+1, path...))
	}
}

func TestConflictKeepsBothChanges(t *testing.T) {
	type callFunc func(context.Context, *ctrlretry.Client, ...kretry.CallOption) (client.Object, error)
	for name, tc := range map[string]struct {
		call                 callFunc
		wantSpec, wantStatus int32
	}{
		"Update": {func(ctx context.Context, c *ctrlretry.Client, opts ...kretry.CallOption) (client.Object, error) {
			return ctrlretry.Update(ctx, c, web, count, opts...)
		}, 3, 0},
		"UpdateStatus": {func(ctx context.Context, c *ctrlretry.Client, opts ...kretry.CallOption) (client.Object, error) {
			return ctrlretry.UpdateStatus(ctx, c, web, countInStatus, opts...)
		}, 2, 1},
		"CreateOrUpdate": {func(ctx context.Context, c *ctrlretry.Client, opts ...kretry.CallOption) (client.Object, error) {
			return ctrlretry.CreateOrUpdate(ctx, c, web, count, opts...)
		}, 3, 0},
		"unstructured Update": {func(ctx context.Context, c *ctrlretry.Client, opts ...kretry.CallOption) (client.Object, error) {
			return ctrlretry.Update(ctx, c.Unstructured(deploymentKind), web, countUnstructured("spec", "minReadySeconds"), opts...)
		}, 3, 0},
		"unstructured UpdateStatus": {func(ctx context.Context, c *ctrlretry.Client, opts ...kretry.CallOption) (client.Object, error) {
			return ctrlretry.UpdateStatus(ctx, c.Unstructured(deploymentKind), web, countUnstructured("status", "replicas"), opts...)
		}, 2, 1},
	} {
		for mode, opts := range writeModes {
			t.Run(name+"/"+mode, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					server := newFake()
					c := ctrlretry.NewUncached(afterFirstRead(server, func() {
						_, err := ctrlretry.Update(t.Context(), ctrlretry.NewUncached(server), web, count)
						must(t, err)
					}))
					var report kretry.Report
					answer, err := tc.call(t.Context(), c, append(opts, kretry.WithReport(&report))...)
					must(t, err)
					got := stored(t, server)
					if got.Spec.MinReadySeconds != tc.wantSpec || got.Status.Replicas != tc.wantStatus || report.Attempts != 2 {
						t.Errorf("spec %d, status %d, %d attempts; want %d, %d, 2",
							got.Spec.MinReadySeconds, got.Status.Replicas, report.Attempts, tc.wantSpec, tc.wantStatus)
					}
					if answer.GetResourceVersion() != got.ResourceVersion {
						t.Errorf("returned resourceVersion %s, stored %s", answer.GetResourceVersion(), got.ResourceVersion)
					}
				})
			})
		}
	}
}

func TestCreateOrUpdateCreates(t *testing.T) {
	server, key := newFake(), client.ObjectKey{Namespace: "shop", Name: "new"}
	var report kretry.Report
	_, err := ctrlretry.CreateOrUpdate(t.Context(), ctrlretry.NewUncached(server).Unstructured(deploymentKind), key,
		countUnstructured("spec", "minReadySeconds"), kretry.WithReport(&report))
	must(t, err)
	got := &appsv1.Deployment{}
	must(t, server.Get(t.Context(), key, got))
	if !report.Created || got.Spec.MinReadySeconds != 1 {
		t.Errorf("report %+v, stored %d", report, got.Spec.MinReadySeconds)
	}
}

func TestClusterScopedKindIgnoresNamespace(t *testing.T) {
	server := newFake()
	_, err := ctrlretry.CreateOrUpdate(t.Context(), ctrlretry.NewUncached(server), web, func(*corev1.Node) error { return nil })
	must(t, err)
	must(t, server.Get(t.Context(), client.ObjectKey{Name: web.Name}, &corev1.Node{}))
}

func TestReadsBypassTheCache(t *testing.T) {
	server := newFake()
	cached := interceptor.NewClient(server, interceptor.Funcs{
		Get: func(context.Context, client.WithWatch, client.ObjectKey, client.Object, ...client.GetOption) error {
			t.Error("read through the manager's client")
			return nil
		},
	})
	stale := stored(t, server)
	_, err := ctrlretry.Update(t.Context(), ctrlretry.NewUncached(server), web, count)
	must(t, err)

	before := stale.DeepCopy()
	got, err := ctrlretry.Update(t.Context(), ctrlretry.New(cluster{cached, server}), web, count, kretry.From(stale))
	must(t, err)
	if got.Spec.MinReadySeconds != 3 {
		t.Errorf("counted to %d, want 3", got.Spec.MinReadySeconds)
	}
	if !equality.Semantic.DeepEqual(before, stale) {
		t.Error("the held object was changed")
	}
}

// A broken answer can be half decoded into the object that was sent.
func TestResendIsTheSameObject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, sends := newFake(), 0
		breakFirst := func(obj client.Object, send func() error) error {
			if sends++; sends%2 == 1 {
				*obj.(*appsv1.Deployment) = appsv1.Deployment{}
				return io.ErrUnexpectedEOF
			}
			return send()
		}
		c := ctrlretry.NewUncached(interceptor.NewClient(server, interceptor.Funcs{
			Update: func(ctx context.Context, c client.WithWatch, obj client.Object, _ ...client.UpdateOption) error {
				return breakFirst(obj, func() error { return c.Update(ctx, obj) })
			},
			SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, obj client.Object, _ ...client.SubResourceUpdateOption) error {
				return breakFirst(obj, func() error { return c.Status().Update(ctx, obj) })
			},
		}))
		_, err := ctrlretry.Update(t.Context(), c, web, count)
		must(t, err)
		got, err := ctrlretry.UpdateStatus(t.Context(), c, web, countInStatus)
		must(t, err)
		if got.Spec.MinReadySeconds != 2 || got.Status.Replicas != 1 || sends != 4 {
			t.Errorf("spec %d, status %d, %d sends; want 2, 1, 4", got.Spec.MinReadySeconds, got.Status.Replicas, sends)
		}
	})
}

func TestErrorsAreKretrys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newFake()
		c := ctrlretry.NewUncached(server)

		_, err := ctrlretry.Update(t.Context(), c, web, func(*corev1.ConfigMap) error { return nil })
		if !kretry.IsGone(err) || !strings.HasPrefix(err.Error(), `update core/v1.ConfigMap "shop/web"`) {
			t.Errorf("missing object: %v", err)
		}

		_, err = ctrlretry.Update(t.Context(), c, web, func(d *appsv1.Deployment) error { return errors.Join(count(d), countInStatus(d)) })
		if !errors.Is(err, kretry.ErrPartialWrite) || !strings.HasPrefix(err.Error(), `update apps/v1.Deployment "shop/web"`) {
			t.Errorf("status through Update: %v", err)
		}

		_, err = ctrlretry.Update(t.Context(), c.Unstructured(deploymentKind), web, func(u *unstructured.Unstructured) error {
			u.SetKind("StatefulSet")
			return nil
		})
		if !errors.Is(err, kretry.ErrIdentityChanged) {
			t.Errorf("changed kind: %v", err)
		}

		_, err = ctrlretry.Update(t.Context(), ctrlretry.NewUncached(afterFirstRead(server, func() {
			must(t, server.Delete(t.Context(), stored(t, server)))
			must(t, server.Create(t.Context(), &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: web.Namespace, Name: web.Name, UID: "second"}}))
		})), web, count)
		if !errors.Is(err, kretry.ErrReplaced) || stored(t, server).Spec.MinReadySeconds != 0 {
			t.Errorf("recreated object: %v", err)
		}
	})
}

func TestClientOptionsAreDefaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		update := func(opts ...kretry.CallOption) error {
			server := newFake()
			_, err := ctrlretry.Update(t.Context(), ctrlretry.NewUncached(afterFirstRead(server, func() {
				must(t, server.Update(t.Context(), stored(t, server)))
			}), kretry.WithMaxAttempts(1)), web, count, opts...)
			return err
		}
		if err := update(); !errors.Is(err, kretry.ErrExhausted) {
			t.Errorf("got %v, want ErrExhausted", err)
		}
		must(t, update(kretry.WithMaxAttempts(2)))
	})
}

func TestFakeWithoutStatusSubresource(t *testing.T) {
	widget := &unstructured.Unstructured{}
	widget.SetGroupVersionKind(schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"})
	widget.SetName("web")
	c := ctrlretry.NewUncached(fake.NewClientBuilder().WithScheme(runtime.NewScheme()).WithObjects(widget).Build())
	_, err := ctrlretry.UpdateStatus(t.Context(), c.Unstructured(widget.GroupVersionKind()), client.ObjectKeyFromObject(widget), countUnstructured("status", "replicas"))
	if !errors.Is(err, kretry.ErrNoSubresource) {
		t.Errorf("got %v, want ErrNoSubresource", err)
	}
}

type unregistered struct{ appsv1.Deployment }

func refusal[T client.Object](ctx context.Context, c *ctrlretry.Client, key client.ObjectKey) error {
	_, err := ctrlretry.Update(ctx, c, key, func(T) error { return errors.New("mutate ran") })
	return err
}

func TestRefusalsReachObservers(t *testing.T) {
	var observed []error
	ctx, c := kretry.NewContext(t.Context(), kretry.WithObserver(kretry.Observer{
		End: func(_ context.Context, _ kretry.Call, event kretry.EndEvent) { observed = append(observed, event.Err) },
	})), ctrlretry.NewUncached(newFake())
	_, nilParent := ctrlretry.UpdateScale(ctx, c, nil, scaleUp)
	_, nilClient := ctrlretry.UpdateScale(ctx, ctrlretry.For(nil), &appsv1.Deployment{}, scaleUp)
	_, nilMutate := ctrlretry.Update[*unstructured.Unstructured](ctx, c.Unstructured(deploymentKind), web, nil)
	for _, tc := range []struct {
		err    error
		remedy string
	}{
		{refusal[*appsv1.Deployment](ctx, nil, web), "make a Client with New"},
		{refusal[*appsv1.Deployment](ctx, &ctrlretry.Client{}, web), "make a Client with New"},
		{refusal[*appsv1.Deployment](ctx, ctrlretry.NewUncached(nil), web), "make a Client with New"},
		{refusal[*appsv1.Deployment](ctx, c, client.ObjectKey{Name: "web"}), "set the key's Namespace"},
		{refusal[*appsv1.Deployment](ctx, c, client.ObjectKey{Namespace: "shop"}), "the name is empty"},
		{refusal[client.Object](ctx, c, web), "pointer to an API type"},
		{refusal[*metav1.PartialObjectMetadata](ctx, c, web), "use the kind's own type"},
		{refusal[*unstructured.Unstructured](ctx, c, web), "Unstructured(kind)"},
		{refusal[*unregistered](ctx, c, web), "add the type to the client's scheme"},
		{nilMutate, "mutate is nil"},
		{nilParent, "the object is nil"},
		{nilClient, "make a Client with New"},
	} {
		if !errors.Is(tc.err, kretry.ErrInvalidOption) || !strings.Contains(tc.err.Error(), tc.remedy) || !slices.Contains(observed, tc.err) {
			t.Errorf("got %v, want observers to see ErrInvalidOption and %q", tc.err, tc.remedy)
		}
	}
}

func TestUnstructuredEdits(t *testing.T) {
	fake := newFake()
	c := ctrlretry.NewUncached(fake).Unstructured(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	key := client.ObjectKeyFromObject(stored(t, fake))
	_, err := ctrlretry.Update(t.Context(), c, key, func(u *unstructured.Unstructured) error {
		u.Object["spec"].(map[string]any)["minReadySeconds"] = 4 // an int, which DeepCopy panics on
		return nil
	})
	if must(t, err); stored(t, fake).Spec.MinReadySeconds != 4 {
		t.Errorf("stored %+v", stored(t, fake).Spec)
	}
	_, err = ctrlretry.Update(t.Context(), c, key, func(u *unstructured.Unstructured) error {
		u.SetKind("DaemonSet")
		return nil
	})
	if kretry.ReasonFor(err) != kretry.ReasonIdentityChanged {
		t.Errorf("a changed kind gave %q: %v", kretry.ReasonFor(err), err)
	}
}
