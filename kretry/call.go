package kretry

import (
	"context"
	"errors"
	"slices"
	"time"
)

// call is the state of one call. Only the caller's goroutine uses it.
type call struct {
	*target

	editor editor
	store  store
	budget budget

	history history
	// write is the latest attempt's, which a resend repeats.
	write *write
	// doubt is the failure of the first write that may have been stored.
	doubt  error
	report Report
}

func newCall(t *target, name string, change changeFunc) *call {
	t.name = name
	return &call{target: t, editor: editor{target: t, change: change}, budget: budget{settings: &t.settings}}
}

func typed[T Object](obj Object, err error) (T, error) {
	result, _ := obj.(T)
	return result, err
}

var errPanicked = errors.New("the call panicked")

func (c *call) run(ctx context.Context, opts []CallOption) (obj Object, err error) {
	c.budget.began = time.Now()
	c.configure(ctx, opts)
	ctx = c.observeStart(ctx)
	f := failed(ReasonMutateFailed, nil, errPanicked) // for the observers
	defer func() {
		err = c.finish(f)
		c.observeEnd(ctx, err, time.Since(c.budget.began))
	}()
	switch {
	case c.invalid != nil:
		f = failed(ReasonInvalidOption, ErrInvalidOption, c.invalid)
	case ctx.Err() != nil:
		f = canceled(ctx, nil)
	case c.editor.unedited != nil:
		obj, f = c.editor.unedited, nil
	default:
		c.stackStores(ctx)
		defer c.store.release()
		obj, f = c.loop(ctx)
		if c.history.inDoubt {
			c.write = c.editor.unconfirmed
		}
		c.editor.cache.learn(obj, c.write, c.report, c.history.inDoubt, f)
		if c.verb == verbDelete {
			f = c.settleDelete(f)
		}
	}
	return obj, nil
}

func (c *call) stackStores(ctx context.Context) {
	turns := &heldTurns{began: time.Now()}
	c.editor.turns = turns
	// A call that leaves its batch has no object left to start from.
	c.store = &live{target: c.target, turns: turns, needsRead: c.mayShareWrite()}
	if !c.withoutTurns && !c.noWait && !c.dryRun() {
		c.store = newQueued(c.store, c.target, turns, &c.budget)
	}
	if c.mayShareWrite() {
		c.store = newBatched(c.store, c.target, turns, &c.budget)
	}
	top := &held{store: c.store}
	switch {
	case hasVersion(c.from) && c.from.GetUID() != "": // a write from it is conditional
		top.first = stateOf(c.from)
	case c.Cached != nil, c.standIn != nil:
		c.editor.cache = &cache{target: c.target, guard: &c.editor.guard}
		top.first, top.trusted = c.editor.cache.lookUp(ctx), c.trustCached
	}
	c.store = top
}

// loop is the engine. It performs a step, asks decide what follows, and backs off
// if that is a retry or a resend.
func (c *call) loop(ctx context.Context) (Object, *failure) {
	for next := stepRetry; ; {
		obj, f := c.perform(ctx, next)
		if f == nil {
			return obj, nil
		}
		next, c.history = decide(f.facts, c.history, c.policy(ctx, f))
		if c.history.inDoubt && c.doubt == nil {
			c.editor.unconfirmed, c.doubt = c.write, f.cause
			// The write may have reached the object that a cache showed, so no other will do now.
			c.editor.uid = c.write.base.object.GetUID()
		}
		// A call that gave up its turn on the way to its write would find its object superseded again.
		if next != stepResend && (next != stepRepeat || c.write == nil) {
			c.store.release()
		}
		switch next {
		case stepStop:
			return obj, f
		case stepCancel:
			return nil, canceled(ctx, f.cause)
		case stepRepeat:
			c.log(ctx, "Repeating the attempt on a fresher object", "reason", f.reason)
		default:
			if end := c.backOffBefore(ctx, next, f); end != nil {
				return nil, end
			}
		}
		c.editor.turns.began = time.Now()
	}
}

// perform reads, mutates and writes once, or only writes if it is to resend.
func (c *call) perform(ctx context.Context, next step) (Object, *failure) {
	if next == stepRetry {
		c.budget.attempts++
	}
	if next == stepResend {
		c.write.resent = true
	} else {
		c.write = nil
		d, f := c.store.prepare(ctx, &c.editor)
		if f != nil {
			return nil, f
		}
		if c.write = d.write; d.write == nil {
			return d.result, nil
		}
	}
	answer, f := c.store.write(ctx, c.write)
	if f != nil {
		return nil, f
	}
	return c.accept(c.write, answer)
}

func (c *call) policy(ctx context.Context, f *failure) policy {
	p := policy{idempotent: c.idempotent || c.verb == verbDelete, mayCreate: c.mayCreate(), canceled: ctx.Err() != nil}
	if !asksClassifier(f.facts, p) {
		return p
	}
	for _, classifier := range slices.Backward(c.classifiers) {
		if p.opinion = classifier(f.cause); p.opinion != DecisionNone {
			break
		}
	}
	return p
}

func (c *call) finish(f *failure) error {
	if c.report.Attempts = c.budget.attempts; c.reportTo != nil {
		*c.reportTo = c.report
	}
	if f == nil {
		return nil
	}
	err := &f.err
	err.call, err.attempts, err.idempotent = c.describe(), c.report.Attempts, c.idempotent || c.verb == verbDelete
	if c.history.inDoubt {
		err.unconfirmed = c.doubt
	}
	return err
}
