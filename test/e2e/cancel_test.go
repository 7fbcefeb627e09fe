package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	. "github.com/retry-gen/retry-gen/test/internal/faultproxy" //nolint:revive,staticcheck // The tables read as sentences.
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// siblingErrors returns what another worker of an errgroup may have failed with.
// That becomes the cause of the shared context, and net/http returns the cause as
// the error of a canceled request.
func siblingErrors(t *testing.T) []error {
	p := newProxied(t, HTTP2)
	ctx, client, resource := t.Context(), p.client(), examplev1.Resource("widgets")
	_, gone := client.UpdateWithRetry(ctx, "missing", add("a"))
	_, replaced := client.UpdateWithRetry(ctx, name, add("a"), kretry.WithUID("other"))
	_, exhausted := client.UpdateWithRetry(ctx, name, once(p.rival, add("a")), kretry.NoWait())
	p.proxy.Script(http.MethodPatch, AfterCommit(Reset))
	_, unknown := client.UpdateWithRetry(ctx, name, add("a"))
	causes := []error{
		gone, replaced, exhausted, unknown,
		fmt.Errorf("syncing: %w", apierrors.NewNotFound(resource, name)),
		apierrors.NewConflict(resource, name, errFromMutate),
		apierrors.NewAlreadyExists(resource, name),
		apierrors.NewTooManyRequests("slow down", 1),
		&net.OpError{Op: "dial", Err: errors.New("connection refused")},
	}
	if slices.Contains(causes, nil) {
		t.Fatalf("a call that should have failed did not: %v", causes)
	}
	return causes
}

// wantOwnResult fails if a canceled call's error says anything that only its
// context's cause could have given it.
func (f *fixture) wantOwnResult(err error, reason kretry.Reason) {
	f.Helper()
	f.wantReason(err, reason)
	_, retry := kretry.RetryAfter(err)
	for predicate, wrong := range map[string]bool{
		"not context.Canceled": !errors.Is(err, context.Canceled),
		"an API error":         errors.As(err, new(*apierrors.StatusError)),
		"IsGone":               kretry.IsGone(err),
		"RetryAfter":           retry,
		"ErrReplaced":          errors.Is(err, kretry.ErrReplaced),
		"ErrExhausted":         errors.Is(err, kretry.ErrExhausted),
		"ErrOutcomeUnknown":    errors.Is(err, kretry.ErrOutcomeUnknown) && reason != kretry.ReasonOutcomeUnknown,
	} {
		if wrong {
			f.Errorf("the error is %s: %v", predicate, err)
		}
	}
}

func TestAContextsCauseIsNotTheCallsResult(t *testing.T) {
	causes := siblingErrors(t)
	withEachCause := func(title string, test func(p *proxied, ctx context.Context, cancel func())) {
		overEachTransport(t, title, func(p *proxied) {
			for _, cause := range causes {
				ctx, cancel := context.WithCancelCause(p.Context())
				test(p, ctx, func() { cancel(cause) })
				cancel(nil)
				p.recreate()
			}
		})
	}

	for _, w := range everyWrite {
		withEachCause("after the commit of "+w.title, func(p *proxied, ctx context.Context, cancel func()) {
			p.proxy.Script(w.method, AfterCommit(Do(cancel, Hang)))
			p.wantOwnResult(w.call(ctx, p.fixture, p.client()), kretry.ReasonOutcomeUnknown)
			p.wantStored("a")
		})
	}
	withEachCause("during a resend", func(p *proxied, ctx context.Context, cancel func()) {
		p.proxy.Script(http.MethodPatch, Reset, AfterCommit(Do(cancel, Hang)))
		_, err := p.client().UpdateWithRetry(ctx, name, add("a"))
		p.wantOwnResult(err, kretry.ReasonOutcomeUnknown)
		p.wantStored("a")
	})
	withEachCause("before the call", func(p *proxied, ctx context.Context, cancel func()) {
		cancel()
		_, err := p.client().UpdateWithRetry(ctx, name, add("a"))
		p.wantOwnResult(err, kretry.ReasonCanceled)
	})
	// A NotFound taken for the read's own would start a create.
	withEachCause("during the read", func(p *proxied, ctx context.Context, cancel func()) {
		p.proxy.Script(http.MethodGet, Do(cancel, Hang))
		_, err := p.client().CreateOrUpdateWithRetry(ctx, name, returning(errFromMutate))
		p.wantOwnResult(err, kretry.ReasonCanceled)
	})
	withEachCause("during mutate", func(p *proxied, ctx context.Context, cancel func()) {
		_, err := p.client().UpdateWithRetry(ctx, name, once(cancel, add("a")))
		p.wantOwnResult(err, kretry.ReasonCanceled)
		want(p, "writes", len(p.writes()), 0)
	})
}

func TestADeadlinesCauseIsNotTheCallsResult(t *testing.T) {
	t.Parallel()
	overEachTransport(t, "during a write", func(p *proxied) {
		p.proxy.Script(http.MethodPatch, AfterCommit(Hang))
		ctx, cancel := context.WithTimeoutCause(p.Context(), time.Second, apierrors.NewNotFound(examplev1.Resource("widgets"), name))
		defer cancel()
		_, err := p.client().UpdateWithRetry(ctx, name, add("a"))
		p.wantPromiseKept(err, p.copiesOf("a", name))
		want(p, "DeadlineExceeded and not NotFound", errors.Is(err, context.DeadlineExceeded) && !apierrors.IsNotFound(err), true)
	})
}

func TestWorkersInAnErrgroup(t *testing.T) {
	const workers = 16
	overEachTransport(t, "whose sibling finds an object missing", func(p *proxied) {
		client := p.client()
		// Half of the writes are stored and unanswered when the sibling fails.
		var stored sync.WaitGroup
		stored.Add(workers / 2)
		p.proxy.Script(http.MethodPatch, slices.Repeat([]Fault{AfterCommit(Do(stored.Done, Hang))}, workers/2)...)
		for i := range workers {
			widgets.Create(p.T, p.direct, fmt.Sprint(i))
		}

		group, ctx := errgroup.WithContext(p.Context())
		errs := make([]error, workers)
		for i := range workers {
			group.Go(func() error {
				_, errs[i] = client.UpdateWithRetry(ctx, fmt.Sprint(i), add("a"))
				return errs[i]
			})
		}
		group.Go(func() error {
			stored.Wait()
			_, err := client.Get(ctx, "missing", metav1.GetOptions{})
			return err
		})
		want(p, "the group failed with NotFound", apierrors.IsNotFound(group.Wait()), true)

		for i, err := range errs {
			p.wantPromiseKept(err, p.copiesOf("a", fmt.Sprint(i)))
			want(p, "a worker's error is NotFound", apierrors.IsNotFound(err), false)
		}
	})
}
