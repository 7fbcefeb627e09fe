package send

import (
	"net/http"
	"strconv"
	"time"
)

// Transport keeps the layers above it from hiding a response to a request that
// [Tracer.Do] made. The hooks cannot do this, since they show no status code.
type Transport struct{ Next http.RoundTripper }

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.Next.RoundTrip(req)
	seen, traced := req.Context().Value(eventsKey{}).(*events)
	if err == nil && traced && (resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode >= 500) {
		seconds, _ := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 32) // client-go reads no date either
		seen.retryAfter.Store(seconds * int64(time.Second))
		// Without this header, client-go returns the response instead of resending.
		resp.Header = resp.Header.Clone()
		resp.Header.Del("Retry-After")
	}
	return resp, err
}

// WrappedRoundTripper lets client-go find the TLS settings and idle connections.
func (t *Transport) WrappedRoundTripper() http.RoundTripper { return t.Next }
