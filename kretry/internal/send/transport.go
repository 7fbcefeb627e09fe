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
	if err != nil || !traced {
		return resp, err
	}
	switch code := resp.StatusCode; {
	case code == http.StatusTooManyRequests || code >= 500:
		// Without this header, client-go returns the response instead of resending.
		seconds, _ := strconv.ParseInt(takeHeader(resp, "Retry-After"), 10, 32) // client-go reads no date either
		seen.retryAfter.Store(seconds * int64(time.Second))
	case code >= http.StatusMovedPermanently && code <= http.StatusSeeOther && req.Method != http.MethodGet:
		// net/http would follow with a GET, whose 200 would pass for the write's.
		takeHeader(resp, "Location")
	}
	return resp, nil
}

// WrappedRoundTripper lets client-go find the TLS settings and idle connections.
func (t *Transport) WrappedRoundTripper() http.RoundTripper { return t.Next }

func takeHeader(resp *http.Response, name string) string {
	value := resp.Header.Get(name)
	resp.Header = resp.Header.Clone()
	resp.Header.Del(name)
	return value
}
