// Package batch lets concurrent callers that change one value share one load and
// one save.
//
// A caller that finds its key free works by itself, and holds the key's turn
// meanwhile. Callers that arrive during a turn form a batch, which takes the next
// one. The batch loads the value, passes it through each caller's edit function in
// order of arrival, and saves the result. These rules keep callers independent:
//
//   - A batch is closed before it loads, so nobody sees a value from before it joined.
//   - An edit function runs on its caller's goroutine, and never after Join returns.
//   - If a caller leaves before the save, the others edit again without its change.
//   - If that happens twice, there is a backlog. The callers with the most time left
//     then go first, and the batch saves well before their time is up.
//   - An edit that takes too long is left out, and the batch goes on.
//   - The load and the save are canceled only when every caller has left.
package batch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/retry-gen/retry-gen/kretry/internal/turn"
)

const (
	// MaxSize and maxEditing bound the time from a load to its save, in which a
	// rival spoils the work of the whole batch. The other callers form the next one.
	MaxSize    = 256
	maxEditing = time.Second

	// EditPatience is how long others wait for an edit. It frees a call that is
	// nested in the edit that it waits for.
	EditPatience = time.Second
	// RequestPatience is how long the next turn waits for a load or a save.
	RequestPatience = 10 * time.Second

	// A finished batch waits for its callers to come back for a tenth of its own
	// duration, and no longer than maxGather.
	gatherShare = 10
	maxGather   = 2 * time.Millisecond
)

// A Group batches the callers of each key. S is the value, and R is the result of
// a save. The zero Group is ready to use, and holds nothing for an idle key.
type Group[K comparable, S, R any] struct {
	turns turn.Queues[K, struct{}]

	// mu also keeps a caller from withdrawing while its batch commits.
	mu sync.Mutex
	// open holds the callers of each key's next batch.
	open map[K]*openBatch[S, R]
}

type openBatch[S, R any] struct {
	callers []*caller[S, R]
	// gathered, if not nil, is called when there are as many callers as expected.
	gathered func()
	expected int
}

// A Store is where a batch loads and saves its value. Its methods are called one
// at a time, on goroutines of the batch, with the values of the first caller's context.
type Store[S, R any] interface {
	Load(ctx context.Context) S
	// Save is called again, with the same value, if a caller asks for a resend.
	Save(ctx context.Context, edited S) R
	// Close is called last.
	Close()
}

// TryAlone returns the turn for key if nobody holds or wants it, and otherwise
// nil. The caller then loads and saves by itself, while others form a batch.
func (g *Group[K, S, R]) TryAlone(key K) *turn.Turn[struct{}] {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open[key] != nil {
		return nil
	}
	return g.turns.Try(key, RequestPatience)
}

// WaitAlone waits for a turn in which the caller loads and saves by itself. It
// returns nil when [turn.Queues.Wait] does.
func (g *Group[K, S, R]) WaitAlone(ctx context.Context, key K, deadline time.Time) *turn.Turn[struct{}] {
	t, _ := g.turns.Wait(ctx, key, RequestPatience, deadline)
	return t
}

// Idle reports whether the Group holds nothing.
func (g *Group[K, S, R]) Idle() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.open == nil && g.turns.Len() == 0
}

// openFor returns the key's next batch, and starts its goroutine if it is new.
// g.mu is held.
func (g *Group[K, S, R]) openFor(key K) *openBatch[S, R] {
	next := g.open[key]
	if next == nil {
		if g.open == nil {
			g.open = map[K]*openBatch[S, R]{}
		}
		next = &openBatch[S, R]{}
		g.open[key] = next
		go g.run(key)
	}
	return next
}

func (g *Group[K, S, R]) enqueue(key K, c *caller[S, R]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	next := g.openFor(key)
	if next.callers = append(next.callers, c); next.gathered != nil && len(next.callers) == next.expected {
		next.gathered()
	}
}

// postpone puts callers at the front of the next batch.
func (g *Group[K, S, R]) postpone(key K, callers []*caller[S, R]) {
	if len(callers) == 0 {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	next := g.openFor(key)
	next.callers = slices.Concat(callers, next.callers)
}

// close ends the admission to the key's next batch, and returns its callers.
func (g *Group[K, S, R]) close(key K) []*caller[S, R] {
	g.mu.Lock()
	defer g.mu.Unlock()
	callers := slices.DeleteFunc(g.open[key].callers, (*caller[S, R]).hasLeft)
	if delete(g.open, key); len(g.open) == 0 {
		g.open = nil // a map keeps its buckets
	}
	return callers
}

// waiting returns the size of the key's next batch.
func (g *Group[K, S, R]) waiting(key K) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	if next := g.open[key]; next != nil {
		return len(next.callers)
	}
	return 0
}

// gather waits until the key's next batch, if it has one, has the expected size.
// Callers that have just been served tend to come straight back, and without this
// pause they would split into two batches that alternate.
func (g *Group[K, S, R]) gather(key K, expected int, limit time.Duration) {
	ctx, gathered := context.WithTimeout(context.Background(), limit)
	defer gathered()
	var waiting []*caller[S, R]
	g.mu.Lock()
	if next := g.open[key]; next != nil && len(next.callers) < min(expected, MaxSize) {
		next.gathered, next.expected, waiting = gathered, min(expected, MaxSize), slices.Clone(next.callers)
	}
	g.mu.Unlock()
	awaitDeparture(waiting, ctx.Done())
}
