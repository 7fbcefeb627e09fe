package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/retry-gen/retry-gen/kretry"
	. "github.com/retry-gen/retry-gen/test/internal/faultproxy" //nolint:revive,staticcheck // The tables read as sentences.
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// scarceLimiter is client-go's limiter, with no new token for an hour. It calls
// whenEmpty as a request begins to wait.
type scarceLimiter struct {
	flowcontrol.RateLimiter
	whenEmpty func()
}

func (l scarceLimiter) Wait(ctx context.Context) error {
	if l.TryAccept() {
		return nil
	}
	go l.whenEmpty()
	return l.RateLimiter.Wait(ctx)
}

// allowRequests gives a client n tokens, which may be none.
func allowRequests(n int, whenEmpty func()) func(*rest.Config) {
	return func(config *rest.Config) {
		limiter := flowcontrol.NewTokenBucketRateLimiter(1.0/3600, n+1)
		limiter.Accept()
		config.RateLimiter = scarceLimiter{limiter, whenEmpty}
	}
}

func TestAWriteThatTheRateLimiterStops(t *testing.T) {
	for _, w := range everyWrite {
		reads := 1
		if w.title == "held" {
			reads = 0
		}
		overEachTransport(t, w.title+" is canceled in the queue", func(p *proxied) {
			// As in an errgroup, the cause is not the error that the limiter returns.
			ctx, cancel := context.WithCancelCause(p.Context())
			defer cancel(nil)
			client := p.client(allowRequests(reads, func() { cancel(errors.New("a sibling failed")) }))
			p.wantOwnResult(w.call(ctx, p.fixture, client), kretry.ReasonCanceled)
			want(p, "requests", len(p.requests()), reads)
		})
		if w.title == "coalesced" {
			continue // A shared request has no deadline.
		}
		overEachTransport(t, w.title+" would outlast the deadline", func(p *proxied) {
			ctx, cancel := context.WithTimeout(p.Context(), time.Minute)
			defer cancel()
			p.wantDefiniteFailure(w.call(ctx, p.fixture, p.client(allowRequests(reads, func() {}))))
			want(p, "requests", len(p.requests()), reads)
		})
	}

	// The limiter's error is the same here, but an earlier send was stored.
	for title, fault := range map[string]Fault{"the call's resend": Reset, "client-go's resend": AnswerRetryAfter(504, 0)} {
		overEachTransport(t, title+" would outlast the deadline", func(p *proxied) {
			ctx, cancel := context.WithTimeout(p.Context(), time.Minute)
			defer cancel()
			p.proxy.Script(http.MethodPatch, AfterCommit(fault))
			_, err := p.client(allowRequests(2, func() {})).UpdateWithRetry(ctx, name, add("a"))
			p.wantEnd(err, kretry.ReasonOutcomeUnknown, "a", "get patch")
		})
	}
}

func TestManyCallsUnderTheDefaultRateLimit(t *testing.T) {
	t.Parallel()
	const calls = 40
	overEachTransport(t, "and a deadline", func(p *proxied) {
		var sent testserver.Counter
		client := p.client(func(config *rest.Config) {
			config.QPS = 0 // the default
			config.Wrap(sent.Wrap)
		})
		for i := range calls {
			widgets.Create(p.T, p.direct, fmt.Sprint(i))
		}
		ctx, cancel := context.WithTimeout(p.Context(), 2*time.Second)
		defer cancel()
		errs := make([]error, calls)
		var done sync.WaitGroup
		for i := range calls {
			done.Go(func() { _, errs[i] = client.UpdateWithRetry(ctx, fmt.Sprint(i), add("a")) })
		}
		done.Wait()

		var perhapsStored int64
		for i, err := range errs {
			p.wantPromiseKept(err, p.copiesOf("a", fmt.Sprint(i)))
			if err == nil || errors.Is(err, kretry.ErrOutcomeUnknown) {
				perhapsStored++
			}
		}
		if writes := sent.Writes.Load(); perhapsStored > writes || perhapsStored == calls {
			p.Errorf("%d of %d calls succeeded or have an unknown outcome, after %d writes", perhapsStored, calls, writes)
		}
	})
}
