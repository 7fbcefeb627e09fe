package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	. "github.com/retry-gen/retry-gen/test/internal/faultproxy" //nolint:revive,staticcheck // The tables read as sentences.
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

func TestAProxysTimeoutIsNoRefusal(t *testing.T) {
	for title, fault := range map[string]Fault{"408": Answer(408), "408 as text": AnswerText(408), "499 as text": AnswerText(499)} {
		for _, w := range everyWrite {
			overEachTransport(t, title+" after the commit of "+w.title, func(p *proxied) {
				p.proxy.Script(w.method, AfterCommit(fault))
				p.wantReason(w.call(p.Context(), p.fixture, p.client()), kretry.ReasonOutcomeUnknown)
				p.wantStored("a")
			})
		}
		overEachTransport(t, title+" before the commit", func(p *proxied) {
			p.proxy.Script(http.MethodGet, fault)
			p.proxy.Script(http.MethodPatch, fault)
			_, err := p.client().UpdateWithRetry(p.Context(), name, add("a"))
			p.wantEnd(err, "", "a", "get get patch patch")
		})
	}
}

// net/http follows 301, 302 and 303 with a GET, whose 200 looks like the write's.
func TestARedirectedWrite(t *testing.T) {
	for _, w := range everyWrite {
		for _, code := range []int{301, 302, 303} {
			overEachTransport(t, fmt.Sprint(code, " in place of ", w.title), func(p *proxied) {
				p.proxy.Script(w.method, slices.Repeat([]Fault{Redirect(code)}, 20)...)
				var report kretry.Report
				err := w.call(p.Context(), p.fixture, p.client(), kretry.WithReport(&report))
				want(p, "succeeded, written or gone", err == nil || report.Written || kretry.IsGone(err), false)
				want(p, "copies stored", p.copiesOf("a", name), 0)
			})
		}
		overEachTransport(t, "303 after the commit of "+w.title, func(p *proxied) {
			p.proxy.Script(w.method, AfterCommit(Redirect(303)))
			p.wantPromiseKept(w.call(p.Context(), p.fixture, p.client()), 1)
			p.wantStored("a")
		})
	}
	overEachTransport(t, "redirects that keep the method are followed", func(p *proxied) {
		p.proxy.Script(http.MethodGet, Redirect(302))
		p.proxy.Script(http.MethodPatch, Redirect(307), Redirect(308))
		_, err := p.client().UpdateWithRetry(p.Context(), name, add("a"))
		p.wantEnd(err, "", "a", "get get patch patch patch")
	})
}

func TestAnObjectThatIsTooLarge(t *testing.T) {
	for _, size := range widgets.TooLarge {
		overEachProtocol(t, fmt.Sprint(size, " bytes"), func(p *proxied) {
			_, err := p.client().UpdateWithRetry(p.Context(), name, widgets.Grow(size))
			p.wantEnd(err, kretry.ReasonRejected, "", "get patch")
			want(p, "the server's error is reachable", errors.As(err, new(*apierrors.StatusError)), true)
		})
	}
}

// callEveryMethod returns the error of each generated method, with and without From.
func callEveryMethod(f *fixture, client exampleclient.WidgetInterface, held *examplev1.Widget, opts ...kretry.CallOption) map[string]error {
	ctx, errs := f.Context(), map[string]error{}
	_, errs["update"] = client.UpdateWithRetry(ctx, held.Name, add("a"), opts...)
	_, errs["update from a held object"] = client.UpdateWithRetry(ctx, held.Name, add("a"), append(opts, kretry.From(held))...)
	_, errs["coalesced update"] = client.UpdateWithRetry(ctx, held.Name, add("a"), append(opts, kretry.WithCoalescer(kretry.NewCoalescer()))...)
	_, errs["create or update"] = client.CreateOrUpdateWithRetry(ctx, held.Name, add("a"), opts...)
	_, errs["status"] = client.UpdateStatusWithRetry(ctx, held.Name, edit(func(w *examplev1.Widget) { w.Status.Replicas++ }), opts...)
	_, errs["scale"] = client.UpdateScaleWithRetry(ctx, held.Name, func(s *autoscalingv1.Scale) error { s.Spec.Replicas++; return nil }, opts...)
	return errs
}

func (f *fixture) wantNoneGone(errs map[string]error) {
	f.Helper()
	for title, err := range errs {
		if reason := kretry.ReasonFor(err); err == nil || kretry.IsGone(err) || reason == kretry.ReasonGone || reason == kretry.ReasonOutcomeUnknown {
			f.Errorf("%s: reason %q: %v", title, reason, err)
		}
	}
}

// A reconciler ignores IsGone, so it must not hold while the object exists.
func TestA404ThatIsNotAboutTheObject(t *testing.T) {
	overEachTransport(t, "an empty namespace", func(p *proxied) {
		held := p.live()
		held.Namespace = ""
		p.wantNoneGone(callEveryMethod(p.fixture, p.group().Widgets(""), held))
	})
	overEachTransport(t, "a proxy with no route", func(p *proxied) {
		p.proxy.Choose(func(string) Fault { return AnswerText(404) })
		p.wantNoneGone(callEveryMethod(p.fixture, p.client(), p.live()))
	})
	overEachTransport(t, "but a missing object is gone", func(p *proxied) {
		held := p.live()
		p.delete()
		for title, err := range callEveryMethod(p.fixture, p.client(), held, kretry.WithUID(held.UID)) {
			want(p, title+" is gone", kretry.IsGone(err), true)
		}
	})
}

func TestANameThatCannotBeInAURL(t *testing.T) {
	overEachTransport(t, "is refused at once", func(p *proxied) {
		retries := kretry.WithObserver(kretry.Observer{Retry: func(_ context.Context, call kretry.Call, event kretry.RetryEvent) {
			p.Errorf("%v was retried after: %v", call, event.Err)
		}})
		for _, meta := range []metav1.ObjectMeta{
			{Namespace: "a/b", Name: name}, {Namespace: "..", Name: name}, {Namespace: "100%", Name: name},
			{Namespace: p.namespace, Name: "a/b"}, {Namespace: p.namespace, Name: "."}, {Namespace: p.namespace},
		} {
			meta.UID, meta.ResourceVersion = "uid", "1"
			for title, err := range callEveryMethod(p.fixture, p.group().Widgets(meta.Namespace), &examplev1.Widget{ObjectMeta: meta}, retries) {
				p.wantDefiniteFailure(err)
				if _, retry := kretry.RetryAfter(err); retry {
					p.Errorf("%s is worth repeating: %v", title, err)
				}
			}
		}
		want(p, "requests", strings.Join(p.requests(), " "), "")
	})
}

// Operators copy errors into Events and conditions, whose readers cannot edit the program.
func TestAnOutagesErrorNamesNoGoOption(t *testing.T) {
	option := regexp.MustCompile(`kretry\.|Idempotent|NoWait|WrapTransport|\bWith[A-Z]`)
	for title, faults := range map[string][]Fault{
		"a lost reply": {AfterCommit(Reset)},
		"503s":         slices.Repeat([]Fault{Answer(503)}, 9),
		"429s":         slices.Repeat([]Fault{Answer(429)}, 9),
		"409s":         slices.Repeat([]Fault{Answer(409)}, 9),
	} {
		for _, w := range everyWrite {
			t.Run(title+"/"+w.title, func(t *testing.T) {
				t.Parallel()
				p := newProxied(t, HTTP2)
				p.proxy.Script(w.method, faults...)
				if err := w.call(p.Context(), p.fixture, p.client(), kretry.WithMaxAttempts(2)); err == nil || option.MatchString(err.Error()) {
					t.Errorf("got: %v", err)
				}
			})
		}
	}
}
