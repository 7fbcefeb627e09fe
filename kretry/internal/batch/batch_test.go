package batch_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/retry-gen/retry-gen/kretry/internal/batch"
)

const key = "key"

// journal is a store of a string, to which callers append tokens.
type journal struct {
	t       *testing.T
	group   batch.Group[string, string, string]
	callers sync.WaitGroup

	mu    sync.Mutex
	value string
	saves []string
}

// Load returns early if ctx ends, as a client does. The batch waits for it even
// when every caller has left.
func (j *journal) Load(ctx context.Context) string {
	select {
	case <-time.After(time.Millisecond):
	case <-ctx.Done():
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.value
}

func (j *journal) Save(_ context.Context, edited string) string {
	time.Sleep(time.Millisecond)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.value, j.saves = edited, append(j.saves, edited)
	return edited
}

func (*journal) Close() {}

func appending(token string) batch.Edit[string] {
	return func(value string, _ bool) (string, batch.Action) { return value + token, batch.Change }
}

func taking(d time.Duration, edit batch.Edit[string]) batch.Edit[string] {
	return func(value string, unsaved bool) (string, batch.Action) {
		time.Sleep(d)
		return edit(value, unsaved)
	}
}

// join returns what was saved, or "left".
func (j *journal) join(ctx context.Context, edit batch.Edit[string], sends int) (saved string) {
	share := j.group.Join(ctx, key, time.Time{}, func() batch.Store[string, string] { return j }, edit)
	if share == nil {
		return "left"
	}
	defer share.Done()
	for range sends {
		saved, _ = share.Send(j.t.Context())
	}
	return saved
}

// expect joins on a goroutine of its own, and returns once that caller is queued.
func (j *journal) expect(ctx context.Context, edit batch.Edit[string], want string) {
	j.callers.Go(func() {
		if got := j.join(ctx, edit, 1); got != want {
			j.t.Errorf("a caller got %q, want %q", got, want)
		}
	})
	synctest.Wait()
}

// inOneBatch holds the turn while enqueue runs, and returns the saves that follow.
func inOneBatch(t *testing.T, enqueue func(ctx context.Context, j *journal)) (saves []string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		j := &journal{t: t}
		first := j.group.TryAlone(key)
		enqueue(t.Context(), j)
		first.Done(0)
		j.callers.Wait()
		if synctest.Wait(); !j.group.Idle() {
			t.Error("an idle key holds memory")
		}
		saves = j.saves
	})
	return saves
}

func wantSaves(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("saved %q, want %q", got, want)
	}
}

func TestCallersEditInOrderAndShareOneSave(t *testing.T) {
	wantSaves(t, inOneBatch(t, func(ctx context.Context, j *journal) {
		followIfUnsaved := func(value string, unsaved bool) (string, batch.Action) {
			if unsaved {
				return value + "ignored", batch.Follow
			}
			return value + "ignored", batch.Leave
		}
		j.expect(ctx, followIfUnsaved, "left")
		j.expect(ctx, appending("a"), "ab")
		j.expect(ctx, followIfUnsaved, "ab")
		j.expect(ctx, appending("b"), "ab")
		if j.group.TryAlone(key) != nil {
			t.Error("a caller overtook the batch")
		}
	}), "ab")
}

func TestTheOthersEditAgainWithoutACallerThatLeft(t *testing.T) {
	wantSaves(t, inOneBatch(t, func(ctx context.Context, j *journal) {
		leaving, leave := context.WithCancel(ctx)
		j.expect(ctx, appending("a"), "ac")
		j.expect(leaving, appending("b"), "left")
		j.expect(ctx, func(value string, unsaved bool) (string, batch.Action) {
			leave()
			return appending("c")(value, unsaved)
		}, "ac")
	}), "ac")
}

func TestTheLoadEndsWhenTheLastCallerLeaves(t *testing.T) {
	wantSaves(t, inOneBatch(t, func(ctx context.Context, j *journal) {
		ctx, cancel := context.WithCancel(ctx)
		time.AfterFunc(time.Millisecond/2, cancel)
		j.expect(ctx, appending("a"), "left")
	}))
}

func TestSlowEditsDoNotHoldUpTheSave(t *testing.T) {
	wantSaves(t, inOneBatch(t, func(ctx context.Context, j *journal) {
		j.expect(ctx, appending("a"), "a")
		j.expect(ctx, taking(2*batch.EditPatience, appending("!")), "left")
		j.expect(ctx, taking(batch.EditPatience*2/3, appending("b")), "abc")
		j.expect(ctx, taking(batch.EditPatience*2/3, appending("c")), "abc")
		j.expect(ctx, appending("d"), "abcd")
	}), "a", "abc", "abcd")
}

func TestResendsAreSharedAndComeBeforeTheNextTurn(t *testing.T) {
	wantSaves(t, inOneBatch(t, func(ctx context.Context, j *journal) {
		for _, token := range []string{"a", "b"} {
			j.callers.Go(func() { j.join(ctx, appending(token), 2) })
			synctest.Wait()
		}
		j.callers.Go(func() {
			alone := j.group.WaitAlone(ctx, key, time.Time{})
			defer alone.Done(0)
			j.Save(ctx, j.Load(ctx)+"c")
		})
		synctest.Wait()
	}), "ab", "ab", "abc")
}

func TestAChangeIsSavedOnceExactlyIfItsCallerGotAShare(t *testing.T) {
	var shared sync.Map
	const callers, calls = 40, 25
	saves := inOneBatch(t, func(ctx context.Context, j *journal) {
		for seed := range uint64(callers) {
			j.callers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 1))
				for call := range calls {
					token := fmt.Sprintf("(%d.%d)", seed, call)
					ctx, cancel := context.WithTimeout(ctx, time.Duration(random.IntN(12_000))*time.Microsecond)
					shared.Store(token, j.join(ctx, taking(time.Duration(random.IntN(50))*time.Microsecond, appending(token)), 1) != "left")
					cancel()
				}
			})
		}
	})
	last := saves[len(saves)-1]
	for token, gotShare := range shared.Range {
		if n := strings.Count(last, token.(string)); n > 1 || (n == 1) != gotShare {
			t.Errorf("%s was saved %d times; its caller got a share = %v", token, n, gotShare)
		}
	}
	if saved := strings.Count(last, "("); saved == callers*calls || saved < 2*len(saves) {
		t.Errorf("%d changes in %d saves; some callers should leave, and the rest should share", saved, len(saves))
	}
}
