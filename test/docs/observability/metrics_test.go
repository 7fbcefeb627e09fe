package observability_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	promretry "github.com/retry-gen/retry-gen/adapters/prometheus"
	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
)

func TestMetrics(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	observer, err := promretry.NewObserver(registry)
	must(t, err)
	ctx := kretry.NewContext(t.Context(), kretry.WithObserver(observer))
	proxy := faultproxy.Start(t, server.Config(), faultproxy.HTTP2)
	widgets, rival := withWidget(t, proxy.Config())
	conflict := faultproxy.Do(rival, faultproxy.Pass)

	// The calls' errors show in the results below.
	proxy.Script(http.MethodGet, faultproxy.Answer(http.StatusServiceUnavailable))
	proxy.Script(http.MethodPatch, conflict, conflict, faultproxy.Answer(http.StatusTooManyRequests))
	_, _ = widgets.UpdateWithRetry(ctx, "web", scaleUp)
	proxy.Script(http.MethodPatch, conflict)
	_, _ = widgets.UpdateWithRetry(ctx, "web", scaleUp, kretry.NoWait())
	proxy.Script(http.MethodPatch, faultproxy.AfterCommit(faultproxy.Answer(http.StatusGatewayTimeout)))
	_, _ = widgets.UpdateWithRetry(ctx, "web", scaleUp)
	_, _ = widgets.UpdateWithRetry(ctx, "web", func(*examplev1.Widget) error { return errors.New("no") })
	_, _ = widgets.UpdateWithRetry(ctx, "missing", scaleUp)
	_, _ = widgets.UpdateStatusWithRetry(ctx, "web", func(*examplev1.Widget) error { return nil })
	_, _ = widgets.CreateOrUpdateWithRetry(ctx, "second", scaleUp)
	_, _ = widgets.CreateOrUpdateWithRetry(ctx, "third", scaleUp)

	const want = `
# HELP kretry_calls_total Calls that have ended, by result: created, updated, deleted, unchanged, or the reason of the error.
# TYPE kretry_calls_total counter
kretry_calls_total{kind="example/v1.Widget",result="updated",subresource="",verb="update"} 1
kretry_calls_total{kind="example/v1.Widget",result="conflict",subresource="",verb="update"} 1
kretry_calls_total{kind="example/v1.Widget",result="outcome_unknown",subresource="",verb="update"} 1
kretry_calls_total{kind="example/v1.Widget",result="mutate_failed",subresource="",verb="update"} 1
kretry_calls_total{kind="example/v1.Widget",result="gone",subresource="",verb="update"} 1
kretry_calls_total{kind="example/v1.Widget",result="unchanged",subresource="status",verb="update"} 1
kretry_calls_total{kind="example/v1.Widget",result="created",subresource="",verb="createOrUpdate"} 2
# HELP kretry_retries_total Failed requests that a call waited to try again, by reason.
# TYPE kretry_retries_total counter
kretry_retries_total{kind="example/v1.Widget",reason="conflict",subresource="",verb="update"} 2
kretry_retries_total{kind="example/v1.Widget",reason="outcome_unknown",subresource="",verb="update"} 1
kretry_retries_total{kind="example/v1.Widget",reason="throttled",subresource="",verb="update"} 1
kretry_retries_total{kind="example/v1.Widget",reason="transient",subresource="",verb="update"} 1
`
	must(t, testutil.GatherAndCompare(registry, strings.NewReader(want), "kretry_calls_total", "kretry_retries_total"))

	families, err := registry.Gather()
	must(t, err)
	page, timed := readFile(t, "docs/operating.md"), uint64(0)
	for _, family := range families {
		if !strings.Contains(page, "| `"+family.GetName()+"` |") {
			t.Errorf("docs/operating.md does not list %s", family.GetName())
		}
		for _, series := range family.Metric {
			timed += series.GetHistogram().GetSampleCount()
		}
	}
	if timed != 8 {
		t.Errorf("%d calls were timed, want 8", timed)
	}
}
