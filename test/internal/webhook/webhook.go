// Package webhook runs an admission webhook on loopback, for a real kube-apiserver to call.
package webhook

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
)

// Phase says when the server calls a webhook.
type Phase string

// A mutating webhook is called before the resourceVersion is checked, and a
// validating one after.
const (
	Mutating   Phase = "mutating"
	Validating Phase = "validating"
)

// Phases lists them all.
var Phases = []Phase{Mutating, Validating}

// A Review returns the reason for denying a request, or nil to allow it.
type Review func(context.Context, *admissionv1.AdmissionRequest) *metav1.Status

// Allow allows every request.
func Allow(context.Context, *admissionv1.AdmissionRequest) *metav1.Status { return nil }

// Deny denies every request with status.
func Deny(status metav1.Status) Review {
	return func(context.Context, *admissionv1.AdmissionRequest) *metav1.Status { return &status }
}

// Crash breaks the connection instead of answering.
func Crash(context.Context, *admissionv1.AdmissionRequest) *metav1.Status {
	panic(http.ErrAbortHandler)
}

// Webhook is asked about every create and update in one namespace, subresources
// included. The server fails a write that it cannot ask about.
type Webhook struct {
	server *httptest.Server
	review atomic.Pointer[Review]
}

// Install returns once the server calls the webhook, which allows everything at first.
func Install(t testing.TB, config *rest.Config, namespace string, phase Phase) *Webhook {
	t.Helper()
	w := &Webhook{}
	w.server = httptest.NewUnstartedServer(http.HandlerFunc(w.serve))
	w.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	w.server.StartTLS()
	t.Cleanup(w.Stop)

	var called atomic.Bool
	w.Set(func(context.Context, *admissionv1.AdmissionRequest) *metav1.Status {
		called.Store(true)
		return nil
	})
	client := kubernetes.NewForConfigOrDie(config)
	if err := w.register(t.Context(), client, namespace, phase); err != nil {
		t.Fatal(err)
	}
	probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}
	if err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := client.CoreV1().ConfigMaps(namespace).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err == nil && called.Load(), nil
	}); err != nil {
		t.Fatalf("the server never called the webhook: %v", err)
	}
	w.Set(Allow)
	return w
}

// Set has review answer from now on. It may be called concurrently.
func (w *Webhook) Set(review Review) { w.review.Store(&review) }

// Stop makes the webhook refuse connections. It stays registered.
func (w *Webhook) Stop() {
	w.server.CloseClientConnections()
	w.server.Close()
}

func (w *Webhook) register(ctx context.Context, client kubernetes.Interface, namespace string, phase Phase) (err error) {
	meta := metav1.ObjectMeta{GenerateName: namespace + "-"}
	hook := registrationv1.ValidatingWebhook{
		Name: "test.example.com",
		ClientConfig: registrationv1.WebhookClientConfig{
			URL:      &w.server.URL,
			CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: w.server.Certificate().Raw}),
		},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
			Rule: registrationv1.Rule{
				APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"*/*"}, Scope: ptr.To(registrationv1.NamespacedScope),
			},
		}},
		NamespaceSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
		SideEffects:             ptr.To(registrationv1.SideEffectClassNone),
		TimeoutSeconds:          ptr.To[int32](30),
		AdmissionReviewVersions: []string{"v1"},
	}
	if phase == Validating {
		_, err = client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(ctx,
			&registrationv1.ValidatingWebhookConfiguration{ObjectMeta: meta, Webhooks: []registrationv1.ValidatingWebhook{hook}}, metav1.CreateOptions{})
		return err
	}
	_, err = client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(ctx,
		&registrationv1.MutatingWebhookConfiguration{ObjectMeta: meta, Webhooks: []registrationv1.MutatingWebhook{{
			Name: hook.Name, ClientConfig: hook.ClientConfig, Rules: hook.Rules, NamespaceSelector: hook.NamespaceSelector,
			SideEffects: hook.SideEffects, TimeoutSeconds: hook.TimeoutSeconds, AdmissionReviewVersions: hook.AdmissionReviewVersions,
		}}}, metav1.CreateOptions{})
	return err
}

func (w *Webhook) serve(out http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if json.NewDecoder(r.Body).Decode(&review) != nil {
		panic(http.ErrAbortHandler)
	}
	denial := (*w.review.Load())(r.Context(), review.Request)
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: denial == nil, Result: denial}
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(review)
}
