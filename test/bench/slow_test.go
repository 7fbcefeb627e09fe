package bench_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
)

// The benchmarks in this file wait for a rate limiter or a slow mutate, not for
// the processor. So their methods run at the same time, each with its own client.
func runTogether(b *testing.B, slice time.Duration, trials []*trial) {
	var running sync.WaitGroup
	for _, t := range trials {
		running.Go(func() { t.run(slice) })
	}
	running.Wait()
	report(b, trials)
}

// BenchmarkRateLimit makes 64 simultaneous calls to one Widget at 5 requests a second.
func BenchmarkRateLimit(b *testing.B) {
	runTogether(b, 0, newTrials(b, startServer(b), load{writers: 64, rateLimited: true}, mutex, ours, oursCoalesced))
}

// BenchmarkRateLimitManyObjects makes 330 simultaneous calls to 33 Widgets at 5
// requests a second. The peer makes one call to each, which is the least that
// could store them, so the Coalescer's x-peer is 10 at best.
func BenchmarkRateLimitManyObjects(b *testing.B) {
	server := startServer(b)
	trials := []*trial{
		newTrial(b, server, load{writers: 33, objects: 33, rateLimited: true}, retryOnConflict),
		newTrial(b, server, load{writers: 330, objects: 33, rateLimited: true}, oursCoalesced),
	}
	runTogether(b, 0, trials)
}

// BenchmarkSlowMutate makes 64 simultaneous calls whose mutate takes 200 ms.
func BenchmarkSlowMutate(b *testing.B) {
	slow := func(w *examplev1.Widget) error {
		time.Sleep(200 * time.Millisecond)
		return increment(w)
	}
	runTogether(b, 0, newTrials(b, startServer(b), load{writers: 64}, behindMutex(slow), coalesced(slow)))
}

// BenchmarkOneSlowMutate has one mutate of many take 2 s, at 5 requests a second.
// The peer has no such delay, so a Coalescer that recovers has an x-peer of 0.8 or more.
func BenchmarkOneSlowMutate(b *testing.B) {
	var runs atomic.Int64
	delayed := coalesced(func(w *examplev1.Widget) error {
		if runs.Add(1) == 500 {
			time.Sleep(2 * time.Second)
		}
		return increment(w)
	})
	delayed.title = "delayed"
	runTogether(b, 10*time.Second, newTrials(b, startServer(b), load{writers: 64, rateLimited: true}, oursCoalesced, delayed))
}
