package e2e_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/fake"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// serverWith starts a server whose Widget CRD is not quite what the Go type expects.
func serverWith(t *testing.T, change func(*apiextensionsv1.CustomResourceDefinitionSpec)) (*testserver.Server, *fixture) {
	var crd apiextensionsv1.CustomResourceDefinition
	dir := t.TempDir()
	data, err := os.ReadFile(filepath.Join(testserver.Root(), "examples", "crd", "config", "crd", "example.com_widgets.yaml"))
	if err == nil {
		err = yaml.Unmarshal(data, &crd)
	}
	if err == nil {
		change(&crd.Spec)
		data, err = yaml.Marshal(&crd)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "widgets.yaml"), data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	own := testserver.Start(t, "-crds", dir)
	return own, newFixture(t, widgets.Clientset(t, own.Config()).ExampleV1())
}

func TestACRDWithoutSubresources(t *testing.T) {
	t.Parallel()
	_, f := serverWith(t, func(crd *apiextensionsv1.CustomResourceDefinitionSpec) { crd.Versions[0].Subresources = nil })
	setStatus := edit(func(w *examplev1.Widget) { w.Status.Replicas = 3 })

	_, err := f.direct.UpdateStatusWithRetry(t.Context(), name, setStatus)
	f.wantReason(err, kretry.ReasonNoSubresource)
	want(t, "names the cure", strings.Contains(err.Error(), "+kubebuilder:subresource:status"), true)

	_, err = f.direct.UpdateScaleWithRetry(t.Context(), name, func(*autoscalingv1.Scale) error { return nil })
	f.wantReason(err, kretry.ReasonNoSubresource)

	_, err = f.direct.UpdateStatusWithRetry(t.Context(), name, once(f.recreate, setStatus))
	f.wantReason(err, kretry.ReasonReplaced)

	_, err = f.direct.UpdateWithRetry(t.Context(), name, setStatus)
	f.must(err)
	want(t, "status stored by an update", f.live().Status.Replicas, 3)
}

func TestAPatchKeepsFieldsThatTheGoTypeLacks(t *testing.T) {
	t.Parallel()
	own, f := serverWith(t, func(crd *apiextensionsv1.CustomResourceDefinitionSpec) {
		for _, section := range []string{"spec", "status"} {
			crd.Versions[0].Schema.OpenAPIV3Schema.Properties[section].Properties["newer"] = apiextensionsv1.JSONSchemaProps{Type: "string"}
		}
	})
	raw := dynamic.NewForConfigOrDie(own.Config()).Resource(examplev1.SchemeGroupVersion.WithResource("widgets")).Namespace(f.namespace)
	const large = math.MaxInt64 - 1
	for _, tc := range []struct {
		section     string
		subresource []string
		call        method[*examplev1.Widget]
		mutate      widgets.Mutate
	}{
		{"spec", nil, f.direct.UpdateWithRetry, add("a")},
		{"status", []string{"status"}, f.direct.UpdateStatusWithRetry, edit(func(w *examplev1.Widget) { w.Status.ObservedGeneration ^= large })},
	} {
		newer := func() string {
			obj, err := raw.Get(t.Context(), name, metav1.GetOptions{})
			f.must(err)
			value, _, _ := unstructured.NestedString(obj.Object, tc.section, "newer")
			return value
		}
		_, err := raw.Patch(t.Context(), name, types.MergePatchType, []byte(`{"`+tc.section+`":{"newer":"kept"}}`), metav1.PatchOptions{}, tc.subresource...)
		f.must(err)

		got, err := tc.call(t.Context(), name, tc.mutate)
		f.must(err)
		want(t, tc.section+".newer after a patch", newer(), "kept")
		if tc.section == "status" {
			want(t, "a 64-bit integer", got.Status.ObservedGeneration, large)
		}

		_, err = tc.call(t.Context(), name, tc.mutate, kretry.WithPut())
		f.must(err)
		want(t, tc.section+".newer after a PUT", newer(), "")
	}
}

func TestTheFieldManagerReachesEveryVerb(t *testing.T) {
	f := newFixture(t, widgets.Clientset(t, server.Config()).ExampleV1())
	f.delete()
	for _, manager := range []string{"creator", "updater", "patcher"} {
		opts := []kretry.CallOption{kretry.WithUpdateOptions(metav1.UpdateOptions{FieldManager: manager, FieldValidation: "Strict"})}
		if manager == "updater" {
			opts = append(opts, kretry.WithPut())
		}
		got, err := f.direct.CreateOrUpdateWithRetry(t.Context(), name, add("a"), opts...)
		f.must(err)
		want(t, manager+" owns a field", slices.ContainsFunc(got.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == manager }), true)
	}
}

func TestAClusterScopedKind(t *testing.T) {
	classes := widgets.Clientset(t, server.Config()).ExampleV1().WidgetClasses()
	class := testserver.Namespace()
	for _, image := range []string{"x", "xx"} {
		got, err := classes.CreateOrUpdateWithRetry(t.Context(), class, func(c *examplev1.WidgetClass) error { c.Image += "x"; return nil })
		if err != nil || got.Image != image {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

func TestAPlainFakeWorksToo(t *testing.T) {
	f := newFixture(t, fake.NewSimpleClientset().ExampleV1())
	for _, opt := range []kretry.CallOption{kretry.From(f.live()), kretry.WithPatch(), kretry.WithUID(""), kretry.WithCoalescer(kretry.NewCoalescer())} {
		_, err := f.direct.UpdateWithRetry(t.Context(), name, add("a"), opt)
		f.must(err)
	}
	f.wantStored("aaaa")
	f.delete()
	_, err := f.direct.CreateOrUpdateWithRetry(t.Context(), name, add("b"))
	f.must(err)
	_, err = f.direct.UpdateStatusWithRetry(t.Context(), name, edit(func(w *examplev1.Widget) { w.Status.Replicas = 1 }))
	f.must(err)
	f.wantStored("b")
	want(t, "status", f.live().Status.Replicas, 1)
}
