// Package counting checks the promise for any way to call the engine, by having it
// count in a Widget under faults and contention.
package counting

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// A Call adds one to a Widget's spec.replicas, to its status.replicas, or to the
// length of its annotation "tally".
type Call func(ctx context.Context, namespace, name string, opts ...kretry.CallOption) error

// Test runs the Calls that connect returns, each through a fault proxy.
func Test(t *testing.T, server *testserver.Server, connect func(*rest.Config) Call) {
	namespace := testserver.Namespace()
	direct := widgets.Clientset(t, server.Config()).ExampleV1().Widgets(namespace)
	check := func(name string, err, wantErr error, want int) {
		w, readErr := direct.Get(t.Context(), name, metav1.GetOptions{})
		if readErr != nil {
			t.Fatal(readErr)
		}
		if got := int(w.Spec.Replicas+w.Status.Replicas) + len(w.Annotations["tally"]); got != want || !errors.Is(err, wantErr) {
			t.Errorf("%s: counted to %d with the error %v, want %d and %v", name, got, err, want, wantErr)
		}
	}

	for _, protocol := range faultproxy.Protocols {
		for _, tc := range []struct {
			name    string
			fault   func(rival func()) faultproxy.Fault
			wantErr error
			want    int
		}{
			{"conflict", func(rival func()) faultproxy.Fault { return faultproxy.Do(rival, faultproxy.Pass) }, nil, 2},
			{"throttled", just(faultproxy.Answer(http.StatusTooManyRequests)), nil, 1},
			{"request-lost", just(faultproxy.Reset), nil, 1},
			{"reply-lost", just(faultproxy.AfterCommit(faultproxy.Reset)), kretry.ErrOutcomeUnknown, 1},
			{"reply-cut", just(faultproxy.Truncate), kretry.ErrOutcomeUnknown, 1},
			{"timeout-after-commit", just(faultproxy.AfterCommit(faultproxy.Answer(http.StatusGatewayTimeout))), kretry.ErrOutcomeUnknown, 1},
		} {
			name, proxy := tc.name+"-"+string(protocol), faultproxy.Start(t, server.Config(), protocol)
			widgets.Create(t, direct, name)
			rival := connect(server.Config())
			var rivalErr error
			fault := tc.fault(func() { rivalErr = rival(t.Context(), namespace, name) })
			proxy.Script(http.MethodPut, fault)
			proxy.Script(http.MethodPatch, fault)
			err := connect(proxy.Config())(t.Context(), namespace, name)
			proxy.Close()
			check(name, errors.Join(err, rivalErr), tc.wantErr, tc.want)
		}
	}

	const writers = 8
	for name, opts := range map[string][]kretry.CallOption{"turns": nil, "coalesced": {kretry.WithCoalescer(kretry.NewCoalescer())}} {
		widgets.Create(t, direct, name)
		call := connect(server.Config())
		var group errgroup.Group
		for range writers {
			group.Go(func() error { return call(t.Context(), namespace, name, opts...) })
		}
		check(name, group.Wait(), nil, writers)
	}
}

func just(fault faultproxy.Fault) func(func()) faultproxy.Fault {
	return func(func()) faultproxy.Fault { return fault }
}
