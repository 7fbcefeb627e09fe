package untyped_test

import (
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	metadatafake "k8s.io/client-go/metadata/fake"
	scalefake "k8s.io/client-go/scale/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/untyped"
)

var (
	widgets = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"}
	web     = metav1.ObjectMeta{Namespace: "shop", Name: "web"}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func conflictOnce(fake *clienttesting.Fake, verb string) {
	done := false
	fake.PrependReactor(verb, "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		first := !done
		done = true
		return first, nil, apierrors.NewConflict(widgets.GroupResource(), web.Name, errors.New("modified"))
	})
}

func wantActions(t *testing.T, fake *clienttesting.Fake, want string) {
	t.Helper()
	var got []string
	for _, action := range fake.Actions() {
		if action.GetNamespace() != web.Namespace || action.GetResource().GroupResource() != widgets.GroupResource() {
			t.Errorf("the action %v is for another resource", action)
		}
		got = append(got, strings.TrimSuffix(action.GetVerb()+"/"+action.GetSubresource(), "/"))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the actions were %v, want %s", got, want)
	}
}

func newWidget() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"namespace": web.Namespace, "name": web.Name},
	}}
}

func TestDynamic(t *testing.T) {
	type call = func(*testing.T, untyped.DynamicClient, func(*unstructured.Unstructured) error) (*unstructured.Unstructured, error)
	for _, tc := range []struct {
		verb, section, actions string
		call                   call
	}{
		{"update", "spec", "get update get update", func(t *testing.T, c untyped.DynamicClient, mutate func(*unstructured.Unstructured) error) (*unstructured.Unstructured, error) {
			return kretry.Update(t.Context(), c, web.Name, mutate)
		}},
		{"update", "status", "get update/status get update/status", func(t *testing.T, c untyped.DynamicClient, mutate func(*unstructured.Unstructured) error) (*unstructured.Unstructured, error) {
			return kretry.UpdateStatus(t.Context(), c, web.Name, mutate)
		}},
		{"patch", "status", "get patch/status get patch/status", func(t *testing.T, c untyped.DynamicClient, mutate func(*unstructured.Unstructured) error) (*unstructured.Unstructured, error) {
			return kretry.UpdateStatus(t.Context(), c, web.Name, mutate, kretry.WithPatch())
		}},
	} {
		fake := dynamicfake.NewSimpleDynamicClient(runtime.NewScheme(), newWidget())
		conflictOnce(&fake.Fake, tc.verb)
		got, err := tc.call(t, untyped.Dynamic(fake, widgets, web.Namespace), func(u *unstructured.Unstructured) error {
			u.Object[tc.section] = map[string]any{"replicas": 3} // an int, which DeepCopy panics on
			return nil
		})
		must(t, err)
		wantActions(t, &fake.Fake, tc.actions)
		if n, _, _ := unstructured.NestedInt64(got.Object, tc.section, "replicas"); n != 3 {
			t.Errorf("%s: got %v", tc.actions, got)
		}
	}
}

func TestDynamicCreatesOnlyWithAKind(t *testing.T) {
	fake := dynamicfake.NewSimpleDynamicClient(runtime.NewScheme())
	c, keep := untyped.Dynamic(fake, widgets, web.Namespace), func(*unstructured.Unstructured) error { return nil }
	_, err := kretry.CreateOrUpdate(t.Context(), c, web.Name, keep)
	if kretry.ReasonFor(err) != kretry.ReasonRejected || !strings.Contains(err.Error(), `example.com/v1.widgets "shop/web": the object to create has no apiVersion`) {
		t.Errorf("without a kind, got %v", err)
	}
	template := newWidget()
	template.Object["spec"] = map[string]any{"args": []string{"-v"}}
	got, err := kretry.CreateOrUpdate(t.Context(), c, web.Name, keep, kretry.CreateFrom(template))
	must(t, err)
	wantActions(t, &fake.Fake, "get get create")
	if args, _, _ := unstructured.NestedStringSlice(got.Object, "spec", "args"); !slices.Equal(args, []string{"-v"}) {
		t.Errorf("created %v", got)
	}
}

func TestMetadata(t *testing.T) {
	scheme := metadatafake.NewTestScheme()
	must(t, metav1.AddMetaToScheme(scheme))
	fake := metadatafake.NewSimpleMetadataClient(scheme, &metav1.PartialObjectMetadata{
		TypeMeta: metav1.TypeMeta{APIVersion: "example.com/v1", Kind: "Widget"}, ObjectMeta: web,
	})
	conflictOnce(&fake.Fake, "patch")
	for range 2 {
		got, err := kretry.Update(t.Context(), untyped.Metadata(fake, widgets, web.Namespace), web.Name, func(m *metav1.PartialObjectMetadata) error {
			metav1.SetMetaDataLabel(&m.ObjectMeta, "tier", "gold")
			return nil
		})
		if must(t, err); got.Labels["tier"] != "gold" {
			t.Errorf("got %v", got)
		}
	}
	wantActions(t, &fake.Fake, "get patch get patch get")
}

func TestScale(t *testing.T) {
	fake, stored := &scalefake.FakeScaleClient{}, &autoscalingv1.Scale{ObjectMeta: web}
	fake.AddReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if update, ok := action.(clienttesting.UpdateAction); ok {
			stored = update.GetObject().(*autoscalingv1.Scale)
		}
		return true, stored.DeepCopy(), nil
	})
	conflictOnce(&fake.Fake, "update")
	c, scaleUp := untyped.Scale(fake, widgets.GroupResource(), web.Namespace), func(s *autoscalingv1.Scale) error {
		s.Spec.Replicas++
		return nil
	}
	_, err := kretry.Update(t.Context(), c, web.Name, scaleUp)
	if must(t, err); stored.Spec.Replicas != 1 {
		t.Errorf("stored %v", stored)
	}
	_, err = kretry.Update(t.Context(), c, web.Name, scaleUp, kretry.WithGeneration(1))
	if !errors.Is(err, kretry.ErrInvalidOption) || !strings.HasPrefix(err.Error(), `update widgets.example.com/scale "shop/web"`) {
		t.Errorf("WithGeneration gave %v", err)
	}
	wantActions(t, &fake.Fake, "get/scale update/scale get/scale update/scale")
}

func TestKretryAloneLinksNoneOfTheseClients(t *testing.T) {
	for dir, want := range map[string]bool{".": true, "..": false} {
		deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", dir).Output()
		must(t, err)
		for _, client := range []string{"dynamic", "metadata", "scale"} {
			if got := slices.Contains(strings.Fields(string(deps)), "k8s.io/client-go/"+client); got != want {
				t.Errorf("does %s link the %s client? %t, want %t", dir, client, got, want)
			}
		}
	}
}
