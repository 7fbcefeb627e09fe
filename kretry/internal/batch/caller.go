package batch

import (
	"context"
	"time"

	"github.com/retry-gen/retry-gen/kretry/internal/turn"
)

// An Action is what an [Edit] wants of its batch.
type Action int

const (
	// Leave takes the caller out of the batch.
	Leave Action = iota
	// Change replaces the value with the edit's result.
	Change
	// Follow keeps the value, and waits to learn whether it is saved. It is for a
	// conclusion that rests on the changes of earlier callers.
	Follow
)

// An Edit is one caller's step in a batch. It must not modify value. unsaved says
// whether value holds changes of earlier callers. An Edit may run several times,
// and only its last run counts.
type Edit[S any] func(value S, unsaved bool) (S, Action)

type caller[S, R any] struct {
	ctx      context.Context
	joined   time.Time
	newStore func() Store[S, R]

	// The batch sends one offer at a time, and waits for its answer.
	offers  chan offer[S]
	answers chan answer[S]
	// saves receives the batch's save once the caller's answer is part of it.
	saves chan *save[R]

	// present ends when leave is called. The caller is then no longer in any batch.
	present context.Context
	leave   context.CancelFunc
}

type offer[S any] struct {
	value   S
	unsaved bool
}

type answer[S any] struct {
	value  S
	action Action
}

// Join puts the caller in the key's next batch, and runs edit when the batch
// reaches it. The batch uses the store of its first caller.
//
// Join returns nil if no change of this caller will be saved: edit chose to leave
// or took too long, ctx ended, deadline (unless zero) passed, or the load panicked.
// Otherwise the caller must call [Share.Done]. The deadline is put off while the
// queue moves, as in [turn.Queues.Wait].
func (g *Group[K, S, R]) Join(ctx context.Context, key K, deadline time.Time, newStore func() Store[S, R], edit Edit[S]) (share *Share[R]) {
	c := &caller[S, R]{
		ctx: ctx, joined: time.Now(), newStore: newStore,
		offers: make(chan offer[S], 1), answers: make(chan answer[S], 1), saves: make(chan *save[R], 1),
	}
	c.present, c.leave = context.WithCancel(context.Background())
	g.enqueue(key, c)
	defer func() {
		if share == nil { // also if edit panics
			c.leave()
		}
	}()
	for limit := time.Until(deadline); ; {
		select {
		case o := <-c.offers:
			value, action := edit(o.value, o.unsaved)
			if action == Leave {
				return nil
			}
			c.answers <- answer[S]{value, action}
		case s := <-c.saves:
			return &Share[R]{save: s, leave: c.leave}
		case <-c.present.Done():
			return nil
		case <-ctx.Done():
			return g.withdraw(c)
		case <-turn.After(deadline):
			if deadline = g.turns.LastMove(key).Add(limit); !deadline.After(time.Now()) {
				return g.withdraw(c)
			}
		}
	}
}

func (c *caller[S, R]) hasLeft() bool { return c.present.Err() != nil }

// withdraw takes c out of its batch, unless it is too late for that.
func (g *Group[K, S, R]) withdraw(c *caller[S, R]) *Share[R] {
	g.mu.Lock()
	defer g.mu.Unlock()
	select {
	case s := <-c.saves:
		return &Share[R]{save: s, leave: c.leave}
	default:
		c.leave()
		return nil
	}
}
