package bench_test

import (
	"math/rand/v2"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// BenchmarkRival shows whether busy writers starve another process. rival-% is
// how often one read and write of that process gets through.
func BenchmarkRival(b *testing.B) {
	server := startServer(b)
	for _, network := range networks {
		b.Run(network.title, func(b *testing.B) {
			c := comparison{load: load{writers: 8, latency: network.latency, withRival: true}, slice: time.Second, total: 21 * time.Second}
			c.run(b, server, mutex, ours, oursCoalesced)
		})
	}
}

// rival is a writer in another process, which does not retry.
type rival struct {
	client           exampleclient.WidgetInterface
	name             string
	tries, succeeded int
}

func (r *rival) tryUntil(b *testing.B, end time.Time) {
	for time.Now().Before(end) {
		began := time.Now()
		err := widgets.ByHand(b.Context(), r.client, wait.Backoff{Steps: 1}, r.name, touch)
		r.tries++
		if err == nil {
			r.succeeded++
		} else if !apierrors.IsConflict(err) {
			b.Error(err)
		}
		// A random pause keeps the tries from falling in step with the writers.
		time.Sleep(rand.N(time.Since(began)))
	}
}

func (r *rival) successRate() float64 { return float64(r.succeeded) / float64(r.tries) }
