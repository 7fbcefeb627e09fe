package turn_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/retry-gen/retry-gen/kretry/internal/turn"
)

const key, patience = "key", time.Minute

type queues = turn.Queues[string, string]

// waiter is a Wait on a goroutine of its own.
type waiter struct {
	done  chan struct{}
	turn  *turn.Turn[string]
	value string
}

func enqueue(ctx context.Context, qs *queues, deadline time.Time) *waiter {
	w := &waiter{done: make(chan struct{})}
	go func() {
		defer close(w.done)
		w.turn, w.value = qs.Wait(ctx, key, patience, time.Now(), deadline)
	}()
	synctest.Wait()
	return w
}

func (w *waiter) waiting() bool {
	synctest.Wait()
	select {
	case <-w.done:
		return false
	default:
		return true
	}
}

func inQueue(t *testing.T, test func(t *testing.T, qs *queues, holder *turn.Turn[string])) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		qs := &queues{}
		test(t, qs, qs.Try(key, patience))
		if qs.Len() != 0 {
			t.Error("an idle key holds memory")
		}
	})
}

func TestFirstComeFirstServed(t *testing.T) {
	inQueue(t, func(t *testing.T, qs *queues, holder *turn.Turn[string]) {
		other := qs.Try("other", patience)
		if other == nil || qs.Try(key, patience) != nil || holder.Contended() {
			t.Fatal("only the held key should be taken, and nobody waits yet")
		}
		other.Done(0)
		first, second := enqueue(t.Context(), qs, time.Time{}), enqueue(t.Context(), qs, time.Time{})
		holder.SetValue("value")
		began := time.Now()
		holder.Done(time.Second)
		if <-first.done; time.Since(began) != time.Second || !first.turn.Contended() || !second.waiting() {
			t.Errorf("the first went on after %v; the second waits = %v", time.Since(began), second.waiting())
		}
		first.turn.Done(0)
		if <-second.done; first.value != "value" || second.value != "value" {
			t.Errorf("got %q and %q", first.value, second.value)
		}
		second.turn.Done(0)
	})
}

func TestOnlyTheNextWaiterPassesAHolderThatOverruns(t *testing.T) {
	inQueue(t, func(t *testing.T, qs *queues, holder *turn.Turn[string]) {
		first, second := enqueue(t.Context(), qs, time.Time{}), enqueue(t.Context(), qs, time.Time{})
		began := time.Now()
		time.Sleep(patience / 2)
		holder.Expect(patience)
		<-first.done
		holder.SetValue("too late")
		holder.Done(0)
		if time.Since(began) != patience*3/2 || !second.waiting() {
			t.Errorf("the first went on after %v; the second waits = %v", time.Since(began), second.waiting())
		}
		first.turn.Done(0)
		if <-second.done; second.value != "" {
			t.Errorf("got %q", second.value)
		}
		second.turn.Done(0)
	})
}

func TestAWaiterThatLeavesPassesItsPlaceOn(t *testing.T) {
	inQueue(t, func(t *testing.T, qs *queues, holder *turn.Turn[string]) {
		ctx, cancel := context.WithCancel(t.Context())
		expired, canceled, last := enqueue(t.Context(), qs, time.Now().Add(time.Second)), enqueue(ctx, qs, time.Time{}), enqueue(t.Context(), qs, time.Time{})
		<-expired.done
		holder.Done(time.Hour)
		synctest.Wait()
		cancel() // during the pause, when it already holds the turn
		if <-canceled.done; expired.turn != nil || canceled.turn == nil {
			t.Fatal("only the one that the turn had reached should have it")
		}
		if canceled.turn.Done(0); last.waiting() {
			t.Fatal("the last should have the turn")
		}
		last.turn.Done(0)
	})
}

func TestADeadlineCountsFromTheQueuesLastMove(t *testing.T) {
	inQueue(t, func(t *testing.T, qs *queues, holder *turn.Turn[string]) {
		began := time.Now()
		first, limited := enqueue(t.Context(), qs, time.Time{}), enqueue(t.Context(), qs, began.Add(3*time.Second))
		time.Sleep(2 * time.Second)
		holder.Done(0)
		<-first.done
		if <-limited.done; limited.turn != nil || time.Since(began) != 5*time.Second {
			t.Errorf("it stopped waiting after %v, with the turn %v", time.Since(began), limited.turn)
		}
		first.turn.Done(0)
	})
}

func TestAWaiterThatCouldNotFinishLetsTheNextGoFirst(t *testing.T) {
	inQueue(t, func(t *testing.T, qs *queues, holder *turn.Turn[string]) {
		ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		hurried, next := enqueue(ctx, qs, time.Time{}), enqueue(t.Context(), qs, time.Time{})
		time.Sleep(time.Second)
		if holder.Done(0); !hurried.waiting() || next.waiting() {
			t.Fatal("a turn takes a second, so it should not go to a waiter with half of one")
		}
		next.turn.Done(0)
		if <-hurried.done; hurried.turn == nil {
			t.Error("a waiter that is alone should get the turn, however little time it has")
		}
		hurried.turn.Done(0)
	})
}

func TestOneHolderAtATimeWhoeverLeaves(t *testing.T) {
	inQueue(t, func(t *testing.T, qs *queues, holder *turn.Turn[string]) {
		holder.Done(0)
		var wg sync.WaitGroup
		holders, served := 0, 0 // the race detector sees any overlap
		for seed := range uint64(50) {
			wg.Go(func() {
				random := rand.New(rand.NewPCG(seed, 1))
				millis := func(n int) time.Duration { return time.Duration(random.IntN(n)) * time.Millisecond }
				for range 20 {
					ctx, cancel := context.WithTimeout(t.Context(), millis(100))
					if held, _ := qs.Wait(ctx, key, patience, time.Now(), time.Now().Add(millis(100))); held != nil {
						if holders, served = holders+1, served+1; holders != 1 {
							t.Errorf("%d holders", holders)
						}
						time.Sleep(millis(3))
						holders--
						held.Done(millis(2))
					}
					cancel()
				}
			})
		}
		if wg.Wait(); served == 0 || served == 50*20 {
			t.Errorf("%d were served; some should be, and some should leave", served)
		}
	})
}

func TestHandOverKeepsATurnThatNobodyWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var qs queues
		holder := qs.Try(key, patience)
		if holder.HandOver() || qs.Try(key, patience) != nil {
			t.Fatal("the holder lost its turn to nobody")
		}
		next := enqueue(t.Context(), &qs, time.Time{})
		if !holder.HandOver() || next.waiting() || next.turn == nil {
			t.Fatal("the waiter did not get the turn")
		}
		next.turn.Done(0)
	})
}
