package bench_test

import (
	"math/rand/v2"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// BenchmarkRival shows whether busy writers starve another process. rival-% is
// how often one read and write of that process gets through.
func BenchmarkRival(b *testing.B) {
	// The loop behind the mutex sometimes loses all five of its attempts to the rival.
	l := load{writers: 8, mayFail: true, latency: 10 * time.Millisecond, newRival: func(p *process, name string) rival {
		return &hopefulRival{client: p.widgets, name: name}
	}}
	comparison{load: l, slice: time.Second, total: 18 * time.Second}.run(b, startServer(b), mutex, ours, oursCoalesced)
}

// A rival writes the load's first object from another process, beside the method's writers.
type rival interface {
	writeUntil(tb testing.TB, end time.Time)
	report(*testing.B)
}

// hopefulRival does not retry.
type hopefulRival struct {
	client           exampleclient.WidgetInterface
	name             string
	tries, succeeded int
}

func (r *hopefulRival) writeUntil(tb testing.TB, end time.Time) {
	for time.Now().Before(end) {
		began := time.Now()
		err := widgets.ByHand(tb.Context(), r.client, wait.Backoff{Steps: 1}, r.name, func(w *examplev1.Widget) error {
			w.Spec.ClassName = w.ResourceVersion
			return nil
		})
		r.tries++
		if err == nil {
			r.succeeded++
		} else if !apierrors.IsConflict(err) {
			tb.Error(err)
		}
		// A random pause keeps the tries from falling in step with the writers.
		time.Sleep(rand.N(time.Since(began)))
	}
}

func (r *hopefulRival) report(b *testing.B) {
	b.ReportMetric(float64(r.tries), "rival-tries")
	b.ReportMetric(100*float64(r.succeeded)/float64(r.tries), "rival-%")
}
