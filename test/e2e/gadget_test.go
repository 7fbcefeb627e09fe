package e2e_test

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

// Gadget has the kinds of field that do not survive a careless comparison or
// patch. Its CRD is in testdata/gadgets.
type Gadget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Values  *runtime.RawExtension `json:"values,omitempty"`
		Hosts   []string              `json:"hosts"`
		Timeout *metav1.Duration      `json:"timeout,omitempty"`
		// Tags is shared by copies, as if it was added after deepcopy-gen last ran.
		Tags map[string]string `json:"tags,omitempty"`
		// Frozen is immutable, and has a field in the CRD that it lacks here.
		Frozen struct {
			Interval *metav1.Duration `json:"interval,omitempty"`
		} `json:"frozen,omitzero"`
	} `json:"spec"`

	// Every field of the status but Phase is required.
	Status struct {
		Phase string `json:"phase,omitempty"`
		Ready int32  `json:"ready"`
		Usage struct {
			Bytes int64 `json:"bytes"`
			Full  bool  `json:"full"`
		} `json:"usage"`
	} `json:"status"`
}

func (g *Gadget) DeepCopyObject() runtime.Object {
	out := *g
	g.DeepCopyInto(&out.ObjectMeta)
	out.Spec.Values, out.Spec.Hosts = g.Spec.Values.DeepCopy(), slices.Clone(g.Spec.Hosts)
	out.Spec.Timeout, out.Spec.Frozen.Interval = g.Spec.Timeout.DeepCopy(), g.Spec.Frozen.Interval.DeepCopy()
	return &out
}

// gadgets is one namespace of them.
type gadgets struct {
	*testing.T
	// typed is a client like those of client-gen, and requests counts what it sends.
	typed    *gentype.Client[*Gadget]
	requests testserver.Counter
	// raw shows and stores exactly what it is given.
	raw dynamic.ResourceInterface
}

// withGadgets runs the tests on a server that has the CRD.
func withGadgets(t *testing.T, tests map[string]func(*gadgets)) {
	t.Parallel()
	own := testserver.Start(t, "-crds", "testdata/gadgets")
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(examplev1.SchemeGroupVersion, &Gadget{})
	metav1.AddToGroupVersion(scheme, examplev1.SchemeGroupVersion)
	for title, test := range tests {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			g, namespace, config := &gadgets{T: t}, testserver.Namespace(), own.Config()
			config.APIPath, config.GroupVersion = "/apis", &examplev1.SchemeGroupVersion
			config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
			config.Wrap(g.requests.Wrap)
			client, err := rest.RESTClientFor(config)
			g.must(err)
			g.typed = gentype.NewClient("gadgets", client, runtime.NewParameterCodec(scheme), namespace, func() *Gadget { return &Gadget{} })
			g.raw = dynamic.NewForConfigOrDie(own.Config()).Resource(examplev1.SchemeGroupVersion.WithResource("gadgets")).Namespace(namespace)
			test(g)
		})
	}
}

func (g *gadgets) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

// create stores a Gadget with this JSON as its spec.
func (g *gadgets) create(name, spec string) {
	g.Helper()
	obj := &unstructured.Unstructured{}
	g.must(obj.UnmarshalJSON([]byte(`{"apiVersion":"example.com/v1","kind":"Gadget","metadata":{"name":"` + name + `"},"spec":` + spec + `}`)))
	_, err := g.raw.Create(g.Context(), obj, metav1.CreateOptions{})
	g.must(err)
}

// stored returns a top-level field as JSON, or "missing" if there is no such Gadget.
func (g *gadgets) stored(name, field string) string {
	g.Helper()
	obj, err := g.raw.Get(g.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "missing"
	}
	g.must(err)
	data, err := json.Marshal(obj.Object[field])
	g.must(err)
	return string(data)
}

func (g *gadgets) update(change func(*Gadget), opts ...kretry.CallOption) error {
	_, err := kretry.Update(g.Context(), g.typed, name, func(obj *Gadget) error {
		change(obj)
		return nil
	}, opts...)
	return err
}

// untyped makes calls on unstructured objects.
func (g *gadgets) untyped() kretry.Binding[*unstructured.Unstructured] {
	type object = *unstructured.Unstructured
	return kretry.Binding[object]{
		Kind: "example/v1.Gadget",
		New: func() object {
			return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Gadget"}}
		},
		Get: func(ctx context.Context, name string, opts metav1.GetOptions) (object, error) {
			return g.raw.Get(ctx, name, opts)
		},
		Create: func(ctx context.Context, obj object, opts metav1.CreateOptions) (object, error) {
			return g.raw.Create(ctx, obj, opts)
		},
		Update: func(ctx context.Context, obj object, opts metav1.UpdateOptions) (object, error) {
			return g.raw.Update(ctx, obj, opts)
		},
		Patch: g.raw.Patch,
	}
}
