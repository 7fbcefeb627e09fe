package kretry

import (
	"net/http"

	"github.com/retry-gen/retry-gen/kretry/internal/send"
)

// WrapTransport lets calls see the answers that client-go and net/http would hide.
// Install it with config.Wrap(kretry.WrapTransport) if a proxy or a mesh stands
// before the API server, which never gives such answers itself.
//
// client-go resends any request that draws a 429 or 5xx with Retry-After. If a
// proxy answers so for a write that was stored, the resend draws a plain 409, and
// a retry would commit the change twice. With the wrapper, a 5xx leaves the write
// in doubt, a 429 does not, and the wait counts against the call's limits and
// [NoWait].
//
// net/http follows a 301, 302 or 303 with a GET, whose success would pass for the
// write's. With the wrapper, such a write fails.
//
// Requests that are not part of a call pass through untouched.
func WrapTransport(next http.RoundTripper) http.RoundTripper {
	return &send.Transport{Next: next}
}
