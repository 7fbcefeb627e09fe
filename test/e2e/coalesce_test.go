package e2e_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	networkv1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/network/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

func TestCoalescer(t *testing.T) {
	const writers = 32
	shares := func(opts ...kretry.CallOption) func(*backend) {
		return func(b *backend) {
			if strings.Contains(b.Name(), "kretrytest/leaf") {
				held := b.methods() // a fake leaf does not reveal its clientset
				b.methods = func() methods { return held }
			}
			ctx := kretry.NewContext(b.Context(), kretry.WithCoalescer(kretry.NewCoalescer()))
			var started, done sync.WaitGroup
			started.Add(writers)
			// The first caller keeps the lane until the others have set out.
			gather := sync.OnceFunc(func() {
				started.Wait()
				time.Sleep(50 * time.Millisecond)
			})
			for range writers {
				done.Go(func() {
					update := b.methods().update
					started.Done()
					_, err := update(ctx, name, once(gather, add("a")), opts...)
					b.must(err)
				})
			}
			done.Wait()
			b.wantStored(strings.Repeat("a", writers))
			if requests := b.requests(); len(requests) >= writers {
				b.Errorf("%d writers made %d requests", writers, len(requests))
			}
		}
	}
	onEveryBackend(t, map[string]func(*backend){"shares a PUT": shares(), "shares a patch": shares(kretry.WithPatch())})
}

func TestCoalescedCallsSurviveOneInvalidChange(t *testing.T) {
	f := newFixture(t, widgets.Clientset(t, server.Config()).ExampleV1())
	ctx := kretry.NewContext(t.Context(), kretry.WithCoalescer(kretry.NewCoalescer()))
	var done sync.WaitGroup
	for i := range 30 {
		mutate, reason := add("a"), kretry.ReasonNone
		if i%10 == 5 {
			mutate, reason = edit(func(w *examplev1.Widget) { w.Spec.Replicas = -1 }), kretry.ReasonRejected
		}
		done.Go(func() {
			_, err := f.direct.UpdateWithRetry(ctx, name, mutate)
			f.wantReason(err, reason)
		})
	}
	done.Wait()
	f.wantStored(strings.Repeat("a", 27))
}

func TestAHandWrittenExpansionHandsOutEachAddressOnce(t *testing.T) {
	pools := widgets.Clientset(t, server.Config()).NetworkV1().AddressPools(testserver.Namespace())
	pool := &networkv1.AddressPool{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: networkv1.AddressPoolSpec{CIDR: "192.0.2.0/24"}}
	if _, err := pools.Create(t.Context(), pool, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	ctx := kretry.NewContext(t.Context(), kretry.WithCoalescer(kretry.NewCoalescer()))
	var owners sync.Map
	var done sync.WaitGroup
	for i := range 100 {
		done.Go(func() {
			address, err := pools.Allocate(ctx, name, fmt.Sprint(i))
			if other, taken := owners.LoadOrStore(address, i); err != nil || taken {
				t.Errorf("owner %d got %q, as did %d: %v", i, address, other, err)
			}
		})
	}
	done.Wait()
}
