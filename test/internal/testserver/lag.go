package testserver

import (
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"
)

// Lag holds back the watch events of the clients that it wraps, so that their
// informers fall behind. The zero value holds back nothing.
type Lag struct {
	// Jitter is the longest random delay before each read of a watch.
	Jitter time.Duration

	released atomic.Pointer[chan struct{}]
}

// Hold lets no event through until release is called.
func (l *Lag) Hold() (release func()) {
	released := make(chan struct{})
	l.released.Store(&released)
	return func() { close(released) }
}

// Wrap is for rest.Config.Wrap.
func (l *Lag) Wrap(next http.RoundTripper) http.RoundTripper {
	return RoundTripFunc(func(req *http.Request) (*http.Response, error) {
		resp, err := next.RoundTrip(req)
		if err == nil && req.URL.Query().Has("watch") {
			resp.Body = laggingBody{resp.Body, func() { l.wait(req.Context()) }}
		}
		return resp, err
	})
}

func (l *Lag) wait(ctx context.Context) {
	time.Sleep(rand.N(l.Jitter + 1))
	if released := l.released.Load(); released != nil {
		select {
		case <-*released:
		case <-ctx.Done():
		}
	}
}

type laggingBody struct {
	io.ReadCloser
	wait func()
}

func (b laggingBody) Read(p []byte) (int, error) {
	defer b.wait()
	return b.ReadCloser.Read(p)
}
