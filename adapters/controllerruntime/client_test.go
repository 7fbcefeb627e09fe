package controllerruntime_test

import (
	"context"
	"reflect"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	"github.com/retry-gen/retry-gen/kretry"
)

var _ ctrlretry.Cluster = manager.Manager(nil)

func TestNewUncachedRefusesAManagersClient(t *testing.T) {
	if reflect.TypeFor[client.Client]().AssignableTo(reflect.TypeOf(ctrlretry.NewUncached).In(0)) {
		t.Error("NewUncached accepts any client.Client")
	}
}

func TestWriteOptionsReachEveryVerb(t *testing.T) {
	want := metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: "me", FieldValidation: metav1.FieldValidationStrict}
	got := map[string]metav1.UpdateOptions{}
	record := func(verb string, dryRun []string, manager, validation string) {
		got[verb] = metav1.UpdateOptions{DryRun: dryRun, FieldManager: manager, FieldValidation: validation}
	}
	c := ctrlretry.NewUncached(interceptor.NewClient(newFake(), interceptor.Funcs{
		Create: func(_ context.Context, _ client.WithWatch, _ client.Object, opts ...client.CreateOption) error {
			o := new(client.CreateOptions).ApplyOptions(opts).AsCreateOptions()
			record("create", o.DryRun, o.FieldManager, o.FieldValidation)
			return nil
		},
		Update: func(_ context.Context, _ client.WithWatch, _ client.Object, opts ...client.UpdateOption) error {
			o := new(client.UpdateOptions).ApplyOptions(opts).AsUpdateOptions()
			record("update", o.DryRun, o.FieldManager, o.FieldValidation)
			return nil
		},
		Patch: func(_ context.Context, _ client.WithWatch, _ client.Object, _ client.Patch, opts ...client.PatchOption) error {
			o := new(client.PatchOptions).ApplyOptions(opts).AsPatchOptions()
			record("patch", o.DryRun, o.FieldManager, o.FieldValidation)
			return nil
		},
		SubResourceUpdate: func(_ context.Context, _ client.Client, name string, _ client.Object, opts ...client.SubResourceUpdateOption) error {
			o := new(client.SubResourceUpdateOptions).ApplyOptions(opts).AsUpdateOptions()
			record("update "+name, o.DryRun, o.FieldManager, o.FieldValidation)
			return nil
		},
		SubResourcePatch: func(_ context.Context, _ client.Client, name string, _ client.Object, _ client.Patch, opts ...client.SubResourcePatchOption) error {
			o := new(client.SubResourcePatchOptions).ApplyOptions(opts).AsPatchOptions()
			record("patch "+name, o.DryRun, o.FieldManager, o.FieldValidation)
			return nil
		},
	}))
	for _, opts := range writeModes {
		opts = append(opts, kretry.WithUpdateOptions(want))
		_, err := ctrlretry.Update(t.Context(), c, web, count, opts...)
		must(t, err)
		_, err = ctrlretry.UpdateStatus(t.Context(), c, web, countInStatus, opts...)
		must(t, err)
		_, err = ctrlretry.CreateOrUpdate(t.Context(), c, client.ObjectKey{Namespace: "shop", Name: "new"}, count, opts...)
		must(t, err)
	}
	for _, verb := range []string{"create", "update", "patch", "update status", "patch status"} {
		if !reflect.DeepEqual(got[verb], want) {
			t.Errorf("%s had %+v, want %+v", verb, got[verb], want)
		}
	}
}
