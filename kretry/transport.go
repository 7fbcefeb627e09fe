package kretry

import (
	"net/http"

	"github.com/retry-gen/retry-gen/kretry/internal/send"
)

// WrapTransport lets calls see the answers that client-go would hide. Install it with
// config.Wrap(kretry.WrapTransport). An update or a delete is safe without it, but knows less.
//
// client-go resends any request that draws a 429 or 5xx with Retry-After. Without the
// wrapper a call cannot tell which it was, so a refusal of the resend may end in
// [ErrOutcomeUnknown], and a create may follow a deletion of what it had stored. With
// it, a 429 leaves no doubt, and the wait counts against the call's limits and
// [NoWait].
//
// Requests that are not part of a call pass through untouched.
func WrapTransport(next http.RoundTripper) http.RoundTripper {
	return &send.Transport{Next: next}
}
