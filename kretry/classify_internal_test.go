package kretry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/retry-gen/retry-gen/kretry/internal/send"
)

func answered(code int32, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: message}}
}

func TestOnlyTheCodeAndTheNamedMessagesCount(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	reasons := []metav1.StatusReason{"", metav1.StatusReasonConflict, metav1.StatusReasonNotFound, metav1.StatusReasonTimeout}
	texts := []string{"", "the object has been modified", "not found", "connection refused", "conversion failed: " + webhookDown}
	for range 5000 {
		code := random.Int32N(600)
		err := fmt.Errorf("wrapped: %w", &apierrors.StatusError{ErrStatus: metav1.Status{
			Code: code, Reason: reasons[random.IntN(len(reasons))], Message: texts[random.IntN(len(texts))],
		}})
		got := classify(updateRequest, false, send.Result{Err: err})
		if want := classify(updateRequest, false, send.Result{Err: answered(code, "")}); got != want {
			t.Fatalf("%d with %q is %s, but alone it is %s", code, err, got, want)
		}
		if code/100 != 4 && got != ReasonOutcomeUnknown {
			t.Fatalf("a write answered %d is %s", code, got)
		}
		if got := classify(updateRequest, false, send.Result{Err: err, Delivery: send.Unknown}); got != ReasonOutcomeUnknown {
			t.Fatalf("%d after a send that drew no answer is %s", code, got)
		}
	}
}

func TestAWriteWasStoredUnlessItCertainlyWasNot(t *testing.T) {
	pods := schema.GroupResource{Resource: "pods"}
	limiter := errors.New("rate: Wait(n=1) would exceed context deadline")
	put := func(err error) error { return &url.Error{Op: "Put", Err: err} }
	for _, tc := range []struct {
		err      error
		delivery send.Delivery
		want     Reason
	}{
		{put(&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}), send.Untraced, ReasonTransient},
		{put(&net.OpError{Op: "proxyconnect", Err: syscall.ECONNREFUSED}), send.Untraced, ReasonTransient},
		{put(&tls.CertificateVerificationError{Err: io.EOF}), send.Untraced, ReasonTransient},
		{put(&net.OpError{Op: "read", Err: syscall.ECONNRESET}), send.Untraced, ReasonOutcomeUnknown},
		{put(&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}), send.Answered, ReasonOutcomeUnknown}, // client-go's own resend
		{put(context.DeadlineExceeded), send.Untraced, ReasonOutcomeUnknown},
		{errors.New("dial tcp: connection refused"), send.Untraced, ReasonOutcomeUnknown},
		{limiter, send.NeverSent, ReasonTransient},
		{limiter, send.Answered, ReasonOutcomeUnknown},
		{&meta.NoKindMatchError{}, send.Untraced, ReasonRejected},
		{errors.New(`invalid namespace "a/b": [may not contain '/']`), send.NeverSent, ReasonRejected},
		{errors.New("namespace a of the object web does not match the namespace b on the client"), send.Untraced, ReasonRejected},
		{answered(http.StatusUnprocessableEntity, ""), send.Answered, ReasonRejected},
		{answered(http.StatusRequestTimeout, ""), send.Answered, ReasonOutcomeUnknown},
		{answered(499, ""), send.Answered, ReasonOutcomeUnknown},
		{answered(500, webhookDown), send.Answered, ReasonTransient},
		{answered(500, webhookDenial), send.Answered, ReasonRejected},
		{answered(409, webhookDenial), send.Answered, ReasonConflict},
		{answered(500, "etcdserver: request is too large"), send.Answered, ReasonRejected},
		{answered(500, "rpc error: code = ResourceExhausted desc = trying to send message larger than max (3 vs. 2)"), send.Answered, ReasonRejected},
		{apierrors.NewNotFound(pods, "a"), send.Answered, ReasonGone},
		{apierrors.NewNotFound(pods, ""), send.Answered, ReasonRejected},
		{apierrors.NewNotFound(pods, ""), send.Untraced, ReasonGone},
		{apierrors.NewGenericServerResponse(404, "put", pods, "a", "404 page not found", 0, true), send.Answered, ReasonRejected},
	} {
		if got := classify(updateRequest, false, send.Result{Err: tc.err, Delivery: tc.delivery}); got != tc.want {
			t.Errorf("%v, with delivery %d, is %s, want %s", tc.err, tc.delivery, got, tc.want)
		}
	}
}
