//go:build builtin

package builtin_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
	"github.com/retry-gen/retry-gen/test/internal/webhook"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
	"github.com/retry-gen/retry-gen/test/internal/wrapped/kube"
)

// admitted is a namespace whose writes go through a webhook.
type admitted struct {
	*kube.Clientset
	namespace string
	hook      *webhook.Webhook
}

func inEachPhase(t *testing.T, test func(*testing.T, admitted)) {
	t.Parallel()
	for _, phase := range webhook.Phases {
		t.Run(string(phase), func(t *testing.T) {
			cs, namespace := setUp(t)
			test(t, admitted{cs, namespace, webhook.Install(t, server.Config(), namespace, phase)})
		})
	}
}

// addInEveryWay adds the token "a" to an existing ConfigMap, and creates others,
// over every transport. It passes each result to check.
func (a admitted) addInEveryWay(ctx context.Context, check func(title string, err error)) {
	quick := kretry.WithInterval(time.Millisecond, 5*time.Millisecond)
	for i, transport := range faultproxy.Transports {
		maps := kube.New(kubernetes.NewForConfigOrDie(transport.Configure(server.Config())), quick).CoreV1().ConfigMaps(a.namespace)
		for how, opts := range map[string][]kretry.CallOption{
			"update": nil, "WithPut": {kretry.WithPut()}, "coalesced": {kretry.WithCoalescer(kretry.NewCoalescer())},
		} {
			_, err := maps.UpdateWithRetry(ctx, name, add("a"), opts...)
			check(fmt.Sprint(how, " over ", transport), err)
		}
		_, err := maps.CreateOrUpdateWithRetry(ctx, fmt.Sprint("new-", i), add("a"))
		check(fmt.Sprint("create over ", transport), err)
	}
}

func TestAWebhookThatIsDownIsADefiniteFailure(t *testing.T) {
	inEachPhase(t, func(t *testing.T, a admitted) {
		createConfigMap(t, a.Clientset, a.namespace)
		for _, fail := range []func(){func() { a.hook.Set(webhook.Crash) }, a.hook.Stop} {
			fail()
			a.addInEveryWay(t.Context(), func(title string, err error) {
				_, worthRepeating := kretry.RetryAfter(err)
				if kretry.ReasonFor(err) != kretry.ReasonTransient || !apierrors.IsInternalError(err) || !worthRepeating || strings.Contains(err.Error(), "kretry.") {
					t.Errorf("%s: want the server's error as a transient one, got %q: %v", title, kretry.ReasonFor(err), err)
				}
			})
		}
		wantTokens(t, a.Clientset, a.namespace, "")
	})
}

func TestAWebhookThatComesBackIsRetried(t *testing.T) {
	inEachPhase(t, func(t *testing.T, a admitted) {
		createConfigMap(t, a.Clientset, a.namespace)
		var reviews atomic.Int64
		a.hook.Set(func(ctx context.Context, request *admissionv1.AdmissionRequest) *metav1.Status {
			if reviews.Add(1) <= 2 {
				return webhook.Crash(ctx, request)
			}
			return nil
		})
		a.addInEveryWay(t.Context(), func(title string, err error) {
			if seen := reviews.Swap(0); err != nil || seen < 3 {
				t.Errorf("%s, after %d reviews: %v", title, seen, err)
			}
		})
		wantTokens(t, a.Clientset, a.namespace, strings.Repeat("aaa", len(faultproxy.Transports)))
	})
}

// That a resend was not stored says nothing of the send before it.
func TestAWebhookThatGoesDownAfterALostReply(t *testing.T) {
	inEachPhase(t, func(t *testing.T, a admitted) {
		proxy := faultproxy.Start(t, server.Config(), faultproxy.HTTP2)
		maps := kube.New(kubernetes.NewForConfigOrDie(proxy.Config())).CoreV1().ConfigMaps(a.namespace)
		createConfigMap(t, a.Clientset, a.namespace)
		proxy.Script(http.MethodPatch, faultproxy.AfterCommit(faultproxy.Do(a.hook.Stop, faultproxy.Reset)))
		_, err := maps.UpdateWithRetry(t.Context(), name, add("a"))
		wantReason(t, err, kretry.ReasonOutcomeUnknown)
		wantTokens(t, a.Clientset, a.namespace, "a")
	})
}

func TestAWebhooksDenialIsARejectionWhateverItsCode(t *testing.T) {
	inEachPhase(t, func(t *testing.T, a admitted) {
		createDeployment(t, a.Clientset, a.namespace)
		ctx, deployments := t.Context(), a.AppsV1().Deployments(a.namespace)
		setStatus := func(d *appsv1.Deployment) error { d.Status.Replicas++; return nil }
		for title, denial := range map[string]metav1.Status{
			"a 500":                    {Code: http.StatusInternalServerError, Message: "cannot decide"},
			"a bare 404":               {Code: http.StatusNotFound, Message: "no such class"},
			"another object's absence": apierrors.NewNotFound(corev1.Resource("secrets"), name).Status(),
		} {
			a.hook.Set(webhook.Deny(denial))
			errs := map[string]error{}
			_, errs["status"] = deployments.UpdateStatusWithRetry(ctx, name, setStatus)
			_, errs["status by PUT"] = deployments.UpdateStatusWithRetry(ctx, name, setStatus, kretry.WithPut())
			_, errs["scale"] = deployments.UpdateScaleWithRetry(ctx, name, scaleUp)
			_, errs["update"] = deployments.UpdateWithRetry(ctx, name, func(d *appsv1.Deployment) error { d.Spec.Paused = true; return nil })
			for how, err := range errs {
				if kretry.ReasonFor(err) != kretry.ReasonRejected || errors.Is(err, kretry.ErrNoSubresource) || !strings.Contains(err.Error(), denial.Message) {
					t.Errorf("%s, %s: got %q: %v", title, how, kretry.ReasonFor(err), err)
				}
			}
		}
	})
}

func TestAWebhooks409FailsNoOtherInTheBatch(t *testing.T) {
	const callers = 16
	inEachPhase(t, func(t *testing.T, a admitted) {
		client := widgets.Clientset(t, server.Config()).ExampleV1().Widgets(a.namespace)
		widgets.Create(t, client, name)
		var reviews atomic.Int64
		a.hook.Set(func(_ context.Context, request *admissionv1.AdmissionRequest) *metav1.Status {
			object := string(request.Object.Raw)
			denied := strings.Contains(object, `"denied"`)
			if reviews.Add(1) == 1 && (!denied || !strings.Contains(object, `"a"`)) {
				t.Errorf("the first write was not shared with the denied change: %s", object)
			}
			if denied {
				return &metav1.Status{Code: http.StatusConflict, Reason: metav1.StatusReasonConflict, Message: "taken"}
			}
			return nil
		})
		errs := widgets.Together(t.Context(), client, name, callers, func(ctx context.Context, i int) error {
			token := "a"
			if i == 0 {
				token = "denied"
			}
			_, err := client.UpdateWithRetry(ctx, name, widgets.Add(token), kretry.NoWait())
			return err
		})
		wantReason(t, errs[0], kretry.ReasonConflict)
		must(t, errors.Join(errs[1:]...))
		stored, err := client.Get(t.Context(), name, metav1.GetOptions{})
		if must(t, err); strings.Join(stored.Spec.Args, "") != strings.Repeat("a", callers-1) {
			t.Errorf("stored %v", stored.Spec.Args)
		}
	})
}
