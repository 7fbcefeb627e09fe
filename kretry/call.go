package kretry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"k8s.io/apimachinery/pkg/types"
)

// call is the state of one call. Only the caller's goroutine changes it.
type call struct {
	*endpoint
	settings
	name   string
	mutate func(Object) error

	// uid is the only one that may be written to, once it is known.
	uid types.UID
	// held is From's object, until an attempt has used it.
	held Object
	// doubt is the failure of the first write that may have been stored.
	doubt error

	started    time.Time
	backOff    backoff.BackOff
	waits      int
	transients int
	sharing    sharingHistory
	report     Report
}

// outcome is how an attempt ended: with an object, an error or both, which ends
// the call, or with a setback.
type outcome struct {
	object  Object
	err     *callError
	setback *setback
}

// setback is a failed request that is worth another try.
type setback struct {
	reason Reason
	reply  reply
	step   step
}

var errPanicked = errors.New("the call panicked")

func (c *call) run(ctx context.Context, opts []CallOption) (obj Object, err error) {
	c.started = time.Now()
	c.configure(ctx, opts)
	ctx = c.observeStart(ctx)
	returned := false
	defer func() {
		if !returned {
			err = c.finish(failed(ReasonMutateFailed, nil, errPanicked))
		}
		if c.reportTo != nil {
			*c.reportTo = c.report
		}
		c.observeEnd(ctx, err)
	}()
	out := c.loop(ctx)
	returned = true
	return out.object, c.finish(out.err)
}

func (c *call) loop(ctx context.Context) outcome {
	if c.invalid != nil {
		return outcome{err: failed(ReasonInvalidOption, ErrInvalidOption, c.invalid)}
	}
	if ctx.Err() != nil {
		return outcome{err: canceled(ctx, nil)}
	}
	attempt, pause := c.attempt, c.pause
	if c.coalescer != nil {
		attempt, pause = c.attemptInLane, c.pauseInLane
	}
	for {
		c.report.Attempts++
		out := attempt(ctx)
		if out.setback == nil {
			return out
		}
		if err := pause(ctx, out.setback); err != nil {
			return outcome{err: err}
		}
	}
}

// judge turns a failed request into the call's end or a setback.
func (c *call) judge(ctx context.Context, request requestKind, r reply, resends int) outcome {
	return c.judgeAs(ctx, request, classify(request, r.err), r, resends)
}

func (c *call) judgeAs(ctx context.Context, request requestKind, reason Reason, r reply, resends int) outcome {
	s := situation{
		request: request, reason: reason,
		resends: resends, transients: c.transients, idempotent: c.idempotent, mayCreate: c.mayCreate(),
	}
	if s.reason == ReasonOutcomeUnknown && c.dryRun() {
		s.reason = ReasonTransient // sent or not, it stored nothing
	}
	if s.reason == ReasonOutcomeUnknown && c.doubt == nil {
		c.doubt = r.err
	}
	if ctx.Err() != nil {
		return outcome{err: canceled(ctx, r.err)}
	}
	s.opinion = c.opinion(r.err)
	if s.reason == ReasonTransient || s.reason == ReasonOutcomeUnknown && request == createRequest {
		c.transients++
	}
	next := decide(s)
	if next == stepStop {
		return outcome{err: failed(s.reason, nil, r.err)}
	}
	if s.lostRace() {
		s.reason = ReasonConflict
	}
	return outcome{setback: &setback{reason: s.reason, reply: r, step: next}}
}

func (c *call) opinion(err error) Decision {
	for _, classifier := range slices.Backward(c.classifiers) {
		if decision := classifier(err); decision != DecisionNone {
			return decision
		}
	}
	return DecisionNone
}

func (c *call) mayCreate() bool {
	return c.verb == verbCreateOrUpdate && c.requiredUID == "" && c.generation == nil
}

// canceled reports a done context, and the failure that the call last met.
func canceled(ctx context.Context, last error) *callError {
	why := ctx.Err()
	if cause := context.Cause(ctx); !errors.Is(why, cause) {
		why = fmt.Errorf("%w: %w", why, cause)
	}
	if last == nil {
		return failed(ReasonCanceled, why, nil)
	}
	// Only its text: an outer loop must not take a cancellation for a conflict.
	return failed(ReasonCanceled, why, errors.New(last.Error()))
}

func (c *call) finish(err *callError) error {
	if err == nil {
		return nil
	}
	err.call, err.attempts, err.idempotent, err.doubt = c.describe(), c.report.Attempts, c.idempotent, c.doubt
	return err
}
