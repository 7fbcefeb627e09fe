package e2e_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/heartbeat"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		t.Errorf("%s never happened", what)
	}
}

func restart(t *testing.T, s *testserver.Server, whileDown func()) {
	s.Kill()
	whileDown()
	if err := s.Revive(); err != nil {
		t.Error(err)
	}
}

func TestThePromiseHoldsAcrossACrash(t *testing.T) {
	own := testserver.Start(t)
	f := newFixture(t, widgets.Clientset(t, own.Config()).ExampleV1())
	var mu sync.Mutex
	results := map[string]error{}
	var successes, failures atomic.Int32
	var stop atomic.Bool
	var writers sync.WaitGroup
	for writer := range 4 {
		writers.Go(func() {
			for i := 0; !stop.Load(); i++ {
				token := fmt.Sprint(writer, ".", i)
				_, err := f.direct.UpdateWithRetry(t.Context(), name, add(token))
				mu.Lock()
				results[token] = err
				mu.Unlock()
				if err == nil {
					successes.Add(1)
				} else {
					failures.Add(1)
					time.Sleep(10 * time.Millisecond)
				}
			}
		})
	}
	eventually(t, "a write before the crash", func() bool { return successes.Load() >= 20 })
	restart(t, own, func() { eventually(t, "a failure", func() bool { return failures.Load() > 0 }) })
	before := successes.Load()
	eventually(t, "a write after the crash", func() bool { return successes.Load() >= before+20 })
	stop.Store(true)
	writers.Wait()

	stored := f.live()
	for token, err := range results {
		f.wantPromiseKept(err, countToken(stored, token))
	}
}

func TestHeartbeat(t *testing.T) {
	own := testserver.Start(t)
	var counter testserver.Counter
	config := own.Config()
	config.Wrap(counter.Wrap)
	direct := widgets.Clientset(t, own.Config()).ExampleV1().Heartbeats("ns")
	beater := &heartbeat.Beater{Client: widgets.Clientset(t, config).ExampleV1().Heartbeats("ns"), Name: name, Holder: "me"}
	beat := func(what string, reads, writes int64) {
		t.Helper()
		if err := beater.Beat(t.Context()); err != nil {
			t.Fatalf("%s: %v", what, err)
		}
		want(t, "reads and writes of "+what, [2]int64{counter.Reads.Swap(0), counter.Writes.Swap(0)}, [2]int64{reads, writes})
	}

	beat("the first beat", 1, 1)
	beat("a beat", 0, 1)
	if _, err := direct.UpdateWithRetry(t.Context(), name, func(h *examplev1.Heartbeat) error { h.Spec.Holder = "rival"; return nil }); err != nil {
		t.Fatal(err)
	}
	beat("a beat after a conflict", 1, 2)
	if err := direct.Delete(t.Context(), name, metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	beat("a beat after a deletion", 1, 2)
	beat("the next beat", 0, 1)

	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { beater.Run(ctx, 500*time.Millisecond) })
	restart(t, own, func() {
		tries := counter.Total()
		eventually(t, "a missed beat", func() bool { return counter.Total() > tries+4 })
	})
	revived := time.Now()
	eventually(t, "a beat after the restart", func() bool {
		h, err := direct.Get(t.Context(), name, metav1.GetOptions{})
		return err == nil && h.Spec.RenewTime.After(revived)
	})
}
