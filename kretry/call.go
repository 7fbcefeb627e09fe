package kretry

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"k8s.io/apimachinery/pkg/types"
)

// call is the state of one call. Only the caller's goroutine uses it.
type call struct {
	objectClient
	settings
	mutate func(Object) error

	// uid is the only one that may be written to, once it is known.
	uid types.UID
	// held is an object for the next attempt to start from instead of reading:
	// From's, or the result of the caller ahead in the queue.
	held      Object
	cacheRead bool
	// write is the latest attempt's, which a resend repeats.
	write *write
	// firstRun is how long mutate took the first time.
	firstRun time.Duration

	history history
	// lastFailure led to the latest backoff, and unchecked to the latest read again.
	lastFailure, unchecked *outcome
	// unconfirmed is the first write that may have been stored, and unconfirmedErr its failure.
	unconfirmed    *write
	unconfirmedErr error

	started time.Time
	backOff backoff.BackOff
	waits   int
	report  Report
}

// outcome is how one step of the loop ended.
type outcome struct {
	situation
	// object and err are what the call returns if it stops here.
	object Object
	err    *callError
	// reply is set if a request failed.
	reply reply
}

var errPanicked = errors.New("the call panicked")

func (c *call) run(ctx context.Context, opts []CallOption) (obj Object, err error) {
	c.started = time.Now()
	c.configure(ctx, opts)
	ctx = c.observeStart(ctx)
	var failure *callError
	defer func() {
		if obj == nil && failure == nil {
			failure = failed(ReasonMutateFailed, nil, errPanicked) // for the observers
		}
		c.releaseTurns()
		err = c.finish(failure)
		if c.reportTo != nil {
			*c.reportTo = c.report
		}
		c.observeEnd(ctx, err)
	}()
	switch {
	case c.invalid != nil:
		failure = failed(ReasonInvalidOption, ErrInvalidOption, c.invalid)
	case ctx.Err() != nil:
		failure = canceled(ctx, nil)
	default:
		obj, failure = c.loop(ctx)
	}
	return obj, nil
}

// loop is the engine. It performs a step, asks decide what follows, and backs off
// if that is a retry or a resend.
func (c *call) loop(ctx context.Context) (Object, *callError) {
	var out *outcome
	for next := stepRetry; ; {
		out = c.perform(ctx, next, out)
		next, c.history = decide(out.situation, c.history, c.policy(ctx, out))
		if c.history.inDoubt && c.unconfirmedErr == nil {
			c.unconfirmed, c.unconfirmedErr = c.write, out.reply.err
		}
		if !keepsTurn(out.situation, next) {
			c.releaseTurns()
		}
		switch next {
		case stepStop:
			return out.object, out.err
		case stepStopUnchecked:
			return nil, c.notChecked(c.unchecked.err, out.reply.err)
		case stepCancel:
			return nil, canceled(ctx, out.reply.err)
		case stepGiveUp, stepRetry, stepResend:
			c.lastFailure = out
			if err := c.backOffBefore(ctx, next, out); err != nil {
				return nil, err
			}
		case stepReadAgain, stepGoAlone:
			c.unchecked = out
			c.logRepeat(ctx, out)
		}
	}
}

func (c *call) perform(ctx context.Context, next step, previous *outcome) *outcome {
	c.began = time.Now()
	switch next {
	case stepResend:
		return c.sendWrite(ctx)
	case stepSendPatch:
		c.write.do, c.write.patchInstead = c.write.patchInstead, nil
		return c.sendWrite(ctx)
	case stepExplainNotFound:
		return c.explainNotFound(ctx, previous)
	case stepRetry:
		c.report.Attempts++
	}
	return c.attempt(ctx)
}

func (c *call) policy(ctx context.Context, out *outcome) policy {
	p := policy{idempotent: c.idempotent, mayCreate: c.mayCreate(), trustCached: c.trustCached, canceled: ctx.Err() != nil}
	if !asksClassifier(out.situation, c.history, p) {
		return p
	}
	for _, classifier := range slices.Backward(c.classifiers) {
		if p.opinion = classifier(out.reply.err); p.opinion != DecisionNone {
			break
		}
	}
	return p
}

func (c *call) mayCreate() bool {
	return c.verb == verbCreateOrUpdate && c.requiredUID == "" && c.generation == nil && c.ifUnchanged == nil
}

func (c *call) finish(err *callError) error {
	if err == nil {
		return nil
	}
	err.call, err.attempts, err.idempotent = c.describe(), c.report.Attempts, c.idempotent
	if c.history.inDoubt {
		err.unconfirmed = c.unconfirmedErr
	}
	return err
}
