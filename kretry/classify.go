package kretry

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/retry-gen/retry-gen/kretry/internal/send"
)

type requestKind int

const (
	noRequest requestKind = iota
	readRequest
	updateRequest
	createRequest
	deleteRequest
)

// The API server sends these messages before the commit. Their codes and reasons
// are the same as those of failures after it, so only the text tells them apart.
// If the wording changes, the write's outcome is unknown, which is safe.
const (
	webhookDown   = `Internal error occurred: failed calling webhook "`
	webhookDenial = `admission webhook "`
	// starting is in a 403, which would otherwise be final.
	starting = "not yet ready to handle request"
)

var tooLargeForEtcd = regexp.MustCompile(`^(etcdserver: request is too large|rpc error: code = ResourceExhausted desc = trying to send message larger than max)`)

// With these messages, client-go and controller-runtime refuse to build a request.
var neverBuilt = regexp.MustCompile(`invalid namespace |an empty namespace may not be set|namespace \S+ (of|provided for) the object |no matches for `)

// noScale is how client-go's scale client says that a resource has no such subresource.
const noScale = "could not find scale subresource"

// classify says what a failed request means, taken alone. A read or a dry run
// stores nothing, whatever became of it.
func classify(request requestKind, storesNothing bool, r send.Result) Reason {
	reason := classifyWrite(r)
	switch {
	case reason == ReasonOutcomeUnknown && request == readRequest && isUndecodable(r):
		return ReasonRejected
	case reason == ReasonOutcomeUnknown && storesNothing:
		return ReasonTransient
	case reason == ReasonGone && request == createRequest:
		return ReasonRejected // the namespace or the resource is missing
	}
	return reason
}

func classifyWrite(r send.Result) Reason {
	status := statusOf(r.Err)
	reason, refused := refusal(status.Code)
	switch {
	case r.Delivery == send.Unknown:
		return ReasonOutcomeUnknown
	case status.Code == http.StatusForbidden && strings.Contains(status.Message, starting):
		return ReasonTransient
	case reason == ReasonGone && !objectIsMissing(status, r):
		return ReasonRejected
	case refused:
		return reason
	case strings.HasPrefix(status.Message, webhookDown):
		return ReasonTransient
	case strings.HasPrefix(status.Message, webhookDenial), tooLargeForEtcd.MatchString(status.Message):
		return ReasonRejected
	case meta.IsNoMatchError(r.Err), status.Code == 0 && neverBuilt.MatchString(r.Err.Error()):
		return ReasonRejected // the client sent nothing, and never will
	case status.Code == 0 && strings.Contains(r.Err.Error(), noScale):
		return ReasonNoSubresource
	case r.Delivery == send.NeverSent, r.Delivery == send.Untraced && neverConnected(r.Err):
		return ReasonTransient
	}
	return ReasonOutcomeUnknown
}

// isUndecodable reports whether the server sent a whole object, which the Go type cannot hold.
// A type's own decoder may fail with any error, so this rules out the others.
func isUndecodable(r send.Result) bool {
	message := r.Err.Error()
	return r.Delivery == send.Answered && statusOf(r.Err).Code == 0 && !errors.As(r.Err, new(net.Error)) && !send.FromRateLimiter(r.Err) &&
		!strings.Contains(message, "when reading response body") && !strings.Contains(message, "json parse error")
}

// deniedByRole reports whether RBAC refused verb. Only the text tells that from an admission plugin's refusal.
func deniedByRole(f *failure, verb string) bool {
	return f.hasCode(http.StatusForbidden) && strings.Contains(statusOf(f.cause).Message, "cannot "+verb+" resource")
}

// doesNotApply reports whether an operation of a JSON patch failed. A validation error names the object.
func doesNotApply(f *failure) bool {
	status := statusOf(f.cause)
	return status.Code == http.StatusUnprocessableEntity && strings.HasPrefix(status.Message, "the server rejected our request")
}

// hasTooManyOperations tells that 413 from the one for an object that is too large.
func hasTooManyOperations(f *failure) bool {
	return f.hasCode(http.StatusRequestEntityTooLarge) && strings.Contains(statusOf(f.cause).Message, "operations")
}

// blamesPatch returns the cause of a 422 for a patch whose result does not decode, or nil.
func blamesPatch(status metav1.Status) *metav1.StatusCause {
	if status.Details == nil || len(status.Details.Causes) == 0 || status.Details.Causes[0].Field != "patch" {
		return nil
	}
	return &status.Details.Causes[0]
}

// withoutContent takes the whole object, which may be a Secret, out of such a 422.
func withoutContent(err error) error {
	status := statusOf(err)
	if blamesPatch(status) == nil {
		return err
	}
	status = *status.DeepCopy()
	cause, explanation := blamesPatch(status), ""
	rest := strings.TrimPrefix(cause.Message, "Invalid value: ")
	if object, err := strconv.QuotedPrefix(rest); err == nil {
		explanation = rest[len(object):]
	}
	cause.Message = "the patched object is invalid" + explanation
	status.Message = cause.Message
	return &apierrors.StatusError{ErrStatus: status}
}

// refusal classifies the codes which prove that nothing was stored.
func refusal(code int32) (reason Reason, refused bool) {
	switch {
	case code == http.StatusConflict:
		return ReasonConflict, true
	case code == http.StatusNotFound:
		return ReasonGone, true
	case code == http.StatusTooManyRequests:
		return ReasonThrottled, true
	case code == http.StatusRequestTimeout, http.StatusText(int(code)) == "":
		// A proxy that stops waiting answers 408, or a code of its own such as 499.
		return ReasonNone, false
	case code >= 400 && code < 500:
		return ReasonRejected, true
	}
	return ReasonNone, false
}

// objectIsMissing tells a missing object's 404 from that of a path which is not
// served, such as one with an empty namespace or a retired version. The server
// names a missing object. A mock is taken at its word.
func objectIsMissing(status metav1.Status, r send.Result) bool {
	named := status.Details != nil && status.Details.Name != ""
	return (named || r.Delivery != send.Answered) && !apierrors.IsUnexpectedServerError(r.Err) &&
		!strings.HasPrefix(status.Message, webhookDenial)
}

// statusOf returns the zero Status for an error that has none.
func statusOf(err error) metav1.Status {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return metav1.Status{}
	}
	return status.Status()
}

// neverConnected serves the clients that fire no httptrace hooks.
func neverConnected(err error) bool {
	var operation *net.OpError
	var certificate *tls.CertificateVerificationError
	return errors.As(err, &operation) && (operation.Op == "dial" || operation.Op == "proxyconnect") ||
		errors.As(err, &certificate)
}
