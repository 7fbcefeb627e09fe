// Package faultproxy is a loopback proxy that breaks chosen requests on their way
// to a real API server. It never answers for the server with a success.
package faultproxy

import (
	"bytes"
	"context"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
)

// Request is a request that the proxy saw.
type Request struct {
	Method, Path string
	Body         []byte
}

// Proxy stands in front of one server.
type Proxy struct {
	server   *httptest.Server
	upstream *http.Client
	host     string
	// late is read-locked for each write that is held back.
	late sync.RWMutex

	mu       sync.Mutex
	scripts  map[string][]Fault
	choose   func(method string) Fault
	requests []Request
}

type connectionKey struct{}

// Start runs a proxy for the length of a test.
func Start(t testing.TB, upstream *rest.Config, protocol Protocol) *Proxy {
	t.Helper()
	client, err := rest.HTTPClientFor(upstream)
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{upstream: client, host: upstream.Host, scripts: map[string][]Fault{}}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2 = protocol == HTTP2
	p.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	p.server.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, conn)
	}
	p.server.StartTLS()
	t.Cleanup(p.Close)
	return p
}

// Close stops listening, so that later connections are refused.
func (p *Proxy) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
	p.Settle()
}

// Settle waits until every held write has reached the server.
func (p *Proxy) Settle() {
	p.late.Lock()
	defer p.late.Unlock()
}

// Config returns a new configuration for a client of the proxy.
func (p *Proxy) Config() *rest.Config {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	return &rest.Config{Host: p.server.URL, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}
}

// Script has the next requests with this method meet the faults, one each.
func (p *Proxy) Script(method string, faults ...Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.scripts[method] = append(p.scripts[method], faults...)
}

// Choose has choose, which is never called concurrently, pick the fault for
// each request that no script covers. Such requests are not recorded.
func (p *Proxy) Choose(choose func(method string) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.choose = choose
}

// Requests returns what the proxy has seen, in order.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	p.faultFor(Request{r.Method, r.URL.Path, body})(&exchange{proxy: p, w: w, r: r, body: body})
}

func (p *Proxy) faultFor(request Request) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	script := p.scripts[request.Method]
	if len(script) == 0 && p.choose != nil {
		return p.choose(request.Method)
	}
	p.requests = append(p.requests, request)
	if len(script) == 0 {
		return Pass
	}
	p.scripts[request.Method] = script[1:]
	return script[0]
}

// exchange is one request and the means to answer it.
type exchange struct {
	proxy *Proxy
	w     http.ResponseWriter
	r     *http.Request
	body  []byte
}

type response struct {
	code   int
	header http.Header
	body   []byte
}

// forward sends the request on. Like a real proxy, it does not stop because the
// client has gone.
func (x *exchange) forward() (response, error) {
	req, err := http.NewRequest(x.r.Method, x.proxy.host+x.r.URL.RequestURI(), bytes.NewReader(x.body))
	if err != nil {
		return response{}, err
	}
	for _, name := range []string{"Accept", "Content-Type", "User-Agent"} {
		req.Header.Set(name, x.r.Header.Get(name))
	}
	resp, err := x.proxy.upstream.Do(req)
	if err != nil {
		return response{}, err
	}
	defer resp.Body.Close() //nolint:errcheck // It was only read.
	body, err := io.ReadAll(resp.Body)
	return response{resp.StatusCode, resp.Header, body}, err
}
