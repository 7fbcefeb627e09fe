package e2e_test

import (
	"net/http"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
)

// These tests pin limits that docs/promise.md states. If one fails, the page is out of date.

func TestTheLimitsOfATypedWrite(t *testing.T) {
	addFinalizer := func(obj *Gadget) { obj.Finalizers = append(obj.Finalizers, "example.com/f") }
	withGadgets(t, map[string]func(*gadgets){
		"WithPut respells what it does not change": func(g *gadgets) {
			g.create(name, `{"timeout":"4h"}`)
			g.must(g.update(addFinalizer, kretry.WithPut()))
			want(g, "spec", g.stored(name, "spec"), `{"timeout":"4h0m0s"}`)
		},
		"the default does not": func(g *gadgets) {
			g.create(name, `{"timeout":"4h"}`)
			g.must(g.update(addFinalizer))
			want(g, "spec", g.stored(name, "spec"), `{"timeout":"4h"}`)
		},
		"a zero that was never stored takes AlwaysWrite and WithPut": func(g *gadgets) {
			g.create(name, `{}`)
			setZero := func(obj *Gadget) error { obj.Status.Ready = 0; return nil }
			_, err := kretry.UpdateStatus(g.Context(), g.typed, name, setZero, kretry.AlwaysWrite())
			g.must(err)
			want(g, "status", g.stored(name, "status"), "null")
			_, err = kretry.UpdateStatus(g.Context(), g.typed, name, setZero, kretry.AlwaysWrite(), kretry.WithPut())
			g.must(err)
			want(g, "status", g.stored(name, "status"), `{"ready":0,"usage":{"bytes":0,"full":false}}`)
		},
	})
}

// No version guards a create, and the call cannot tell the first answer from a harmless 429.
func TestOnlyWrapTransportStopsACreateFromBeingResentAfterADeletion(t *testing.T) {
	overEachTransport(t, "504 with Retry-After", func(p *proxied) {
		p.delete()
		p.proxy.Script(http.MethodPost, faultproxy.AfterCommit(faultproxy.Do(p.delete, faultproxy.AnswerRetryAfter(504, 0))))
		_, err := p.client().CreateOrUpdateWithRetry(p.Context(), name, add("a"))
		if !p.transport.Wrapped {
			p.wantEnd(err, "", "a", "get post post")
			return
		}
		p.wantReason(err, kretry.ReasonOutcomeUnknown)
		want(p, "copies stored after the deletion", p.copiesOf("a", name), 0)
	})
}

func TestAPatchThroughAnOlderVersionDropsTheFieldsThatItLacks(t *testing.T) {
	t.Parallel()
	own, f := serverWith(t, func(crd *apiextensionsv1.CustomResourceDefinitionSpec) {
		storeAsV2(crd)
		crd.Versions[1].Schema.OpenAPIV3Schema.Properties["spec"].Properties["newer"] = apiextensionsv1.JSONSchemaProps{Type: "string"}
	})
	v2 := dynamic.NewForConfigOrDie(own.Config()).Resource(widgetsV2).Namespace(f.namespace)
	newer := func(obj *unstructured.Unstructured, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		value, _, _ := unstructured.NestedString(obj.Object, "spec", "newer")
		return value
	}
	want(t, "the field before", newer(v2.Patch(t.Context(), name, types.MergePatchType, []byte(`{"spec":{"newer":"x"}}`), metav1.PatchOptions{})), "x")
	_, err := f.direct.UpdateWithRetry(t.Context(), name, add("a"))
	f.must(err)
	want(t, "the field after", newer(v2.Get(t.Context(), name, metav1.GetOptions{})), "")
}
