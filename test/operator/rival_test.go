package operator_test

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

// rival makes conflicts certain: it annotates a Widget just before an operator's
// write to it leaves.
type rival struct {
	*testNamespace
	// conflicts counts the 409s that the operators got, whatever their cause.
	conflicts atomic.Int64

	mu sync.Mutex
	// racesLeft is how many writes to each Widget are still to be spoiled.
	racesLeft map[string]int
	// annotations holds the keys that each Widget must end up with.
	annotations map[string][]string
}

func newRival(w *testNamespace) *rival {
	return &rival{testNamespace: w, racesLeft: map[string]int{}, annotations: map[string][]string{}}
}

func (r *rival) winRaces(name string, writes int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.racesLeft[name] = writes
}

// config returns the configuration for an operator that the rival stalks.
func (r *rival) config() *rest.Config {
	config := testserver.OwnConnection(server.Config())
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return testserver.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			if req.Method == http.MethodPatch || req.Method == http.MethodPut {
				// Under the request's own context, the rival's write would be traced as a resend of it.
				r.strike(r.t.Context(), path.Base(strings.TrimSuffix(req.URL.Path, "/status")))
			}
			resp, err := next.RoundTrip(req)
			if err == nil && resp.StatusCode == http.StatusConflict {
				r.conflicts.Add(1)
			}
			return resp, err
		})
	})
	return config
}

func (r *rival) strike(ctx context.Context, name string) {
	r.mu.Lock()
	due := r.racesLeft[name] > 0
	key := fmt.Sprint("rival-", len(r.annotations[name]))
	if due {
		r.racesLeft[name]--
		r.annotations[name] = append(r.annotations[name], key)
	}
	r.mu.Unlock()
	if due {
		// It fails once the Widget is gone. Before that, kept notices.
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"here"}}}`, key)
		_, _ = r.widgets.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
}

// kept says whether all of the rival's writes to a Widget have survived.
func (r *rival) kept(widget *metav1.ObjectMeta) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, key := range r.annotations[widget.Name] {
		if !metav1.HasAnnotation(*widget, key) {
			return fmt.Errorf("%s lacks the rival's annotation %s", widget.Name, key)
		}
	}
	return nil
}
