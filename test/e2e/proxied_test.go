package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// proxied is a Widget behind a fault proxy.
type proxied struct {
	*fixture
	proxy     *faultproxy.Proxy
	transport faultproxy.Transport
}

func newProxied(t *testing.T, protocol faultproxy.Protocol) *proxied {
	return &proxied{
		fixture:   newFixture(t, widgets.Clientset(t, server.Config()).ExampleV1()),
		proxy:     faultproxy.Start(t, server.Config(), protocol),
		transport: faultproxy.Transport{Protocol: protocol},
	}
}

func overEachProtocol(t *testing.T, title string, test func(*proxied)) {
	for _, protocol := range faultproxy.Protocols {
		t.Run(fmt.Sprint(title, "/", protocol), func(t *testing.T) {
			t.Parallel()
			test(newProxied(t, protocol))
		})
	}
}

// overEachTransport runs test over both protocols, with and without WrapTransport.
func overEachTransport(t *testing.T, title string, test func(*proxied)) {
	for _, transport := range faultproxy.Transports {
		t.Run(fmt.Sprint(title, "/", transport), func(t *testing.T) {
			t.Parallel()
			p := newProxied(t, transport.Protocol)
			p.transport = transport
			test(p)
		})
	}
}

func (p *proxied) group(adjust ...func(*rest.Config)) exampleclient.ExampleV1Interface {
	config := p.transport.Configure(p.proxy.Config())
	for _, change := range adjust {
		change(config)
	}
	return widgets.Clientset(p.T, config).ExampleV1()
}

func (p *proxied) client(adjust ...func(*rest.Config)) exampleclient.WidgetInterface {
	return p.group(adjust...).Widgets(p.namespace)
}

func wrapTransport(config *rest.Config) { config.Wrap(kretry.WrapTransport) }

func (p *proxied) requests() (methods []string) {
	for _, request := range p.proxy.Requests() {
		methods = append(methods, strings.ToLower(request.Method))
	}
	return methods
}

func (p *proxied) writes() []faultproxy.Request {
	return slices.DeleteFunc(p.proxy.Requests(), func(r faultproxy.Request) bool { return r.Method == http.MethodGet })
}

func (p *proxied) wantEnd(err error, reason kretry.Reason, stored, requests string) {
	p.Helper()
	p.wantReason(err, reason)
	p.wantStored(stored)
	want(p, "requests", strings.Join(p.requests(), " "), requests)
}

// A write is one of the ways in which a call can come to send its change.
type write struct {
	title, method string
	// prepare readies the Widget, and returns the call's options.
	prepare func(*fixture) []kretry.CallOption
}

var everyWrite = []write{
	{"update", http.MethodPatch, func(*fixture) []kretry.CallOption { return nil }},
	{"WithPut", http.MethodPut, func(*fixture) []kretry.CallOption { return []kretry.CallOption{kretry.WithPut()} }},
	{"held", http.MethodPatch, func(f *fixture) []kretry.CallOption { return []kretry.CallOption{kretry.From(f.live())} }},
	{"coalesced", http.MethodPatch, func(*fixture) []kretry.CallOption {
		return []kretry.CallOption{kretry.WithCoalescer(kretry.NewCoalescer())}
	}},
	{"create", http.MethodPost, func(f *fixture) []kretry.CallOption {
		f.delete()
		return nil
	}},
}

// call adds the token "a" in this way.
func (w write) call(ctx context.Context, f *fixture, client exampleclient.WidgetInterface, opts ...kretry.CallOption) error {
	call := client.UpdateWithRetry
	if w.method == http.MethodPost {
		call = client.CreateOrUpdateWithRetry
	}
	_, err := call(ctx, name, add("a"), append(w.prepare(f), opts...)...)
	return err
}

// copiesOf counts a token in the named Widget, which may be missing.
func (f *fixture) copiesOf(token, name string) int {
	f.Helper()
	w, err := f.direct.Get(f.Context(), name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		f.must(err)
	}
	return countToken(w, token)
}

func countToken(w *examplev1.Widget, token string) int {
	return len(slices.DeleteFunc(slices.Clone(w.Spec.Args), func(arg string) bool { return arg != token }))
}

// wantPromiseKept checks a call's result against how often its change was stored.
func (f *fixture) wantPromiseKept(err error, copies int) {
	f.Helper()
	if copies > 1 || !errors.Is(err, kretry.ErrOutcomeUnknown) && (copies == 1) != (err == nil) {
		f.Errorf("the change is stored %d times after: %v", copies, err)
	}
}

func (f *fixture) wantDefiniteFailure(err error) {
	f.Helper()
	if err == nil || errors.Is(err, kretry.ErrOutcomeUnknown) || kretry.IsGone(err) {
		f.Errorf("want an error that says that nothing was stored, and is not IsGone; got: %v", err)
	}
}
