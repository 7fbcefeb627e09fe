package retryutil_test

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"
)

type updateFunc func(context.Context, client.Client, client.Object, func() error, ...kretry.CallOption) error

func createOrUpdate(ctx context.Context, c client.Client, obj client.Object, mutate func() error, opts ...kretry.CallOption) error {
	_, err := retryutil.CreateOrUpdate(ctx, c, obj, mutate, opts...)
	return err
}

var calls = map[string]updateFunc{"Update": retryutil.Update, "UpdateStatus": retryutil.UpdateStatus, "CreateOrUpdate": createOrUpdate}

// embedding has the DeepCopyObject of another type.
type embedding struct{ unstructured.Unstructured }

// forms returns the named Deployment in each form that a client.Object can take.
func forms(name string) map[string]client.Object {
	all := map[string]client.Object{
		"typed": &appsv1.Deployment{}, "unstructured": &unstructured.Unstructured{}, "embedding": &embedding{}, "metadata": &metav1.PartialObjectMetadata{},
	}
	for _, obj := range all {
		obj.GetObjectKind().SetGroupVersionKind(deploymentKind)
		obj.SetNamespace("shop")
		obj.SetName(name)
	}
	return all
}

func TestEveryFormSurvivesAConflict(t *testing.T) {
	for form, obj := range forms("web") {
		server := newFake()
		must(t, retryutil.Update(t.Context(), withRival(t, server), obj, func() error {
			if kind := obj.GetObjectKind().GroupVersionKind(); kind != deploymentKind {
				t.Errorf("%s: mutate saw the kind %q", form, kind)
			}
			obj.SetLabels(map[string]string{"runs": obj.GetLabels()["runs"] + "x"})
			return nil
		}))
		got := read(t, server, "web")
		if got.Labels["runs"] != "x" || got.Spec.MinReadySeconds != 2 {
			t.Errorf("%s: stored %v and a count of %d", form, got.Labels, got.Spec.MinReadySeconds)
		}
		if obj.GetResourceVersion() != got.ResourceVersion || obj.GetLabels()["runs"] != "x" || obj.GetObjectKind().GroupVersionKind() != deploymentKind {
			t.Errorf("%s: the caller holds %v", form, obj)
		}
	}
}

func TestEveryFormIsTheTemplateOfACreate(t *testing.T) {
	for form, obj := range forms("new") {
		server := newFake()
		obj.SetAnnotations(map[string]string{"from": "the template"})
		if u, ok := obj.(*unstructured.Unstructured); ok {
			u.Object["spec"] = map[string]any{"minReadySeconds": 4} // an int, which DeepCopy panics on
			u.SetResourceVersion("7")
		}
		result, err := retryutil.CreateOrUpdate(t.Context(), server, obj, nil)
		must(t, err)
		if got := read(t, server, "new"); result != controllerutil.OperationResultCreated || got.Annotations["from"] == "" || obj.GetResourceVersion() != got.ResourceVersion {
			t.Errorf("%s: %s, and stored %v", form, result, got)
		}
	}
}

func TestTheRestOfAReconcileDoesNotConflict(t *testing.T) {
	server := newFake()
	d := read(t, server, "web")
	must(t, retryutil.Update(t.Context(), server, d, counting(d)))
	must(t, retryutil.UpdateStatus(t.Context(), server, d, func() error { d.Status.Replicas = 5; return nil }))
	d.Spec.MinReadySeconds++
	must(t, server.Update(t.Context(), d))
	if got := read(t, server, "web"); got.Spec.MinReadySeconds != 3 || got.Status.Replicas != 5 {
		t.Errorf("stored %v", got)
	}
}

func TestAnErrorLeavesTheObjectAsItWas(t *testing.T) {
	refused := apierrors.NewBadRequest("refused")
	for name, call := range calls {
		for how, end := range map[string]func() error{
			"mutate fails": func() error { return refused }, "mutate panics": func() error { panic(refused) }, "the write fails": func() error { return nil },
		} {
			c := interceptor.NewClient(newFake(), interceptor.Funcs{
				Update: func(context.Context, client.WithWatch, client.Object, ...client.UpdateOption) error { return refused },
				SubResourceUpdate: func(context.Context, client.Client, string, client.Object, ...client.SubResourceUpdateOption) error {
					return refused
				},
			})
			d := named("web")
			d.Labels = map[string]string{"mine": "yes"}
			before := d.DeepCopy()
			err := func() (err error) {
				defer func() {
					if p := recover(); p != nil {
						err = p.(error)
					}
				}()
				return call(t.Context(), c, d, func() error {
					metav1.SetMetaDataLabel(&d.ObjectMeta, "mine", "edited")
					return end()
				})
			}()
			if !errors.Is(err, refused) || !reflect.DeepEqual(d, before) {
				t.Errorf("%s, %s: got %v and %v", name, how, err, d)
			}
		}
	}
}

func TestSkipLeavesTheStoredObject(t *testing.T) {
	d := named("web")
	must(t, retryutil.Update(t.Context(), newFake(), d, func() error { return errors.Join(counting(d)(), kretry.ErrSkip) }))
	if d.Spec.MinReadySeconds != 1 || d.UID != "first" {
		t.Errorf("the caller holds %v", d)
	}
}

func TestTheObjectPinsItsUID(t *testing.T) {
	for name, call := range calls {
		replaced, deleted := named("web"), named("deleted")
		replaced.UID, deleted.UID = "earlier", "earlier"
		if err := call(t.Context(), newFake(), replaced, counting(replaced)); !errors.Is(err, kretry.ErrReplaced) {
			t.Errorf("%s of a replaced object: %v", name, err)
		}
		if err := call(t.Context(), newFake(), deleted, counting(deleted)); !apierrors.IsNotFound(err) {
			t.Errorf("%s of a deleted object: %v", name, err)
		}
	}
}

func TestOptionsMayBeGivenTheObjectItself(t *testing.T) {
	server := newFake()
	d := read(t, server, "web")
	setStatus := func() error { d.Status.Replicas++; return nil }
	must(t, retryutil.UpdateStatus(t.Context(), server, d, setStatus, kretry.IfUnchanged(d), kretry.From(d)))
	if err := retryutil.UpdateStatus(t.Context(), withRival(t, server), d, setStatus, kretry.IfUnchanged(d)); !apierrors.IsConflict(err) {
		t.Errorf("after a change to the spec, got %v", err)
	}
	if got := read(t, server, "web").Status.Replicas; got != 1 {
		t.Errorf("stored %d replicas, want 1", got)
	}
}

func TestCreateOrUpdateFillsInTheCallersReport(t *testing.T) {
	var report kretry.Report
	result, err := retryutil.CreateOrUpdate(t.Context(), newFake(), named("new"), nil, kretry.WithReport(&report))
	if must(t, err); result != controllerutil.OperationResultCreated || !report.Created {
		t.Errorf("got %s and %+v", result, report)
	}
}

func TestClusterScopedKindIgnoresNamespace(t *testing.T) {
	server := newFake()
	must(t, createOrUpdate(t.Context(), server, &corev1.Node{ObjectMeta: named("node").ObjectMeta}, nil))
	must(t, server.Get(t.Context(), client.ObjectKey{Name: "node"}, &corev1.Node{}))
}

type unregistered struct{ appsv1.Deployment }

func TestRefusalsReachObservers(t *testing.T) {
	all := maps.Clone(calls)
	for name, save := range map[string]func(context.Context, client.Client, client.Object, client.Object, ...kretry.CallOption) error{
		"Save": retryutil.Save, "SaveStatus": retryutil.SaveStatus,
	} {
		all[name] = func(ctx context.Context, c client.Client, obj client.Object, _ func() error, opts ...kretry.CallOption) error {
			before := obj
			if v := reflect.ValueOf(obj); v.IsValid() && !v.IsNil() {
				copied := reflect.New(v.Type().Elem())
				copied.Elem().Set(v.Elem())
				before = copied.Interface().(client.Object)
			}
			return save(ctx, c, before, obj, opts...)
		}
	}
	all["Delete"] = func(ctx context.Context, c client.Client, obj client.Object, check func() error, opts ...kretry.CallOption) error {
		_, err := retryutil.Delete(ctx, c, obj, check, opts...)
		return err
	}
	for name, call := range all {
		for _, tc := range []struct {
			c      client.Client
			obj    client.Object
			remedy string
		}{
			{nil, named("web"), "the client is nil"},
			{newFake(), nil, "object is nil"},
			{newFake(), (*appsv1.Deployment)(nil), "object is nil"},
			{newFake(), named(""), "the name is empty"},
			{newFake(), &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}}, "the kind is namespaced"},
			{newFake(), &unstructured.Unstructured{}, "set the object's apiVersion and kind"},
			{newFake(), &metav1.PartialObjectMetadata{}, "set the object's apiVersion and kind"},
			{newFake(), &unregistered{*named("web")}, "add the type to the client's scheme"},
		} {
			var observed error
			err := call(t.Context(), tc.c, tc.obj, func() error { return errors.New("mutate ran") }, kretry.WithObserver(kretry.Observer{
				End: func(_ context.Context, _ kretry.Call, event kretry.EndEvent) { observed = event.Err },
			}))
			if !errors.Is(err, kretry.ErrInvalidOption) || !strings.Contains(err.Error(), tc.remedy) || !errors.Is(observed, err) {
				t.Errorf("%s: got %v and observed %v, want ErrInvalidOption and %q", name, err, observed, tc.remedy)
			}
		}
	}
}

// Without a resourceVersion, the caller's next plain update would overwrite a rival's.
func TestADryRunLeavesTheResourceVersion(t *testing.T) {
	for name, call := range calls {
		server := newFake()
		d, want := named("web"), read(t, server, "web").ResourceVersion
		must(t, call(t.Context(), server, d, func() error { return nil },
			kretry.AlwaysWrite(), kretry.WithUpdateOptions(metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})))
		if d.ResourceVersion != want {
			t.Errorf("%s left the resourceVersion %q, want %q", name, d.ResourceVersion, want)
		}
	}
}

func TestAStalePatchOnTheFakeIsNoLostReply(t *testing.T) {
	for name, rivals := range map[string][]string{"a longer list": {"a.io/x", "b.io/x", "c.io/x"}, "a shorter list": {"a.io/x"}, "no list": nil} {
		server := newFake()
		web := read(t, server, "web")
		web.Finalizers = []string{"a.io/x", "b.io/x"}
		must(t, server.Update(t.Context(), web))
		before, rival := web.DeepCopy(), web.DeepCopy()
		rival.Finalizers = rivals
		must(t, server.Update(t.Context(), rival))

		controllerutil.AddFinalizer(web, "own.io/x")
		err := retryutil.Save(t.Context(), server, before, web)
		if got, want := read(t, server, "web").Finalizers, slices.Concat(rivals, []string{"own.io/x"}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: stored %v with the error %v, want %v", name, got, err, want)
		}
	}
}
