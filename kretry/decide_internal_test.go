package kretry

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"net"
	"net/url"
	"syscall"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func everySituation() iter.Seq[situation] {
	reasons := []Reason{ReasonConflict, ReasonThrottled, ReasonTransient, ReasonGone, ReasonRejected, ReasonOutcomeUnknown}
	return func(yield func(situation) bool) {
		const counts = 6
		for n := range 3 * len(reasons) * 3 * counts * counts * 2 * 2 {
			digit := func(base int) (d int) {
				d, n = n%base, n/base
				return d
			}
			if !yield(situation{
				request: requestKind(digit(3)), reason: reasons[digit(len(reasons))], opinion: Decision(digit(3)),
				resends: digit(counts), transients: digit(counts), idempotent: digit(2) == 1, mayCreate: digit(2) == 1,
			}) {
				return
			}
		}
	}
}

func TestDecisionsKeepThePromise(t *testing.T) {
	for s := range everySituation() {
		next := decide(s)
		inDoubt := s.reason == ReasonOutcomeUnknown || s.resends > 0
		goesOn := next == stepRetry || next == stepResend
		for rule, broken := range map[string]bool{
			"mutate never runs again while a write may be stored": inDoubt && !s.idempotent && next == stepRetry,
			"a create is never resent":                            s.request == createRequest && next == stepResend,
			"only a write in doubt is resent":                     !inDoubt && next == stepResend,
			"a classifier's Stop stops":                           s.opinion == DecisionStop && next != stepStop,
			"resends are capped":                                  s.opinion == DecisionNone && s.resends >= 3 && next == stepResend,
			"transient retries are capped":                        s.opinion == DecisionNone && !inDoubt && s.reason == ReasonTransient && goesOn != (s.transients < 3),
			"a rejection is final":                                s.opinion == DecisionNone && !inDoubt && s.reason == ReasonRejected && goesOn,
			"only a call that may create outlives its object":     s.opinion == DecisionNone && !inDoubt && s.reason == ReasonGone && goesOn != s.mayCreate,
			"a clean conflict is retried":                         s.opinion != DecisionStop && !inDoubt && s.reason == ReasonConflict && next != stepRetry,
			"an idempotent call retries any conflict":             s.opinion != DecisionStop && s.idempotent && s.reason == ReasonConflict && next != stepRetry,
		} {
			if broken {
				t.Fatalf("%s, yet %+v gives step %d", rule, s, next)
			}
		}
	}
}

func TestClassificationIgnoresReasonAndText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	reasons := []metav1.StatusReason{"", metav1.StatusReasonConflict, metav1.StatusReasonNotFound, metav1.StatusReasonTimeout}
	texts := []string{"", "the object has been modified", "not found", "connection refused", "Precondition failed: UID"}
	for range 5000 {
		code := random.Int32N(600)
		err := fmt.Errorf("wrapped: %w", &apierrors.StatusError{ErrStatus: metav1.Status{
			Code: code, Reason: reasons[random.IntN(len(reasons))], Message: texts[random.IntN(len(texts))],
		}})
		got := classify(updateRequest, err)
		if want := classify(updateRequest, &apierrors.StatusError{ErrStatus: metav1.Status{Code: code}}); got != want {
			t.Fatalf("%d with %q is %s, but alone it is %s", code, err, got, want)
		}
		if (got == ReasonOutcomeUnknown) == (code/100 == 4) {
			t.Fatalf("a write answered %d is %s", code, got)
		}
	}
}

func TestAWriteWasSentUnlessItCertainlyWasNot(t *testing.T) {
	for cause, want := range map[error]Reason{
		&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}:         ReasonTransient,
		&net.OpError{Op: "proxyconnect", Err: syscall.ECONNREFUSED}: ReasonTransient,
		&tls.CertificateVerificationError{Err: io.EOF}:              ReasonTransient,
		&json.UnsupportedValueError{Str: "NaN"}:                     ReasonRejected,
		&net.OpError{Op: "read", Err: syscall.ECONNRESET}:           ReasonOutcomeUnknown,
		&net.OpError{Op: "write", Err: syscall.EPIPE}:               ReasonOutcomeUnknown,
		&meta.NoKindMatchError{}:                                    ReasonRejected,
		io.EOF:                                                      ReasonOutcomeUnknown,
		context.DeadlineExceeded:                                    ReasonOutcomeUnknown,
		errors.New("dial tcp: connection refused"):                  ReasonOutcomeUnknown,
		errors.New("rate: Wait(n=1) would exceed context deadline"): ReasonOutcomeUnknown,
	} {
		if got := classify(updateRequest, &url.Error{Op: "Put", Err: cause}); got != want {
			t.Errorf("%v is %s, want %s", cause, got, want)
		}
	}
}

func TestDefaultDelay(t *testing.T) {
	const ms = time.Millisecond
	for _, tc := range []struct {
		limit, took time.Duration
		failures    int
		jitter      float64
		want        time.Duration
	}{
		{time.Second, 0, 0, 0.5, 10 * ms},
		{time.Second, 30 * ms, 0, 0.5, 60 * ms},
		{time.Second, 30 * ms, 2, 0.5, 240 * ms},
		{time.Second, 30 * ms, 2, 0, 0},
		{time.Second, 30 * ms, 2, 0.75, 360 * ms},
		{time.Second, 30 * ms, 100_000, 0.5, time.Second},
		{math.MaxInt64, time.Hour, 100_000, 0.5, 1 << 61},
	} {
		if got := defaultDelay(10*ms, tc.limit, tc.took, tc.failures, tc.jitter); got != tc.want {
			t.Errorf("%+v gives %v", tc, got)
		}
	}
}
