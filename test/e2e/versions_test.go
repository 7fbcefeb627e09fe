package e2e_test

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

var widgetsV2 = schema.GroupVersionResource{Group: "example.com", Version: "v2", Resource: "widgets"}

// storeAsV2 adds a version with the schema of v1, and makes it the one that is stored.
func storeAsV2(crd *apiextensionsv1.CustomResourceDefinitionSpec) {
	crd.Versions = append(crd.Versions, *crd.Versions[0].DeepCopy())
	crd.Versions[0].Storage, crd.Versions[1].Name = false, "v2"
}

func TestAVersionThatIsNoLongerServedIsNotGone(t *testing.T) {
	t.Parallel()
	own, f := serverWith(t, storeAsV2)
	held := f.live()
	crds := apiextensionsclient.NewForConfigOrDie(own.Config()).CustomResourceDefinitions()
	_, err := kretry.Update(t.Context(), crds, "widgets.example.com", func(crd *apiextensionsv1.CustomResourceDefinition) error {
		crd.Spec.Versions[0].Served = false
		return nil
	})
	f.must(err)
	eventually(t, "the end of v1", func() bool {
		_, err := f.direct.Get(t.Context(), name, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
	for _, transport := range faultproxy.Transports {
		client := widgets.Clientset(t, transport.Configure(own.Config())).ExampleV1().Widgets(f.namespace)
		f.wantNoneGone(callEveryMethod(f, client, held))
	}
}

// An admission webhook's 500 proves that nothing was stored. A conversion webhook's
// looks much the same, but the server also calls it for the answer, after the commit.
func TestAConversionWebhookThatFailsAfterTheCommit(t *testing.T) {
	t.Parallel()
	converter := httptest.NewTLSServer(http.HandlerFunc(convertUnlessAnswering))
	t.Cleanup(converter.Close)
	own, f := serverWith(t, func(crd *apiextensionsv1.CustomResourceDefinitionSpec) {
		storeAsV2(crd)
		crd.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter, Webhook: &apiextensionsv1.WebhookConversion{
			ConversionReviewVersions: []string{"v1"},
			ClientConfig: &apiextensionsv1.WebhookClientConfig{
				URL: &converter.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: converter.Certificate().Raw}),
			},
		}}
	})
	v2 := dynamic.NewForConfigOrDie(own.Config()).Resource(widgetsV2)
	for _, transport := range faultproxy.Transports {
		name := strings.ToLower(strings.ReplaceAll(transport.String(), ",", "-"))
		widgets.Create(t, f.direct, name)
		client := widgets.Clientset(t, transport.Configure(own.Config())).ExampleV1().Widgets(f.namespace)
		_, err := client.UpdateWithRetry(t.Context(), name, add("unconvertible"))
		f.wantReason(err, kretry.ReasonOutcomeUnknown)

		stored, err := v2.Namespace(f.namespace).Get(t.Context(), name, metav1.GetOptions{})
		if err != nil {
			t.Fatal(err)
		}
		args, _, _ := unstructured.NestedStringSlice(stored.Object, "spec", "args")
		want(t, "stored tokens", strings.Join(args, " "), "unconvertible")
	}
}

// convertUnlessAnswering cannot turn a Widget with the token "unconvertible" back into v1.
func convertUnlessAnswering(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	if json.NewDecoder(r.Body).Decode(&review) != nil {
		panic(http.ErrAbortHandler)
	}
	review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		obj := &unstructured.Unstructured{}
		if obj.UnmarshalJSON(raw.Raw) != nil || review.Request.DesiredAPIVersion == "example.com/v1" && strings.Contains(string(raw.Raw), "unconvertible") {
			http.Error(w, "cannot convert", http.StatusInternalServerError)
			return
		}
		obj.SetAPIVersion(review.Request.DesiredAPIVersion)
		review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: obj})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}
