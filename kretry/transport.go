package kretry

import (
	"context"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

// WrapTransport lets calls see the answers that client-go would hide by
// resending a request itself. Install it with config.Wrap(kretry.WrapTransport).
//
// client-go resends any request that draws a 429 or 5xx with Retry-After. If a
// proxy answers so for a write that was stored, the resend draws a plain 409,
// and a retry would commit the change twice. The stock API server never answers
// so, which is why this is optional. With it, the call handles such answers: a
// 5xx leaves the write in doubt, a 429 does not, and the wait counts against the
// call's limits and [NoWait].
//
// Requests that are not part of a call pass through untouched.
func WrapTransport(next http.RoundTripper) http.RoundTripper {
	return &transport{next: next}
}

type transport struct{ next http.RoundTripper }

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	note, inCall := req.Context().Value(retryAfterKey{}).(*retryAfterNote)
	if err != nil || !inCall || resp.StatusCode != http.StatusTooManyRequests && resp.StatusCode < 500 {
		return resp, err
	}
	if header := resp.Header.Get("Retry-After"); header != "" {
		note.nanoseconds.Store(int64(parseRetryAfter(header)))
		// Without the header, client-go returns the answer instead of resending.
		resp.Header = resp.Header.Clone()
		resp.Header.Del("Retry-After")
	}
	return resp, nil
}

// WrappedRoundTripper lets client-go find the TLS settings and idle connections.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseInt(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}

type retryAfterKey struct{}

// retryAfterNote carries a Retry-After from the transport to the call.
type retryAfterNote struct{ nanoseconds atomic.Int64 }

func withRetryAfterNote(ctx context.Context) (context.Context, *retryAfterNote) {
	note := &retryAfterNote{}
	return context.WithValue(ctx, retryAfterKey{}, note), note
}

func (n *retryAfterNote) delay() time.Duration { return time.Duration(n.nanoseconds.Load()) }
