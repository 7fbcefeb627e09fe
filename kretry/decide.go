package kretry

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"net"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
)

// An outage is better met by a requeue than by a worker that sleeps through it.
const (
	maxTransientRetries = 3
	maxResends          = 3
)

type requestKind int

const (
	readRequest requestKind = iota
	updateRequest
	createRequest
)

// classify says what a failed request means, taken alone.
func classify(request requestKind, err error) Reason {
	if reason, ok := refusal(err); ok {
		if request == createRequest && reason == ReasonGone {
			return ReasonRejected // the namespace or the resource is missing
		}
		return reason
	}
	switch {
	case meta.IsNoMatchError(err):
		return ReasonRejected // controller-runtime found no such kind, and sent nothing
	case request == readRequest, neverConnected(err):
		return ReasonTransient
	case cannotBeEncoded(err):
		return ReasonRejected
	}
	// When in doubt whether a write was sent, it was.
	return ReasonOutcomeUnknown
}

// refusal classifies a 4xx, the only answer which proves that nothing was stored.
func refusal(err error) (Reason, bool) {
	switch code := statusCode(err); {
	case code == http.StatusConflict:
		return ReasonConflict, true
	case code == http.StatusNotFound:
		return ReasonGone, true
	case code == http.StatusTooManyRequests:
		return ReasonThrottled, true
	case code >= 400 && code < 500:
		return ReasonRejected, true
	}
	return ReasonNone, false
}

func statusCode(err error) int32 {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return 0
	}
	return status.Status().Code
}

func neverConnected(err error) bool {
	var operation *net.OpError
	var certificate *tls.CertificateVerificationError
	return errors.As(err, &operation) && (operation.Op == "dial" || operation.Op == "proxyconnect") ||
		errors.As(err, &certificate)
}

func cannotBeEncoded(err error) bool {
	var value *json.UnsupportedValueError
	var marshaler *json.MarshalerError
	return errors.Is(err, errNoPatch) || errors.As(err, &value) || errors.As(err, &marshaler)
}

// situation is all that the next step after a failed request depends on.
type situation struct {
	request requestKind
	reason  Reason
	opinion Decision
	// resends counts the earlier sends of this very write, the first of which
	// may have been stored.
	resends int
	// transients counts the call's earlier transient failures and unconfirmed creates.
	transients int
	idempotent bool
	// mayCreate is true for a CreateOrUpdate that is tied to no one object.
	mayCreate bool
}

type step int

const (
	stepStop   step = iota // return the failure
	stepGiveUp             // return it as ErrExhausted
	stepRetry              // wait, then read and mutate again
	stepResend             // wait, then send the same write again
)

// decide is the decision table. It returns stepRetry only if no run of mutate
// can have been committed, or if the caller does not mind.
func decide(s situation) step {
	switch {
	case s.opinion == DecisionStop:
		return stepStop
	case s.reason == ReasonOutcomeUnknown || s.resends > 0:
		return decideInDoubt(s)
	case s.opinion == DecisionRetry, s.lostRace(), s.reason == ReasonThrottled:
		return stepRetry
	case s.reason != ReasonTransient:
		return stepStop
	case s.transients >= maxTransientRetries:
		return stepGiveUp
	}
	return stepRetry
}

func decideInDoubt(s situation) step {
	refused := s.reason == ReasonConflict || s.reason == ReasonGone || s.reason == ReasonRejected
	switch {
	case s.request == createRequest && !s.idempotent:
		// No resourceVersion guards a POST: after a deletion it succeeds twice.
		return stepStop
	case s.request == createRequest:
		if s.reason == ReasonOutcomeUnknown && s.transients >= maxTransientRetries && s.opinion != DecisionRetry {
			return stepGiveUp
		}
		return stepRetry
	case refused:
		// The refusal may be due to our own first send, so it settles nothing.
		if s.idempotent && (s.lostRace() || s.opinion == DecisionRetry) {
			return stepRetry
		}
		return stepStop
	case s.resends >= maxResends && s.opinion != DecisionRetry:
		return stepGiveUp
	}
	// Of several writes with one resourceVersion, at most one commits.
	return stepResend
}

func (s situation) lostRace() bool {
	return s.reason == ReasonConflict || s.reason == ReasonGone && s.mayCreate
}
