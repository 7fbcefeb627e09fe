package controllerruntime_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

// Discovery is never answered here, so a call that waits for it hangs.
func TestContextEndsAroundDiscovery(t *testing.T) {
	for title, call := range calls {
		for _, when := range []string{"before", "during", "during a second try"} {
			t.Run(title+"/"+when, func(t *testing.T) {
				proxy := faultproxy.Start(t, server.Config(), faultproxy.HTTP2)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				switch when {
				case "before":
					cancel()
				case "during a second try":
					proxy.Script(http.MethodGet, faultproxy.Answer(http.StatusServiceUnavailable))
				}
				proxy.Script(http.MethodGet, faultproxy.Do(cancel, faultproxy.Hang))

				var observed error
				err := call(ctx, newClient(t, proxy.Config()), client.ObjectKey{Namespace: "shop", Name: "w"}, kretry.WithObserver(kretry.Observer{
					End: func(_ context.Context, _ kretry.Call, event kretry.EndEvent) { observed = event.Err },
				}))
				if !errors.Is(err, context.Canceled) || kretry.ReasonFor(observed) != kretry.ReasonCanceled {
					t.Errorf("got %v, and observed %v", err, observed)
				}
				if when == "before" && len(proxy.Requests()) > 0 {
					t.Errorf("sent %v", proxy.Requests())
				}
			})
		}
	}
}

func TestFailedDiscoveryLeavesNoWriteInDoubt(t *testing.T) {
	w := named(&examplev1.Widget{}, client.ObjectKey{Namespace: testserver.Namespace(), Name: "w"})
	must(t, newClient(t, server.Config()).Create(t.Context(), w))
	proxy := faultproxy.Start(t, server.Config(), faultproxy.HTTP2)
	unavailable := faultproxy.Answer(http.StatusServiceUnavailable)
	proxy.Script(http.MethodGet, unavailable, unavailable)
	c, scaleUp := newClient(t, proxy.Config()), func() error { w.Spec.Replicas++; return nil }

	err := retryutil.Update(t.Context(), c, w, scaleUp, kretry.From(w), kretry.NoWait())
	if !errors.Is(err, kretry.ErrExhausted) || errors.Is(err, kretry.ErrOutcomeUnknown) {
		t.Errorf("got %v, want a definite failure", err)
	}
	if must(t, retryutil.Update(t.Context(), c, w, scaleUp, kretry.From(w))); w.Spec.Replicas != 1 {
		t.Errorf("stored %d replicas, want 1", w.Spec.Replicas)
	}
}
