package kretry

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// A failure is a step that did not succeed.
type failure struct {
	facts
	// err is what the call returns if it stops here.
	err callError

	// The rest is set if a request failed.
	cause error
	hint  time.Duration // the wait that the server asked for
	took  time.Duration // from the start of the step
	// jitter, in [0, 1), is drawn here so that calls which shared the request
	// also come back together.
	jitter float64
	// unmoved says that a read after the refusal found the version that the write was for.
	unmoved bool
}

// failed is a failure that the call finds without a request.
func failed(reason Reason, sentinel, cause error) *failure {
	return &failure{facts: facts{reason: reason}, err: callError{reason: reason, sentinel: sentinel, cause: cause}}
}

// readAgain is the failure of a step whose object will not do.
func readAgain() *failure { return &failure{facts: facts{stale: true}} }

// as returns a copy of f that means something else.
func (f *failure) as(reason Reason, sentinel, cause error) *failure {
	judged := *f
	judged.reason, judged.cause, judged.err = reason, cause, failed(reason, sentinel, cause).err
	return &judged
}

func (f *failure) hasCode(code int32) bool { return f != nil && statusOf(f.cause).Code == code }

// isGone reports whether a call that ends with f has lost its object.
func (f *failure) isGone() bool {
	return f != nil && (f.err.reason == ReasonGone || f.err.reason == ReasonReplaced)
}

func (f *failure) isForbiddenRead() bool {
	return f.hasCode(http.StatusForbidden) && f.request == readRequest
}

// notChecked adds that the live read which was to confirm err was forbidden.
func (t *target) notChecked(err callError, forbidden error) callError {
	err.cause = fmt.Errorf("%w (not checked against the live object, since the get verb is not allowed: %s)", err.cause, forbidden.Error())
	err.retryable = err.reason == ReasonConflict
	if err.reason == ReasonGone && t.subresource != "" {
		err.reason = ReasonRejected // a subresource that is not served answers the same
	}
	return err
}

func interrupted(ctx context.Context) *failure {
	if ctx.Err() == nil {
		return nil
	}
	return canceled(ctx, nil)
}
