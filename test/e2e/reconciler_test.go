package e2e_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

func setLabel(value string) widgets.Mutate {
	return edit(func(w *examplev1.Widget) { w.Labels = map[string]string{"label": value} })
}

func setReady(replicas int32) widgets.Mutate {
	return edit(func(w *examplev1.Widget) { w.Status.Replicas = replicas })
}

func (b *backend) wantConflict(err error, stored, requests string) {
	b.Helper()
	b.wantEnd(err, kretry.ReasonConflict, stored, requests)
	want(b, "IsConflict", apierrors.IsConflict(err), true)
}

func TestIfUnchanged(t *testing.T) {
	onEveryBackend(t, map[string]func(*backend){
		"takes one request with From": func(b *backend) {
			base := b.live()
			_, err := b.update(add("a"), kretry.From(base), kretry.IfUnchanged(base))
			b.wantEnd(err, "", "a", "update")
		},
		"retries over a change to metadata": func(b *backend) {
			base := b.live()
			b.put(setLabel("before"))
			stored, err := b.update(once(func() { b.put(setLabel("during")) }, add("a")), kretry.IfUnchanged(base))
			b.wantEnd(err, "", "a", "get update get update")
			want(b, "the rival's label", stored.Labels["label"], "during")
		},
		"does not run mutate on another spec": func(b *backend) {
			base := b.live()
			b.rival()
			_, err := b.update(returning(errFromMutate), kretry.IfUnchanged(base))
			b.wantConflict(err, "r", "get")
		},
		"ends at a change to the spec during the call": func(b *backend) {
			_, err := b.update(once(b.rival, add("a")), kretry.IfUnchanged(b.live()))
			b.wantConflict(err, "r", "get update get")
		},
		"keeps a status that the cache had not seen": func(b *backend) {
			cached := b.live()
			_, err := b.direct.UpdateStatusWithRetry(b.Context(), name, setReady(1))
			b.must(err)
			_, err = b.updateStatus(setReady(2), kretry.From(cached), kretry.IfUnchanged(cached))
			b.wantConflict(err, "", "update get")
			want(b, "status.replicas", b.live().Status.Replicas, 1)
		},
		"pins the UID, and so never creates": func(b *backend) {
			base := b.live()
			b.recreate()
			_, err := b.createOrUpdate(add("a"), kretry.IfUnchanged(base))
			b.wantEnd(err, kretry.ReasonReplaced, "", "get")
			b.delete()
			_, err = b.createOrUpdate(add("a"), kretry.IfUnchanged(base))
			b.wantReason(err, kretry.ReasonGone)
		},
		"does not take its own lost write for a rival's": func(b *backend) {
			for _, opts := range [][]kretry.CallOption{nil, {kretry.Idempotent()}} {
				b.recreate()
				b.loseReply()
				_, err := b.update(ensure("a"), append(opts, kretry.IfUnchanged(b.live()))...)
				b.wantPromiseKept(err, b.copiesOf("a", name))
			}
		},
	})
}

func TestOnlyOneCallFromABaseIsStored(t *testing.T) {
	for title, opts := range map[string][]kretry.CallOption{"in a batch": nil, "taking turns": {kretry.WithCoalescer(nil)}} {
		overEachProtocol(t, title, func(p *proxied) {
			client, guard := p.client(), kretry.IfUnchanged(p.live())
			errs := widgets.Together(p.Context(), client, name, 8, func(ctx context.Context, _ int) error {
				_, err := client.UpdateWithRetry(ctx, name, add("a"), append(opts, guard)...)
				return err
			})
			if others := slices.DeleteFunc(errs, apierrors.IsConflict); len(others) != 1 || others[0] != nil {
				p.Errorf("want one success beside the conflicts, got %v", others)
			}
			p.wantStored("a")
		})
	}
}

func TestCreateFrom(t *testing.T) {
	template := func() *examplev1.Widget {
		return &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: examplev1.WidgetSpec{Args: []string{"t"}}}
	}
	onEveryBackend(t, map[string]func(*backend){
		"gives mutate a copy": func(b *backend) {
			b.delete()
			desired := template()
			_, err := b.createOrUpdate(edit(func(w *examplev1.Widget) { copy(w.Spec.Args, []string{tokens(w) + "a"}) }), kretry.CreateFrom(desired))
			b.wantEnd(err, "", "ta", "get post")
			want(b, "the template", tokens(desired)+desired.Namespace+desired.ResourceVersion, "t")
		},
		"is not used for an object that exists": func(b *backend) {
			_, err := b.createOrUpdate(add("a"), kretry.CreateFrom(template()))
			b.wantEnd(err, "", "a", "get update")
		},
		"nor after a rival's create": func(b *backend) {
			b.delete()
			_, err := b.createOrUpdate(once(b.create, add("a")), kretry.CreateFrom(template()))
			b.wantEnd(err, "", "a", "get post get update")
		},
		"is used after a rival's delete": func(b *backend) {
			_, err := b.createOrUpdate(once(b.delete, add("a")), kretry.CreateFrom(template()))
			b.must(err)
			b.wantStored("ta")
		},
		"refuses another name, or a resourceVersion": func(b *backend) {
			for _, meta := range []metav1.ObjectMeta{{Name: "other"}, {Name: name, ResourceVersion: "1"}} {
				_, err := b.createOrUpdate(add("a"), kretry.CreateFrom(&examplev1.Widget{ObjectMeta: meta}))
				b.wantEnd(err, kretry.ReasonInvalidOption, "", "")
			}
		},
	})
}

func TestTrustCachedNeverAppliesToFrom(t *testing.T) {
	onEveryBackend(t, map[string]func(*backend){"a no-op is checked live": func(b *backend) {
		edited := b.live()
		b.must(add("e")(edited))
		_, err := b.update(ensure("e"), kretry.From(edited), kretry.TrustCached())
		b.wantEnd(err, "", "e", "get update")
	}})
}

func TestChanged(t *testing.T) {
	reports := func(changed bool, mutate widgets.Mutate, opts ...kretry.CallOption) func(*backend) {
		return func(b *backend) {
			var report kretry.Report
			_, err := b.createOrUpdate(mutate, append(opts, kretry.WithReport(&report))...)
			b.must(err)
			want(b, "Changed", report.Changed(), changed)
		}
	}
	missing := func(test func(*backend)) func(*backend) {
		return func(b *backend) {
			b.delete()
			test(b)
		}
	}
	onEveryBackend(t, map[string]func(*backend){
		"an update":               reports(true, add("a")),
		"a label":                 reports(true, setLabel("a")),
		"a create":                missing(reports(true, returning(nil))),
		"a no-op":                 reports(false, returning(nil)),
		"ErrSkip":                 reports(false, returning(kretry.ErrSkip)),
		"AlwaysWrite of the same": reports(false, returning(nil), kretry.AlwaysWrite()),
		"a dry run of a change":   reports(true, add("a"), dryRun),
		"a dry run of a create":   missing(reports(true, returning(nil), dryRun)),
		"a dry run of the same":   reports(false, returning(nil), kretry.AlwaysWrite(), dryRun),
		"the last finalizer's removal": func(b *backend) {
			b.put(edit(func(w *examplev1.Widget) { w.Finalizers = []string{"example.com/f"} }))
			b.delete()
			reports(true, edit(func(w *examplev1.Widget) { w.Finalizers = nil }))(b)
		},
	})
}

func TestChangedIsEachCallersOwnInABatch(t *testing.T) {
	p := newProxied(t, faultproxy.HTTP2)
	client := p.client()
	mutates := []widgets.Mutate{add("a"), add("a"), returning(nil), returning(kretry.ErrSkip)}
	reports := make([]kretry.Report, len(mutates))
	p.must(errors.Join(widgets.Together(t.Context(), client, name, len(mutates), func(ctx context.Context, i int) error {
		_, err := client.UpdateWithRetry(ctx, name, mutates[i], kretry.WithReport(&reports[i]))
		return err
	})...))
	want(t, "writes", len(p.writes()), 1)
	for i, report := range reports {
		want(t, "Changed", report.Changed(), i < 2)
	}
}
