package bench_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

// load is who writes what. The writers are dealt evenly to the clients and objects.
type load struct {
	// clients and objects are 1 if left out.
	writers, clients, objects int
	// kind is widget if left out.
	kind kind
	// namespace makes one for a trial. It is needed only on a kube-apiserver.
	namespace func(testing.TB) string
	// latency is added to every request.
	latency time.Duration
	// rateLimited gives each client client-go's default of 5 requests a second.
	rateLimited bool
	// withoutPatch has the clients act as userWithoutPatch.
	withoutPatch bool
	// mayFail counts the calls that fail. Without it, one fails the benchmark.
	mayFail  bool
	newRival func(p *process, name string) rival
}

// A trial is one method under one load, on objects of its own.
type trial struct {
	tb     testing.TB
	load   load
	method method
	// admin is an administrator's process, whose requests are not counted or delayed.
	admin   *process
	targets []*target
	writers []writer
	rival   rival
	traffic traffic
	rounds  []tally
}

// target is an object, and the number of calls to it that succeeded.
type target struct {
	name      string
	succeeded int
}

type writer struct {
	target *target
	call   func(context.Context) error
}

// A tally counts the calls of one or more slices.
type tally struct {
	succeeded, failed int
	elapsed           time.Duration
}

// rate is the number of calls that succeeded in a second.
func (t tally) rate() float64 { return float64(t.succeeded) / t.elapsed.Seconds() }

func sum(tallies []tally) (total tally) {
	for _, t := range tallies {
		total.succeeded += t.succeeded
		total.failed += t.failed
		total.elapsed += t.elapsed
	}
	return total
}

func newTrial(tb testing.TB, server *testserver.Server, l load, m method) *trial {
	if l.kind == nil {
		l.kind = widget
	}
	namespace := testserver.Namespace()
	if l.namespace != nil {
		namespace = l.namespace(tb)
	}
	t := &trial{tb: tb, load: l, method: m, admin: newProcess(tb, server, load{}, namespace, &traffic{})}
	for i := range max(l.objects, 1) {
		t.targets = append(t.targets, &target{name: fmt.Sprint("w", i)})
		l.kind.create(t.admin, t.targets[i].name)
	}
	processes := make([]*process, max(l.clients, 1))
	for i := range processes {
		processes[i] = newProcess(tb, server, l, namespace, &t.traffic)
	}
	for i := range l.writers {
		target := t.targets[i%len(t.targets)]
		t.writers = append(t.writers, writer{target, m.newWriter(processes[i%len(processes)], target.name)})
	}
	if l.newRival != nil {
		t.rival = l.newRival(newProcess(tb, server, l, namespace, &traffic{}), t.targets[0].name)
	}
	t.traffic.reset()
	return t
}

// run has each writer make a call, and go on starting more for the length of
// slice. It returns when all have ended.
func (t *trial) run(slice time.Duration) {
	if t.method.setUp != nil {
		t.method.setUp(t)
	}
	var (
		mu             sync.Mutex
		round          tally
		writers, rival sync.WaitGroup
	)
	record := func(target *target, err error) {
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			round.succeeded++
			target.succeeded++
		} else if round.failed++; round.failed == 1 && !t.load.mayFail {
			t.tb.Errorf("%s: %v", t.method.title, err)
		}
	}
	began := time.Now()
	for _, w := range t.writers {
		writers.Go(func() {
			for first := true; first || time.Since(began) < slice; first = false {
				record(w.target, w.call(t.tb.Context()))
			}
		})
	}
	if t.rival != nil {
		rival.Go(func() { t.rival.writeUntil(t.tb, began.Add(slice)) })
	}
	writers.Wait()
	round.elapsed = time.Since(began)
	rival.Wait()
	t.rounds = append(t.rounds, round)
}

// verify fails unless each object holds exactly the increments that succeeded.
func (t *trial) verify() {
	for _, target := range t.targets {
		want := target.succeeded
		if t.method.noOp {
			want = 0
		}
		if stored := t.load.kind.count(t.admin, target.name); stored != want {
			t.tb.Fatalf("%s: %s holds %d increments, want %d", t.method.title, target.name, stored, want)
		}
	}
}
