package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// collide runs n calls, whose mutate must call allRead. That returns once every
// call has read the object, so all of them start from one version.
func collide(n int, call func(i int, allRead func())) {
	var reading, done sync.WaitGroup
	reading.Add(n)
	for i := range n {
		done.Go(func() {
			arrive := sync.OnceFunc(reading.Done)
			defer arrive()
			call(i, func() {
				arrive()
				reading.Wait()
			})
		})
	}
	done.Wait()
}

func TestWritersTakeTurns(t *testing.T) {
	const writers = 32
	requestsPerUpdate := func(t *testing.T, backendName string, opts ...kretry.CallOption) float64 {
		b := backends[backendName](t)
		collide(writers, func(_ int, allRead func()) {
			_, err := b.update(once(allRead, add("a")), opts...)
			b.must(err)
		})
		b.wantStored(strings.Repeat("a", writers))
		return float64(len(b.requests())) / writers
	}
	for backendName := range backends {
		if !strings.HasPrefix(backendName, "server/") {
			continue // A fake answers before anybody can queue.
		}
		t.Run(backendName, func(t *testing.T) {
			if got := requestsPerUpdate(t, backendName); got > 2.2 {
				t.Errorf("%.2f requests an update", got)
			}
		})
	}
	if got := requestsPerUpdate(t, "server/in-place", kretry.WithoutTurns()); got < 3.9 {
		t.Errorf("%.2f requests an update without turns, though all but one must conflict", got)
	}
}

// stuckWrite starts a call whose write gets no answer until the test ends.
func (p *proxied) stuckWrite(update method[*examplev1.Widget]) {
	sent, done := make(chan struct{}), make(chan struct{})
	p.proxy.Script(http.MethodPatch, faultproxy.Do(func() { close(sent) }, faultproxy.Hang))
	go func() {
		defer close(done)
		_, _ = update(p.Context(), name, add("stuck"))
	}()
	p.Cleanup(func() { <-done })
	<-sent
}

func TestBehindAWriteThatIsStuck(t *testing.T) {
	t.Parallel()
	overEachProtocol(t, "the others go on", func(p *proxied) {
		client := p.client()
		p.stuckWrite(client.UpdateWithRetry)
		collide(4, func(_ int, allRead func()) {
			_, err := client.UpdateWithRetry(p.Context(), name, once(allRead, add("a")))
			p.must(err)
		})
		p.wantStored("aaaa")
	})
	overEachProtocol(t, "a canceled wait is a definite failure", func(p *proxied) {
		client := p.client()
		p.stuckWrite(client.UpdateWithRetry)
		ctx, cancel := context.WithCancel(p.Context())
		defer cancel()
		_, err := client.UpdateWithRetry(ctx, name, once(func() { time.AfterFunc(10*time.Millisecond, cancel) }, add("a")))
		p.wantEnd(err, kretry.ReasonCanceled, "", "get patch get")
	})
}

// The result of the caller ahead is as old as any held object by the time it is used.
func TestASkipAfterATurnIsCheckedLive(t *testing.T) {
	overEachProtocol(t, "when a rival has undone the change ahead", func(p *proxied) {
		client := p.client()
		p.proxy.Script(http.MethodPatch, faultproxy.Do(func() { time.Sleep(300 * time.Millisecond) }, faultproxy.Pass))
		collide(2, func(_ int, allRead func()) {
			undo := sync.OnceFunc(func() { p.put(edit(func(w *examplev1.Widget) { w.Spec.Args = nil })) })
			_, err := client.UpdateWithRetry(p.Context(), name, func(w *examplev1.Widget) error {
				if allRead(); tokens(w) == "a" {
					undo()
					return kretry.ErrSkip
				}
				return add("a")(w)
			})
			p.must(err)
		})
		p.wantStored("a")
	})
}

// A later run of mutate may hold the turn that its nested call asks for.
func TestANestedCallEnds(t *testing.T) {
	t.Parallel()
	const writers = 3
	for title, opts := range map[string][]kretry.CallOption{"plain": nil, "coalesced": {kretry.WithCoalescer(kretry.NewCoalescer())}} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, widgets.Clientset(t, server.Config()).ExampleV1())
			var done sync.WaitGroup
			for range writers {
				done.Go(func() {
					runs := 0
					_, err := f.direct.UpdateWithRetry(t.Context(), name, func(w *examplev1.Widget) error {
						if runs++; runs <= 2 {
							_, err := f.direct.UpdateWithRetry(t.Context(), name, add("inner"), opts...)
							f.must(err)
						}
						return add("outer")(w)
					}, opts...)
					f.must(err)
				})
			}
			done.Wait()
			want(t, "outer changes", f.copiesOf("outer", name), writers)
			want(t, "inner changes", f.copiesOf("inner", name), 2*writers)
		})
	}
}

func TestOneClientThatTheContextRoutesToManyClusters(t *testing.T) {
	const clusterCount, writersEach = 16, 3
	coalesce := kretry.WithCoalescer(kretry.NewCoalescer())
	for title, options := range map[string]func(held *examplev1.Widget) []kretry.CallOption{
		"plain": func(*examplev1.Widget) []kretry.CallOption { return nil },
		"coalesced with WithUID": func(w *examplev1.Widget) []kretry.CallOption {
			return []kretry.CallOption{coalesce, kretry.WithUID(w.UID)}
		},
		"coalesced with From": func(w *examplev1.Widget) []kretry.CallOption { return []kretry.CallOption{coalesce, kretry.From(w)} },
	} {
		t.Run(title, func(t *testing.T) {
			config := server.Config()
			config.Wrap(testserver.RouteToClusters)
			config.Wrap(testserver.Delay(20 * time.Millisecond))
			client, direct := widgets.Clientset(t, config).ExampleV1().Widgets(testserver.RoutedNamespace), widgets.Clientset(t, server.Config()).ExampleV1()
			start := make(chan struct{})
			var clusters []*fixture
			var done sync.WaitGroup
			for i := range clusterCount {
				f := newFixture(t, direct)
				clusters = append(clusters, f)
				held := f.live()
				held.Namespace = testserver.RoutedNamespace
				for range writersEach {
					done.Go(func() {
						<-start
						_, err := client.UpdateWithRetry(testserver.InCluster(t.Context(), f.namespace), name, add(fmt.Sprint(i, ",")), options(held)...)
						f.must(err)
					})
				}
			}
			close(start)
			done.Wait()
			for i, f := range clusters {
				f.wantStored(strings.Repeat(fmt.Sprint(i, ","), writersEach))
			}
		})
	}
}
