package kretry_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v4"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/retry-gen/retry-gen/kretry"
)

func held(namespace, name string) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: "u", ResourceVersion: "1"}}
}

func TestWhatCannotWorkIsRefusedBeforeAnyRequest(t *testing.T) {
	with := func(opts ...kretry.CallOption) func(*fixture) error { return updateWith(func(*fixture) {}, opts...) }
	named := func(name string) func(*fixture) error {
		return func(f *fixture) error {
			_, err := kretry.Update(f.t.Context(), f, name, add("a"))
			return err
		}
	}
	creating := func(template kretry.Object) func(*fixture) error {
		return func(f *fixture) error {
			_, err := kretry.CreateOrUpdate(f.t.Context(), f, name, add("a"), kretry.CreateFrom(template))
			return err
		}
	}
	onScale := func(opt kretry.CallOption) func(*fixture) error {
		return func(f *fixture) error {
			_, err := kretry.SubresourceBinding[*appsv1.Deployment, *autoscalingv1.Scale]{
				Parent: kretry.Binding[*appsv1.Deployment]{Get: f.Get, Patch: f.Patch},
				Name:   "scale", Get: f.direct.GetScale, Update: f.direct.UpdateScale,
			}.UpdateWithRetry(f.t.Context(), name, func(*autoscalingv1.Scale) error { return nil }, opt)
			return err
		}
	}
	for mentions, call := range map[string]func(*fixture) error{
		"WithMaxAttempts(-1)":              with(kretry.WithMaxAttempts(-1)),
		"WithMaxElapsed(-1s)":              with(kretry.WithMaxElapsed(-time.Second)),
		"WithInterval(0s, 1s)":             with(kretry.WithInterval(0, time.Second)),
		"WithInterval(2s, 1s)":             with(kretry.WithInterval(2*time.Second, time.Second)),
		"WithGeneration(-1)":               with(kretry.WithGeneration(-1)),
		"WithBackOff needs":                with(kretry.WithBackOff(nil)),
		"returns a new BackOff":            with(kretry.WithBackOff(func() backoff.BackOff { return nil })),
		"WithClassifier":                   with(kretry.WithClassifier(nil)),
		"WithReport":                       with(kretry.WithReport(nil)),
		"an option is nil":                 with(nil),
		"*v1.Pod":                          with(kretry.From(&corev1.Pod{})),
		`"ns/other"`:                       with(kretry.From(held(namespace, "other"))),
		`"other/web"`:                      with(kretry.From(held("other", name))),
		"different UIDs":                   with(kretry.From(held(namespace, name)), kretry.WithUID("v")),
		"IfUnchanged needs":                with(kretry.IfUnchanged((*appsv1.Deployment)(nil))),
		`IfUnchanged was given "ns/other"`: with(kretry.IfUnchanged(held(namespace, "other"))),
		"IfUnchanged was given a *v1.Pod":  with(kretry.IfUnchanged(&corev1.Pod{})),
		"IfUnchanged and another option":   with(kretry.IfUnchanged(held(namespace, name)), kretry.WithUID("v")),
		"CreateFrom needs":                 creating(nil),
		"has a resourceVersion":            creating(held(namespace, name)),
		"CreateFrom was given a *v1.Pod":   creating(&corev1.Pod{}),
		`CreateFrom was given "ns/other"`:  creating(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "other"}}),
		"never creates":                    with(kretry.CreateFrom(&appsv1.Deployment{})),
		"the namespace may not": func(f *fixture) error {
			_, err := kretry.Update(f.t.Context(), f.clientset.AppsV1().Deployments("a/b"), name, add("a"))
			return err
		},
		"mutate is nil":                 mutateWith(nil),
		"the name is empty":             named(""),
		"may not contain '/'":           named("ns/web"),
		"WithGeneration cannot apply":   onScale(kretry.WithGeneration(1)),
		"this method needs a *v1.Scale": onScale(kretry.From(held(namespace, name))),
		"needs a client with a Patch method": func(f *fixture) error {
			client := struct {
				kretry.Updater[*appsv1.Deployment]
			}{f}
			_, err := kretry.Update(f.t.Context(), client, name, add("a"), kretry.WithPatch())
			return err
		},
		`"ns/web"; pass the object`: func(f *fixture) error {
			forgotten := f.clientset.AppsV1().Deployments("")
			_, err := kretry.Update(f.t.Context(), forgotten, name, add("a"), kretry.From(f.live()))
			return err
		},
	} {
		t.Run(mentions, func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				if err := call(f); !errors.Is(err, kretry.ErrInvalidOption) || !strings.Contains(err.Error(), mentions) {
					t.Errorf("got %v", err)
				}
				f.wantRequests("")
			})
		})
	}
}

func TestLaterOptionsWin(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.writes.always = fail(errConflict)
		binding := kretry.Binding[*appsv1.Deployment]{Get: f.Get, Update: f.Update, Defaults: []kretry.Option{kretry.WithMaxAttempts(2)}}
		check := func(ctx context.Context, want int, opts ...kretry.CallOption) {
			t.Helper()
			var report kretry.Report
			_, err := binding.UpdateWithRetry(ctx, name, add("a"), append(opts, kretry.WithReport(&report))...)
			if !errors.Is(err, kretry.ErrExhausted) || report != (kretry.Report{Attempts: want}) {
				t.Errorf("got %+v and %v, want %d attempts", report, err, want)
			}
		}
		outer := kretry.NewContext(t.Context(), kretry.WithMaxAttempts(3))
		check(t.Context(), 2)
		check(outer, 3)
		check(kretry.NewContext(outer, kretry.WithMaxAttempts(4)), 4)
		check(kretry.NewContext(outer, kretry.WithMaxElapsed(time.Hour)), 3)
		check(outer, 5, kretry.WithMaxAttempts(5))
		check(outer, 3, kretry.WithBackOff(func() backoff.BackOff { return &backoff.StopBackOff{} }), kretry.WithInterval(1, 1))
	})
}

func answer(decision kretry.Decision) kretry.Option {
	return kretry.WithClassifier(func(error) kretry.Decision { return decision })
}

func TestClassifier(t *testing.T) {
	down := fail(errNotSent)
	for title, tc := range map[string]struct {
		opts     []kretry.CallOption
		writes   []hook
		reason   kretry.Reason
		stored   string
		requests string
	}{
		"retries a rejection":    {[]kretry.CallOption{answer(kretry.DecisionRetry)}, []hook{fail(errForbidden)}, "", "a", "get put get put"},
		"stops a conflict":       {[]kretry.CallOption{answer(kretry.DecisionStop)}, []hook{fail(errConflict)}, kretry.ReasonConflict, "", "get put"},
		"lifts the cap":          {[]kretry.CallOption{answer(kretry.DecisionRetry)}, []hook{down, down, down, down}, "", "a", strings.Repeat("get put ", 5)},
		"keeps to the limits":    {[]kretry.CallOption{answer(kretry.DecisionRetry), kretry.WithMaxAttempts(1)}, []hook{down}, kretry.ReasonTransient, "", "get put"},
		"the latest comes first": {[]kretry.CallOption{answer(kretry.DecisionStop), answer(kretry.DecisionRetry)}, []hook{fail(errConflict)}, "", "a", "get put get put"},
		"no opinion passes on":   {[]kretry.CallOption{answer(kretry.DecisionRetry), answer(kretry.DecisionNone)}, []hook{fail(errForbidden)}, "", "a", "get put get put"},
		"cannot double a write":  {[]kretry.CallOption{answer(kretry.DecisionRetry)}, []hook{loseReply}, kretry.ReasonOutcomeUnknown, "a", "get put put"},
		"cannot hide a write":    {[]kretry.CallOption{answer(kretry.DecisionStop)}, []hook{loseReply}, kretry.ReasonOutcomeUnknown, "a", "get put"},
	} {
		t.Run(title, func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				f.writes.next = tc.writes
				_, err := f.update(add("a"), tc.opts...)
				wantReason(t, err, tc.reason)
				f.wantStored(tc.stored)
				f.wantRequests(tc.requests)
			})
		})
	}
}

func TestClassifierNeverSeesMutatesError(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		if _, err := f.update(returning(errFromMutate), answer(kretry.DecisionRetry)); !errors.Is(err, errFromMutate) {
			t.Errorf("got %v", err)
		}
		f.wantRequests("get")
	})
}

func TestADryRunIsNeverInDoubt(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.writes.always = loseReply
		_, err := f.update(add("a"), kretry.WithUpdateOptions(metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}}))
		wantReason(t, err, kretry.ReasonTransient)
		f.wantStored("")
	})
}
