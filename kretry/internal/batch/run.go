package batch

import (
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
	expected := 0 // in the next batch, if these callers come straight back
	s := &save[R]{do: func() R {
		t.Expect(patience)
		result := store.Save(ctx, edited)
		expected = len(callers) + g.waiting(key)
		return result
	}}
	for committed := false; !committed; {
		t.Expect(patience)
		var authors, postponed []*caller[S, R]
		edited, authors, postponed = editInOrder(load.result, callers)
		callers = callers[:len(callers)-len(postponed)]
		g.postpone(key, postponed)
		committed = g.commit(s, callers, authors)
	}

	awaitDeparture(callers, nil)
	cancel()
	s.wait()
	store.Close()
	g.gather(key, expected, min(time.Since(began)/gatherShare, maxGather))
}

// awaitDeparture waits until every caller has left, or until interrupt is closed.
func awaitDeparture[S, R any](callers []*caller[S, R], interrupt <-chan struct{}) (interrupted bool) {
	for _, c := range callers {
		select {
		case <-c.gone:
		case <-interrupt:
			return true
		}
	}
	return false
}

// editInOrder passes value through the callers' edits. It returns the result, the
// callers that changed it, and those for which there was no time.
func editInOrder[S, R any](value S, callers []*caller[S, R]) (edited S, authors, postponed []*caller[S, R]) {
	began, overrun := time.Now(), time.NewTimer(EditPatience)
	defer overrun.Stop()
	for i, c := range callers {
		if time.Since(began) >= maxEditing {
			return value, authors, callers[i:]
		}
		select {
		case <-c.gone:
			continue
		default:
		}
		c.offers <- offer[S]{value: value, unsaved: len(authors) > 0}
		overrun.Reset(EditPatience)
		select {
		case a := <-c.answers:
			if a.action == Change {
				value, authors = a.value, append(authors, c)
			}
		case <-c.gone:
		case <-overrun.C:
			c.leave()
		}
	}
	return value, authors, nil
}

// commit hands the save to the callers. It refuses if an author has left or is
// about to, since that caller is told that its change was not saved.
func (g *Group[K, S, R]) commit(s *save[R], callers, authors []*caller[S, R]) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if slices.ContainsFunc(authors, func(c *caller[S, R]) bool { return c.left || c.ctx.Err() != nil }) {
		for _, c := range authors {
			if c.ctx.Err() != nil {
				c.leaveLocked()
			}
		}
		return false
	}
	for _, c := range callers {
		if len(authors) == 0 {
			c.leaveLocked() // there is no save to follow
		} else if !c.left {
			c.saves <- s
		}
	}
	return true
}
