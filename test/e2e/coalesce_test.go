package e2e_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	networkv1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/network/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

func TestCoalescer(t *testing.T) {
	const writers = 32
	onEveryBackend(t, map[string]func(*backend){
		"shares a write": func(b *backend) {
			if strings.Contains(b.Name(), "kretrytest/typedClient") {
				held := b.methods() // a fake typed client does not reveal its clientset
				b.methods = func() methods { return held }
			}
			ctx := kretry.NewContext(b.Context(), kretry.WithCoalescer(kretry.NewCoalescer()))
			var started, done sync.WaitGroup
			started.Add(writers)
			// The first caller holds the queue until the others have started.
			gather := sync.OnceFunc(func() {
				started.Wait()
				time.Sleep(50 * time.Millisecond)
			})
			for range writers {
				done.Go(func() {
					update := b.methods().update
					started.Done()
					_, err := update(ctx, name, once(gather, add("a")))
					b.must(err)
				})
			}
			done.Wait()
			b.wantStored(strings.Repeat("a", writers))
			if requests := b.requests(); len(requests) >= writers {
				b.Errorf("%d writers made %d requests", writers, len(requests))
			}
		},
	})
}

func TestOneRefusedChangeFailsNoOtherInItsBatch(t *testing.T) {
	const callers = 16
	type refused struct {
		mutate widgets.Mutate
		// marker is in the body of any request that has the change.
		marker string
	}
	changes := map[string]refused{"invalid": {edit(func(w *examplev1.Widget) { w.Spec.Replicas = -1 }), `"replicas":-1`}}
	for _, size := range widgets.TooLarge {
		changes[fmt.Sprint(size, " bytes")] = refused{widgets.Grow(size), `"large"`}
	}
	for title, change := range changes {
		for how, opts := range map[string][]kretry.CallOption{"plain": nil, "NoWait": {kretry.NoWait()}} {
			t.Run(title+"/"+how, func(t *testing.T) {
				p := newProxied(t, faultproxy.HTTP2)
				client := p.client()
				errs := widgets.Together(t.Context(), client, name, callers, func(ctx context.Context, i int) error {
					mutate := add("a")
					if i == 0 {
						mutate = change.mutate
					}
					_, err := client.UpdateWithRetry(ctx, name, mutate, opts...)
					return err
				})
				first := string(p.writes()[0].Body)
				want(t, "the first write was shared with the refused change", strings.Contains(first, change.marker) && strings.Contains(first, `"a"`), true)
				p.wantReason(errs[0], kretry.ReasonRejected)
				p.must(errors.Join(errs[1:]...))
				p.wantStored(strings.Repeat("a", callers-1))
			})
		}
	}
}

func TestASharedRequestThatNeverReturnsIsNoSuccess(t *testing.T) {
	for title, leave := range map[string]func(){"panic": func() { panic("in the transport") }, "Goexit": runtime.Goexit} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			p := newProxied(t, faultproxy.HTTP2)
			var interrupted atomic.Pointer[[]byte]
			client := p.client(func(config *rest.Config) {
				config.Wrap(func(next http.RoundTripper) http.RoundTripper {
					return testserver.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
						if req.Method == http.MethodPatch && interrupted.Load() == nil {
							body, _ := io.ReadAll(req.Body)
							interrupted.Store(&body)
							leave()
						}
						return next.RoundTrip(req)
					})
				})
			})
			var succeeded atomic.Int64
			widgets.Together(t.Context(), client, name, 8, func(ctx context.Context, _ int) error {
				defer func() { _ = recover() }()
				_, err := client.UpdateWithRetry(ctx, name, add("a"))
				if err == nil {
					succeeded.Add(1)
				}
				return err
			})
			want(t, "the interrupted write was shared", bytes.Contains(*interrupted.Load(), []byte(`"a","a"`)), true)
			p.wantStored(strings.Repeat("a", int(succeeded.Load())))
		})
	}
}

func TestAHandWrittenExpansionHandsOutEachAddressOnce(t *testing.T) {
	const callers = 100
	config, requests := server.Config(), &testserver.Counter{}
	config.Wrap(requests.Wrap)
	// Calls that arrive during a request are the ones that share the next.
	config.Wrap(testserver.Delay(20 * time.Millisecond))
	pools := widgets.Clientset(t, config).NetworkV1().AddressPools(testserver.Namespace())
	pool := &networkv1.AddressPool{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: networkv1.AddressPoolSpec{CIDR: "192.0.2.0/24"}}
	if _, err := pools.Create(t.Context(), pool, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	ctx := kretry.NewContext(t.Context(), kretry.WithCoalescer(kretry.NewCoalescer()))
	var owners sync.Map
	var done sync.WaitGroup
	for i := range callers {
		done.Go(func() {
			address, err := pools.Allocate(ctx, name, fmt.Sprint(i))
			if other, taken := owners.LoadOrStore(address, i); err != nil || taken {
				t.Errorf("owner %d got %q, as did %d: %v", i, address, other, err)
			}
		})
	}
	done.Wait()
	if writes := requests.Writes.Load(); writes > callers/2 {
		t.Errorf("%d callers made %d writes, so few were merged", callers, writes)
	}
}
