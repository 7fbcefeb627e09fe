// Package send makes one request through a client and reports what happened to
// it on the wire.
//
// The type of an error is poor evidence. A rate limiter can refuse a request
// before or after a first send, a transport can repeat a request by itself, and
// over HTTP/1.1 a canceled request fails with its context's cause, which may be
// another request's API error. The hooks of net/http/httptrace see every send
// and the start of every response, whatever the client makes of them.
package send

import (
	"context"
	"errors"
	"net/http/httptrace"
	"reflect"
	"strings"
	"sync/atomic"
	"time"
)

// Delivery says how far a request got.
type Delivery int

const (
	// Untraced means that no hook fired, which proves nothing: a fake client
	// fires none. Only the error can tell what happened.
	Untraced Delivery = iota
	// NeverSent means that the client obtained no connection.
	NeverSent
	// Answered means that every send drew a response.
	Answered
	// Unknown means that the server may have acted on a send whose response was
	// not seen. The error is then no answer to that send, even if it has a status.
	Unknown
)

// Result is what became of a request.
type Result struct {
	Err      error
	Delivery Delivery
	// RetryAfter is the server's Retry-After header, if the client has a [Transport].
	RetryAfter time.Duration
	// Repeated says that a body was sent more than once. The hooks show no status, so
	// the server may have acted on an earlier send.
	Repeated bool
	// Redirected says that net/http followed a 301, 302 or 303 with a GET, whose answer Err is.
	Redirected bool
}

// A Tracer makes successive requests through one client, and learns from them
// whether the client fires the hooks. The zero value is ready to use. It is not
// safe for concurrent use.
type Tracer struct {
	// FiresHooks may be set at the start, for a client that is built on net/http.
	FiresHooks bool
	// Decorated says that a user's code stands before the client. It may make other
	// requests, or send this one under a context of its own, which has no hooks.
	Decorated           bool
	answersWithoutHooks bool
}

// Do calls request, which must pass its context on to the client.
func (t *Tracer) Do(ctx context.Context, request func(context.Context) error) Result {
	// Some clients would fail in silence, which leaves a write in doubt.
	if ctx.Err() != nil {
		return Result{Err: ctx.Err(), Delivery: NeverSent}
	}
	seen := &events{}
	err := request(seen.record(ctx))
	result := Result{Err: err, Delivery: t.delivery(ctx, seen, err), RetryAfter: time.Duration(seen.retryAfter.Load())}
	result.Repeated = seen.bodies.Load() > 1
	// A decorator may read after it writes, but only a redirect names a Referer.
	result.Redirected = seen.bodies.Load() > 0 && !seen.lastHadBody.Load() && (seen.referred.Load() || !t.Decorated)
	if endedBy(ctx, err) {
		result.Err = ctx.Err()
		if result.Delivery != NeverSent {
			result.Delivery = Unknown
		}
	}
	return result
}

func (t *Tracer) delivery(ctx context.Context, seen *events, err error) Delivery {
	connected, answers := seen.connected.Load(), seen.answers.Load()
	t.FiresHooks = t.FiresHooks || connected
	switch {
	case answers > 0 && answers >= seen.sends.Load():
		return Answered
	case connected:
		return Unknown
	case err == nil:
		t.answersWithoutHooks = true
		return Untraced
	case seen.dialed.Load():
		return NeverSent
	// Silence counts only beside an error that explains it.
	case !t.answersWithoutHooks && (FromRateLimiter(err) || t.FiresHooks && !t.Decorated && endedBy(ctx, err)):
		return NeverSent
	}
	return Untraced
}

// FromRateLimiter recognizes client-go's refusal to wait beyond a deadline. If the
// wording changes, the request is Untraced.
func FromRateLimiter(err error) bool {
	return strings.Contains(err.Error(), "client rate limiter Wait returned an error")
}

// endedBy reports whether err may be nothing but a done context's error, which
// client-go returns, or its cause, which net/http returns.
func endedBy(ctx context.Context, err error) bool {
	if err == nil || ctx.Err() == nil {
		return false
	}
	cause := context.Cause(ctx)
	// errors.Is cannot find a value that cannot be compared.
	return !reflect.ValueOf(cause).Comparable() || errors.Is(err, cause) || errors.Is(err, ctx.Err())
}

// events are recorded on the transport's goroutines.
type events struct {
	dialed, connected atomic.Bool
	sends, answers    atomic.Int32
	retryAfter        atomic.Int64

	bodies                         atomic.Int32
	hasBody, lastHadBody, referred atomic.Bool
}

type eventsKey struct{}

func (e *events) record(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(context.WithValue(ctx, eventsKey{}, e), &httptrace.ClientTrace{
		GetConn:              func(string) { e.dialed.Store(true) },
		GotConn:              func(httptrace.GotConnInfo) { e.connected.Store(true) },
		WroteHeaderField:     e.wroteField,
		WroteHeaders:         e.wroteHeaders,
		GotFirstResponseByte: func() { e.answers.Add(1) },
	})
}

func (e *events) wroteField(name string, _ []string) {
	switch {
	case strings.EqualFold(name, "Content-Length"), strings.EqualFold(name, "Transfer-Encoding"):
		e.hasBody.Store(true)
	case strings.EqualFold(name, "Referer"):
		e.referred.Store(true)
	}
}

func (e *events) wroteHeaders() {
	e.sends.Add(1)
	if e.lastHadBody.Store(e.hasBody.Swap(false)); e.lastHadBody.Load() {
		e.bodies.Add(1)
	}
}
