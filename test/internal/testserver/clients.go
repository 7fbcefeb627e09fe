package testserver

import (
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
)

var namespaces atomic.Int64

// Namespace returns a name that no other test uses. The embedded server does
// not need namespaces to exist.
func Namespace() string {
	return "test-" + strconv.FormatInt(namespaces.Add(1), 10)
}

// OwnConnection keeps a client from sharing client-go's cached transport, as if
// it were in another process.
func OwnConnection(config *rest.Config) *rest.Config {
	config.Dial = (&net.Dialer{}).DialContext
	return config
}

// Counter counts the requests of the clients that it wraps.
type Counter struct{ Reads, Writes atomic.Int64 }

// Wrap is for rest.Config.Wrap.
func (c *Counter) Wrap(next http.RoundTripper) http.RoundTripper {
	return RoundTripFunc(func(req *http.Request) (*http.Response, error) {
		if req.Method == http.MethodGet {
			c.Reads.Add(1)
		} else {
			c.Writes.Add(1)
		}
		return next.RoundTrip(req)
	})
}

// Total is the number of reads and writes.
func (c *Counter) Total() int64 { return c.Reads.Load() + c.Writes.Load() }

// Delay is for rest.Config.Wrap. It adds latency to every request.
func Delay(latency time.Duration) func(http.RoundTripper) http.RoundTripper {
	return func(next http.RoundTripper) http.RoundTripper {
		return RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			time.Sleep(latency)
			return next.RoundTrip(req)
		})
	}
}

// RoundTripFunc is an http.RoundTripper.
type RoundTripFunc func(*http.Request) (*http.Response, error)

// RoundTrip calls f.
func (f RoundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
