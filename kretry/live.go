package kretry

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/retry-gen/retry-gen/kretry/internal/send"
)

// live makes the requests for one object, for a call or for a batch.
type live struct {
	*target
	turns  *heldTurns
	tracer *send.Tracer

	// fresh is what the judgment of a refusal read. It serves as the next read.
	fresh *state
	// needsRead says that the call cannot write without a read, so a role that lacks get must list.
	needsRead       bool
	doubtsConflicts bool
}

func (s *live) prepare(ctx context.Context, e *editor) (draft, *failure) {
	base, f := s.read(ctx)
	if f != nil {
		return draft{}, f
	}
	return e.edit(ctx, base)
}

func (s *live) release() { s.fresh = nil }

// read returns a state without an object if that is missing.
func (s *live) read(ctx context.Context) (base *state, f *failure) {
	if base, s.fresh = s.fresh, nil; base != nil {
		return base, nil
	}
	if base, f = s.readStoredIfDenied(ctx); base == nil && f == nil {
		base, f = s.readWith(ctx, s.Get)
	}
	if s.needsRead && deniedByRole(f, "get") && s.hasJSONClient() {
		base, f = s.readStored(ctx)
	}
	if f.hasCode(http.StatusNotFound) && s.hasOwnType {
		f = s.judgeMissingSubresource(ctx, f)
	}
	switch {
	case f != nil && f.reason == ReasonGone:
		return &state{notFound: f, live: true}, nil
	case f.hasCode(http.StatusNotFound) && f.reason == ReasonRejected && !s.hasOwnType:
		f.err.cause = fmt.Errorf("%w; check that the namespace is set, and that the API version is served", f.cause)
	}
	return base, f
}

func (s *live) readWith(ctx context.Context, get getFunc) (*state, *failure) {
	return s.do(ctx, readRequest, func(ctx context.Context, _ metav1.UpdateOptions) (Object, error) {
		// No resourceVersion: "0" would allow a stale answer.
		return get(ctx, s.name, metav1.GetOptions{})
	})
}

func (s *live) write(ctx context.Context, w *write) (*state, *failure) {
	switch {
	case w.request != nil:
		return s.send(ctx, w, w.request)
	case w.kind == updateRequest:
		return s.update(ctx, w)
	case w.kind == deleteRequest:
		return s.send(ctx, w, s.deleteRequest(w))
	}
	return s.send(ctx, w, func(ctx context.Context, opts metav1.UpdateOptions) (Object, error) {
		return s.Create(ctx, w.edited.object, metav1.CreateOptions{DryRun: opts.DryRun, FieldManager: opts.FieldManager, FieldValidation: opts.FieldValidation})
	})
}

// send makes request the one that a resend of w repeats.
func (s *live) send(ctx context.Context, w *write, request requestFunc) (*state, *failure) {
	w.request = request
	answer, f := s.do(ctx, w.kind, request)
	if f != nil {
		return nil, s.judge(ctx, w, f)
	}
	answer.previous, answer.pruned = w.base, s.findPruned(ctx, w, answer)
	return answer, nil
}

var (
	errBlankAnswer = errors.New("the answer was a success, but held no object; check any proxy in front of the server")
	errRedirected  = errors.New("the write was redirected, and became a read; point the client at the address that it was redirected to")
)

// do sends every request of the engine, and classifies it if it fails.
func (s *live) do(ctx context.Context, kind requestKind, request requestFunc) (*state, *failure) {
	obj, result := s.trace(ctx, request)
	if statusOf(result.Err).Code == http.StatusUnauthorized && result.Delivery != send.Unknown && !result.Repeated {
		obj, result = s.trace(ctx, request) // client-go has renewed the credential meanwhile
	}
	if result.Redirected && kind != readRequest {
		result.Err, result.Delivery = errRedirected, send.Unknown
	}
	onWire := result.Delivery != send.Untraced
	if result.Err == nil && onWire && kind != deleteRequest && obj.GetResourceVersion() == "" && obj.GetUID() == "" && obj.GetCreationTimestamp().Time.IsZero() {
		// client-go decodes a Status into nothing.
		result.Err, result.Delivery = errBlankAnswer, send.Unknown
	}
	if result.Err == nil {
		answer := stateOf(obj)
		answer.live, answer.onWire = true, onWire
		return answer, nil
	}
	storesNothing := kind == readRequest || s.dryRun()
	f := s.turns.failedRequest(kind, classify(kind, storesNothing, result), withoutContent(result.Err))
	if f.reason == ReasonNoSubresource {
		return nil, s.noSubresource(f)
	}
	f.hint, f.repeated = max(f.hint, result.RetryAfter), result.Repeated && !storesNothing && !deniedByRole(f, "patch")
	return nil, f
}

func (s *live) trace(ctx context.Context, request requestFunc) (obj Object, result send.Result) {
	s.turns.expect(s.turns.requestPatience())
	if s.Ready != nil {
		if err := s.Ready(ctx); err != nil {
			return nil, send.Result{Err: err, Delivery: send.NeverSent}
		}
	}
	if s.tracer == nil {
		s.tracer = &send.Tracer{FiresHooks: isOverHTTP(s.traits().REST), Decorated: s.traits().Decorated}
	}
	sent := time.Now()
	result = s.tracer.Do(ctx, func(ctx context.Context) (err error) {
		obj, err = request(ctx, s.updateOptions)
		return err
	})
	s.turns.lastRequest = time.Since(sent)
	return obj, result
}

func (h *heldTurns) failedRequest(kind requestKind, reason Reason, cause error) *failure {
	return &failure{
		facts: facts{request: kind, reason: reason}, err: failed(reason, nil, cause).err,
		cause: cause, hint: suggestedDelay(cause), took: time.Since(h.began), jitter: rand.Float64(),
	}
}

// isOverHTTP reports whether the client's chain of transports can be followed to net/http's.
func isOverHTTP(connection rest.Interface) bool {
	client, ok := connection.(*rest.RESTClient)
	if !ok || client == nil || client.Client == nil {
		return false
	}
	_, err := utilnet.DialerFor(client.Client.Transport)
	return err == nil
}
