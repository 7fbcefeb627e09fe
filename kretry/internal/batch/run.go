package batch

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// run takes the key's next batch from its turn to its save.
func (g *Group[K, S, R]) run(key K) {
	t, _ := g.turns.Wait(context.Background(), key, RequestPatience, time.Time{})
	defer t.Done(0)
	callers := g.close(key)
	if len(callers) == 0 {
		return
	}
	began, store := time.Now(), callers[0].newStore()
	ctx, cancel := context.WithCancel(context.WithoutCancel(callers[0].ctx))

	load := start(func() S { return store.Load(ctx) })
	if !awaitDeparture(callers, load.done) {
		cancel()
	}
	if <-load.done; load.err != nil {
		// On their own goroutines, the callers meet the panic for themselves.
		for _, c := range callers {
			c.leave()
		}
	}

	patience := RequestPatience + 2*time.Since(began) // a slow store is not stuck
	var edited S
	var served []*caller[S, R]
	expected := 0 // in the next batch, if these callers come straight back
	s := &save[R]{do: func() R {
		t.Expect(patience)
		result := store.Save(ctx, edited)
		expected = len(served) + g.waiting(key)
		return result
	}}
	var postponed []*caller[S, R]
	for round, limit := 1, maxEditing; ; round++ {
		t.Expect(patience)
		var authors []*caller[S, R]
		edited, authors, served = editInOrder(load.result, callers, limit)
		leaver := g.commit(s, served, authors)
		if leaver == nil {
			break
		}
		if round > 1 {
			var short []*caller[S, R]
			callers, short, limit = splitByTimeLeft(callers, time.Since(leaver.joined))
			postponed = append(postponed, short...)
		}
	}
	g.postpone(key, append(postponed, callers[len(served):]...))

	awaitDeparture(served, nil)
	cancel()
	s.wait()
	store.Close()
	g.gather(key, expected, min(time.Since(began)/gatherShare, maxGather))
}

// awaitDeparture waits until every caller has left, or until interrupt is closed.
func awaitDeparture[S, R any](callers []*caller[S, R], interrupt <-chan struct{}) (interrupted bool) {
	for _, c := range callers {
		select {
		case <-c.present.Done():
		case <-interrupt:
			return true
		}
	}
	return false
}

// splitByTimeLeft sets aside the half of the callers whose time is up first, since they
// would spoil one round of edits after another as they leave. The others may edit for
// half of the time that they all have, which leaves the rest for the save. A caller
// without a deadline is expected to be canceled after usualStay, unless it has outlasted that.
func splitByTimeLeft[S, R any](callers []*caller[S, R], usualStay time.Duration) (long, short []*caller[S, R], limit time.Duration) {
	now := time.Now()
	timeLeft := func(c *caller[S, R]) time.Duration {
		deadline, _ := c.ctx.Deadline()
		return cmp.Or(deadline, c.joined.Add(usualStay)).Sub(now)
	}
	var times []time.Duration
	for _, c := range callers {
		if timeLeft(c) > 0 {
			times = append(times, timeLeft(c))
		}
	}
	if len(times) == 0 {
		return callers, nil, maxEditing
	}
	slices.Sort(times)
	median := times[len(times)/2]
	for _, c := range callers {
		if left := timeLeft(c); left > 0 && left < median {
			short = append(short, c)
		} else {
			long = append(long, c)
		}
	}
	return long, short, min(median/2, maxEditing)
}

// editInOrder passes value through the callers' edits, until limit has passed or the
// first author, who has waited longest, has left. It returns the result, the callers
// that changed it, and those that it reached, who are at least one.
func editInOrder[S, R any](value S, callers []*caller[S, R], limit time.Duration) (edited S, authors, reached []*caller[S, R]) {
	end, overrun := time.Now().Add(limit), time.NewTimer(EditPatience)
	defer overrun.Stop()
	for i, c := range callers {
		if i == MaxSize || i > 0 && !time.Now().Before(end) || len(authors) > 0 && authors[0].hasLeft() {
			return value, authors, callers[:i]
		}
		if c.hasLeft() {
			continue
		}
		c.offers <- offer[S]{value: value, unsaved: len(authors) > 0}
		overrun.Reset(EditPatience)
		select {
		case a := <-c.answers:
			if a.action == Change {
				value, authors = a.value, append(authors, c)
			}
		case <-c.present.Done():
			// In a backlog, one caller after another runs out of time during its edit.
			// To notice that, the round is spoiled while there is nothing to lose.
			if len(authors) == 0 && c.ctx.Err() != nil {
				authors = append(authors, c)
			}
		case <-overrun.C:
			c.leave()
		}
	}
	return value, authors, callers
}

// commit hands the save to the callers, and returns nil. If an author has left or is
// about to, it returns that one instead, who is told that its change was not saved.
func (g *Group[K, S, R]) commit(s *save[R], callers, authors []*caller[S, R]) (leaver *caller[S, R]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range authors {
		if c.hasLeft() || c.ctx.Err() != nil {
			c.leave()
			leaver = c
		}
	}
	if leaver != nil {
		return leaver
	}
	for _, c := range callers {
		if len(authors) == 0 {
			c.leave() // there is no save to follow
		} else if !c.hasLeft() {
			c.saves <- s
		}
	}
	return nil
}
