package e2e_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	. "github.com/retry-gen/retry-gen/test/internal/faultproxy" //nolint:revive,staticcheck // The tables read as sentences.
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

var ambiguous = map[string]Fault{
	"drop": Drop, "reset": Reset, "500": Answer(500), "503": Answer(503), "504": Answer(504),
	"500 with Retry-After": AnswerRetryAfter(500, 0), "503 with Retry-After": AnswerRetryAfter(503, 0), "504 with Retry-After": AnswerRetryAfter(504, 0),
}

func TestAmbiguousWrites(t *testing.T) {
	for title, fault := range ambiguous {
		overEachProtocol(t, title+" before the commit", func(p *proxied) {
			p.proxy.Script(http.MethodPatch, fault, fault)
			runs := 0
			_, err := p.client(wrapTransport).UpdateWithRetry(p.Context(), name, func(w *examplev1.Widget) error {
				runs++
				return add("a")(w)
			})
			p.wantEnd(err, "", "a", "get patch patch patch")
			want(p, "runs of mutate", runs, 1)
			sent := p.proxy.Requests()
			want(p, "the same bytes were resent", bytes.Equal(sent[1].Body, sent[3].Body), true)
		})
		overEachProtocol(t, title+" every time", func(p *proxied) {
			p.proxy.Script(http.MethodPatch, slices.Repeat([]Fault{fault}, 9)...)
			_, err := p.client(wrapTransport).UpdateWithRetry(p.Context(), name, add("a"))
			p.wantEnd(err, kretry.ReasonOutcomeUnknown, "", "get patch patch patch patch")
		})
		overEachProtocol(t, title+" after the commit", func(p *proxied) {
			p.proxy.Script(http.MethodPatch, AfterCommit(fault))
			_, err := p.client(wrapTransport).UpdateWithRetry(p.Context(), name, add("a"))
			p.wantEnd(err, kretry.ReasonOutcomeUnknown, "a", "get patch patch")
		})
		overEachProtocol(t, title+" after a PUT", func(p *proxied) {
			p.proxy.Script(http.MethodPut, AfterCommit(fault))
			_, err := p.client(wrapTransport).UpdateWithRetry(p.Context(), name, add("a"), kretry.WithPut())
			p.wantEnd(err, kretry.ReasonOutcomeUnknown, "a", "get put put")
		})
		overEachProtocol(t, title+" after a create", func(p *proxied) {
			p.delete()
			p.proxy.Script(http.MethodPost, AfterCommit(fault))
			_, err := p.client(wrapTransport).CreateOrUpdateWithRetry(p.Context(), name, add("a"))
			p.wantEnd(err, kretry.ReasonOutcomeUnknown, "a", "get post")
		})
	}
}

// client-go resends after a Retry-After by itself, and shows the call only the last answer.
func TestAResendThatClientGoHides(t *testing.T) {
	for _, w := range everyWrite {
		overEachTransport(t, "after the commit of "+w.title, func(p *proxied) {
			p.proxy.Script(w.method, AfterCommit(AnswerRetryAfter(504, 0)))
			p.wantReason(w.call(p.Context(), p.fixture, p.client()), kretry.ReasonOutcomeUnknown)
			p.wantStored("a")
		})
	}
	for _, code := range []int{http.StatusConflict, http.StatusTooManyRequests, http.StatusForbidden} {
		overEachProtocol(t, fmt.Sprint("draws a ", code, " while the first send is still running"), func(p *proxied) {
			late := make(chan struct{})
			commit := sync.OnceFunc(func() {
				close(late)
				p.proxy.Settle()
			})
			p.proxy.Script(http.MethodPatch, Hold(func() { <-late }, AnswerRetryAfter(504, 0)), Answer(code), Do(commit, Pass))
			_, err := p.client().UpdateWithRetry(p.Context(), name, add("a"))
			commit()
			p.wantPromiseKept(err, p.copiesOf("a", name))
		})
	}
	overEachProtocol(t, "is no doubt if the changed field has its old value", func(p *proxied) {
		p.proxy.Script(http.MethodPatch, Do(func() { p.put(setLabel("r")) }, AnswerRetryAfter(504, 0)))
		_, err := p.client().UpdateWithRetry(p.Context(), name, add("a"))
		p.wantEnd(err, "", "a", "get patch patch get get patch")
	})
}

func TestWriteFaults(t *testing.T) {
	const unknown = kretry.ReasonOutcomeUnknown
	for title, tc := range map[string]struct {
		faults           func(*proxied) []Fault
		opts             []kretry.CallOption
		reason           kretry.Reason
		stored, requests string
	}{
		"a truncated answer":         {faults(Truncate), nil, unknown, "a", "get patch patch"},
		"a webhook's 409":            {faults(Answer(409)), nil, "", "a", "get patch get patch"},
		"a webhook's 404":            {faults(Answer(404)), nil, kretry.ReasonRejected, "", "get patch get"},
		"a 429":                      {faults(Answer(429)), nil, "", "a", "get patch get patch"},
		"a 429 that client-go hides": {faults(AnswerRetryAfter(429, 0)), nil, "", "a", "get patch patch"},
		"a 403":                      {faults(Answer(403)), nil, kretry.ReasonRejected, "", "get patch"},
		"doubt, then a 403":          {faults(Reset, Answer(403)), nil, unknown, "", "get patch patch"},
		"doubt, then a 429":          {faults(Reset, Answer(429)), nil, "", "a", "get patch patch patch"},
		"doubt, then a rival":        {func(p *proxied) []Fault { return []Fault{Do(p.rival, Reset)} }, nil, unknown, "r", "get patch patch"},
		"doubt, then a rival, idempotent": {
			func(p *proxied) []Fault { return []Fault{Do(p.rival, Reset)} }, []kretry.CallOption{kretry.Idempotent()}, "", "ra", "get patch patch get patch",
		},
		"doubt, then a replacement, idempotent": {
			func(p *proxied) []Fault { return []Fault{Do(p.recreate, Reset)} }, []kretry.CallOption{kretry.Idempotent()}, unknown, "", "get patch patch get",
		},
		"a replacement": {
			func(p *proxied) []Fault { return []Fault{Do(p.recreate, Pass)} }, nil, kretry.ReasonReplaced, "", "get patch get",
		},
	} {
		overEachProtocol(t, title, func(p *proxied) {
			p.proxy.Script(http.MethodPatch, tc.faults(p)...)
			_, err := p.client().UpdateWithRetry(p.Context(), name, add("a"), tc.opts...)
			p.wantEnd(err, tc.reason, tc.stored, tc.requests)
		})
	}
	overEachProtocol(t, "a 409, then a 404", func(p *proxied) {
		p.proxy.Script(http.MethodPatch, Do(p.delete, Answer(409)))
		_, err := p.client().UpdateWithRetry(p.Context(), name, add("a"))
		want(p, "gone and NotFound", kretry.IsGone(err) && apierrors.IsNotFound(err), true)
	})
	overEachProtocol(t, "a 409's message is kept", func(p *proxied) {
		p.proxy.Script(http.MethodPatch, Answer(409))
		_, err := p.client().UpdateWithRetry(p.Context(), name, add("a"), kretry.NoWait())
		want(p, "has the server's message", strings.Contains(err.Error(), "injected 409"), true)
	})
	overEachProtocol(t, "a quota's 409 on a create", func(p *proxied) {
		p.delete()
		p.proxy.Script(http.MethodPost, Answer(409))
		_, err := p.client().CreateOrUpdateWithRetry(p.Context(), name, add("a"))
		p.wantEnd(err, "", "a", "get post get post")
	})
	overEachProtocol(t, "a rejection of a stale held object is a lost race", func(p *proxied) {
		held := p.live()
		p.proxy.Script(http.MethodPatch, Do(p.rival, Answer(422)))
		_, err := p.client().UpdateWithRetry(p.Context(), name, add("a"), kretry.From(held))
		p.wantEnd(err, "", "ra", "patch get patch")
	})
	overEachProtocol(t, "a rejection of a current held object stands", func(p *proxied) {
		held := p.live()
		p.proxy.Script(http.MethodPatch, Answer(422))
		_, err := p.client().UpdateWithRetry(p.Context(), name, add("a"), kretry.From(held))
		p.wantEnd(err, kretry.ReasonRejected, "", "patch get")
	})
}

func faults(list ...Fault) func(*proxied) []Fault { return func(*proxied) []Fault { return list } }

func TestAHeldWriteCommitsAtMostOnce(t *testing.T) {
	overEachProtocol(t, "released after the resend", func(p *proxied) {
		returned := make(chan struct{})
		p.proxy.Script(http.MethodPatch, Hold(func() { <-returned }, Answer(504)))
		_, err := p.client().UpdateWithRetry(p.Context(), name, add("a"))
		close(returned)
		p.proxy.Settle()
		p.wantEnd(err, "", "a", "get patch patch")
	})
	overEachProtocol(t, "released after the caller gave up", func(p *proxied) {
		returned := make(chan struct{})
		ctx, cancel := context.WithCancel(p.Context())
		p.proxy.Script(http.MethodPatch, Hold(func() { <-returned }, Do(cancel, Hang)))
		_, err := p.client().UpdateWithRetry(ctx, name, add("a"))
		p.wantStored("")
		close(returned)
		p.proxy.Settle()
		p.wantEnd(err, kretry.ReasonOutcomeUnknown, "a", "get patch")
		want(p, "matches the context's error", errors.Is(err, context.Canceled), true)
	})
	// Only the write that hangs has a time limit, so a slow machine cannot fail another request.
	overEachProtocol(t, "the client's own timeout", func(p *proxied) {
		committed := make(chan struct{})
		p.proxy.Script(http.MethodPatch, AfterCommit(Do(func() { close(committed) }, Hang)))
		client := p.client(func(config *rest.Config) { config.Wrap(timeOutFirstWrite(committed)) })
		_, err := client.UpdateWithRetry(p.Context(), name, add("a"))
		p.wantEnd(err, kretry.ReasonOutcomeUnknown, "a", "get patch patch")
	})
}

// timeOutFirstWrite gives one request the limit that rest.Config.Timeout gives to all.
func timeOutFirstWrite(committed <-chan struct{}) func(http.RoundTripper) http.RoundTripper {
	var used atomic.Bool
	return func(next http.RoundTripper) http.RoundTripper {
		return testserver.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			if req.Method == http.MethodGet || used.Swap(true) {
				return next.RoundTrip(req)
			}
			defer func() { <-committed }()
			return (&http.Client{Transport: next, Timeout: 2 * time.Second}).Do(req)
		})
	}
}

func TestReadFaults(t *testing.T) {
	for title, fault := range map[string]Fault{"500": Answer(500), "503": AnswerRetryAfter(503, 0), "truncated": Truncate} {
		overEachProtocol(t, title+" three times", func(p *proxied) {
			p.proxy.Script(http.MethodGet, fault, fault, fault)
			_, err := p.client(wrapTransport).UpdateWithRetry(p.Context(), name, add("a"))
			p.wantEnd(err, "", "a", "get get get get patch")
		})
		overEachProtocol(t, title+" four times", func(p *proxied) {
			p.proxy.Script(http.MethodGet, fault, fault, fault, fault)
			_, err := p.client(wrapTransport).UpdateWithRetry(p.Context(), name, add("a"))
			p.wantEnd(err, kretry.ReasonTransient, "", "get get get get")
		})
	}
	overEachProtocol(t, "reset", func(p *proxied) {
		p.proxy.Script(http.MethodGet, Reset)
		_, err := p.client().UpdateWithRetry(p.Context(), name, add("a"))
		p.wantEnd(err, "", "a", "get get patch")
	})
	overEachProtocol(t, "a write that found nobody listening", func(p *proxied) {
		client, held := p.client(), p.live()
		p.proxy.Close()
		_, err := client.UpdateWithRetry(p.Context(), name, add("a"), kretry.From(held))
		p.wantEnd(err, kretry.ReasonTransient, "", "")
	})
}

func TestRetryAfter(t *testing.T) {
	overEachProtocol(t, "is returned under NoWait", func(p *proxied) {
		p.proxy.Script(http.MethodPatch, AnswerRetryAfter(429, 7))
		_, err := p.client(wrapTransport).UpdateWithRetry(p.Context(), name, add("a"), kretry.NoWait())
		p.wantEnd(err, kretry.ReasonThrottled, "", "get patch")
		delay, _ := kretry.RetryAfter(err)
		want(p, "delay", delay, 7*time.Second)
	})
	overEachProtocol(t, "beyond the deadline is not waited for", func(p *proxied) {
		ctx, cancel := context.WithTimeout(p.Context(), time.Minute)
		defer cancel()
		p.proxy.Script(http.MethodGet, AnswerRetryAfter(429, 120))
		_, err := p.client(wrapTransport).UpdateWithRetry(ctx, name, add("a"), kretry.WithMaxElapsed(0))
		want(p, "exhausted", errors.Is(err, kretry.ErrExhausted), true)
	})
	overEachProtocol(t, "on a 429 leaves no doubt", func(p *proxied) {
		p.proxy.Script(http.MethodPatch, Do(p.rival, AnswerRetryAfter(429, 0)))
		_, err := p.client(wrapTransport).UpdateWithRetry(p.Context(), name, add("a"))
		p.wantEnd(err, "", "ra", "get patch get patch")
	})
	// WrapTransport leaves other requests alone.
	overEachProtocol(t, "after a commit doubles a hand-written loop's write", func(p *proxied) {
		p.proxy.Script(http.MethodPut, AfterCommit(AnswerRetryAfter(504, 0)))
		err := widgets.ByHand(p.Context(), p.client(wrapTransport), retry.DefaultRetry, name, add("a"))
		p.wantEnd(err, "", "aa", "get put put get put")
	})
}
