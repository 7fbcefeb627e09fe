//go:build builtin

package history_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/webhook"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

func TestHistoriesBehindAWebhook(t *testing.T) {
	kube := testserver.Start(t, testserver.KubeAPIServer()...)
	setups := map[string]setup{"under a role without the patch verb": {transport: plainHTTP2.transport, lacksPatch: true, user: "limited"}}
	for _, transport := range faultproxy.Transports {
		setups[transport.String()] = setup{transport: transport}
	}
	for title, s := range setups {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			s.server, s.namespace = kube, kube.CreateNamespace(t)
			if s.user != "" {
				grant(t, s, "get", "create", "update", "delete")
			}
			var hooks []*webhook.Webhook
			for _, phase := range webhook.Phases {
				hooks = append(hooks, webhook.Install(t, kube.Config(), s.namespace, phase))
			}
			c, flaky := newCluster(t, s), &flakyWebhook{random: rand.New(rand.NewPCG(*firstSeed, 0))}
			c.checkScripts(clientScripts)
			for _, hook := range hooks {
				hook.Set(flaky.review)
			}
			c.checkRounds(2)
		})
	}
}

// grant returns once the setup's user may use these verbs on Widgets, and no others.
func grant(t *testing.T, s setup, verbs ...string) {
	rbac, meta := kubernetes.NewForConfigOrDie(s.server.Config()).RbacV1(), metav1.ObjectMeta{Name: s.user}
	_, errRole := rbac.Roles(s.namespace).Create(t.Context(), &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"example.com"}, Resources: []string{"widgets", "widgets/status", "widgets/scale"}, Verbs: verbs},
	}}, metav1.CreateOptions{})
	_, errBinding := rbac.RoleBindings(s.namespace).Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: s.user}},
	}, metav1.CreateOptions{})
	config := s.server.Config()
	config.Impersonate.UserName = s.user
	client := widgets.Clientset(t, config).ExampleV1().Widgets(s.namespace)
	if err := errors.Join(errRole, errBinding, wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := client.Get(ctx, "missing", metav1.GetOptions{})
		return apierrors.IsNotFound(err), nil
	})); err != nil {
		t.Fatal(err)
	}
}

// flakyWebhook denies every twentieth request, or breaks its connection.
type flakyWebhook struct {
	mu      sync.Mutex
	random  *rand.Rand
	reviews int
}

func (f *flakyWebhook) review(ctx context.Context, request *admissionv1.AdmissionRequest) *metav1.Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.reviews++; f.reviews%20 != 0 {
		return nil
	}
	code := pick[int32](f.random, http.StatusForbidden, http.StatusNotFound, http.StatusConflict, http.StatusInternalServerError)
	return pick(f.random, webhook.Crash, webhook.Deny(metav1.Status{Code: code, Message: "denied at random"}))(ctx, request)
}
