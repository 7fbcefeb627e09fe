//go:build builtin

package history_test

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/webhook"
)

func TestHistoriesBehindAWebhook(t *testing.T) {
	kube := testserver.Start(t, testserver.KubeAPIServer()...)
	for _, transport := range faultproxy.Transports {
		t.Run(transport.String(), func(t *testing.T) {
			t.Parallel()
			namespace, flaky := kube.CreateNamespace(t), &flakyWebhook{random: rand.New(rand.NewPCG(*firstSeed, 0))}
			for _, phase := range webhook.Phases {
				webhook.Install(t, kube.Config(), namespace, phase).Set(flaky.review)
			}
			newCluster(t, setup{server: kube, namespace: namespace, transport: transport}).checkRounds(2, "stored", "outcome_unknown", "rejected")
			if flaky.failures() == 0 {
				t.Error("the webhook failed no request")
			}
		})
	}
}

// flakyWebhook denies one request in twenty, or breaks its connection.
type flakyWebhook struct {
	mu     sync.Mutex
	random *rand.Rand
	failed int
}

func (f *flakyWebhook) review(ctx context.Context, request *admissionv1.AdmissionRequest) *metav1.Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.random.IntN(20) != 0 {
		return nil
	}
	f.failed++
	code := pick[int32](f.random, http.StatusForbidden, http.StatusNotFound, http.StatusConflict, http.StatusInternalServerError)
	return pick(f.random, webhook.Crash, webhook.Deny(metav1.Status{Code: code, Message: "denied at random"}))(ctx, request)
}

func (f *flakyWebhook) failures() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failed
}
