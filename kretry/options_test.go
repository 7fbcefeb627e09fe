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
	with := func(opts ...kretry.CallOption) func(*world) error { return updateWith(func(*world) {}, opts...) }
	named := func(name string) func(*world) error {
		return func(w *world) error {
			_, err := kretry.Update(w.t.Context(), w, name, add("a"))
			return err
		}
	}
	onScale := func(opt kretry.CallOption) func(*world) error {
		return func(w *world) error {
			_, err := kretry.SubresourceBinding[*appsv1.Deployment, *autoscalingv1.Scale]{
				Parent: kretry.Binding[*appsv1.Deployment]{Get: w.Get, Patch: w.Patch},
				Name:   "scale", Get: w.direct.GetScale, Update: w.direct.UpdateScale,
			}.UpdateWithRetry(w.t.Context(), name, func(*autoscalingv1.Scale) error { return nil }, opt)
			return err
		}
	}
	for mentions, call := range map[string]func(*world) error{
		"WithMaxAttempts(-1)":             with(kretry.WithMaxAttempts(-1)),
		"WithMaxElapsed(-1s)":             with(kretry.WithMaxElapsed(-time.Second)),
		"WithInterval(0s, 1s)":            with(kretry.WithInterval(0, time.Second)),
		"WithInterval(2s, 1s)":            with(kretry.WithInterval(2*time.Second, time.Second)),
		"WithGeneration(-1)":              with(kretry.WithGeneration(-1)),
		"WithBackOff needs":               with(kretry.WithBackOff(nil)),
		"returns a new BackOff":           with(kretry.WithBackOff(func() backoff.BackOff { return nil })),
		"WithClassifier":                  with(kretry.WithClassifier(nil)),
		"WithReport":                      with(kretry.WithReport(nil)),
		"an option is nil":                with(nil),
		"*v1.Pod":                         with(kretry.From(&corev1.Pod{})),
		`"ns/other"`:                      with(kretry.From(held(namespace, "other"))),
		`"other/web"`:                     with(kretry.From(held("other", name))),
		"different UIDs":                  with(kretry.From(held(namespace, name)), kretry.WithUID("v")),
		"mutate is nil":                   mutateWith(nil),
		"the name is empty":               named(""),
		"may not contain '/'":             named("ns/web"),
		"WithPatch cannot apply to scale": onScale(kretry.WithPatch()),
		"WithGeneration cannot apply":     onScale(kretry.WithGeneration(1)),
		"this method needs a *v1.Scale":   onScale(kretry.From(held(namespace, name))),
		"needs a client with a Patch method": func(w *world) error {
			leaf := struct {
				kretry.Updater[*appsv1.Deployment]
			}{w}
			_, err := kretry.Update(w.t.Context(), leaf, name, add("a"), kretry.WithPatch())
			return err
		},
		`"ns/web"; pass the object`: func(w *world) error {
			forgotten := w.clientset.AppsV1().Deployments("")
			_, err := kretry.Update(w.t.Context(), forgotten, name, add("a"), kretry.From(w.live()))
			return err
		},
		"the binding lacks": func(w *world) error {
			_, err := kretry.Binding[*appsv1.Deployment]{Get: w.Get, Update: w.Update}.CreateOrUpdateWithRetry(w.t.Context(), name, add("a"))
			return err
		},
	} {
		t.Run(mentions, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				if err := call(w); !errors.Is(err, kretry.ErrInvalidOption) || !strings.Contains(err.Error(), mentions) {
					t.Errorf("got %v", err)
				}
				w.wantRequests("")
			})
		})
	}
}

func TestLaterOptionsWin(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.writes.always = fail(errConflict)
		binding := kretry.Binding[*appsv1.Deployment]{Get: w.Get, Update: w.Update, Defaults: []kretry.Option{kretry.WithMaxAttempts(2)}}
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
			inWorld(t, func(t *testing.T, w *world) {
				w.writes.next = tc.writes
				_, err := w.update(add("a"), tc.opts...)
				wantReason(t, err, tc.reason)
				w.wantStored(tc.stored)
				w.wantRequests(tc.requests)
			})
		})
	}
}

func TestClassifierNeverSeesMutatesError(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		if _, err := w.update(returning(errFromMutate), answer(kretry.DecisionRetry)); !errors.Is(err, errFromMutate) {
			t.Errorf("got %v", err)
		}
		w.wantRequests("get")
	})
}

func TestADryRunIsNeverInDoubt(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.writes.always = loseReply
		_, err := w.update(add("a"), kretry.WithUpdateOptions(metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}}))
		wantReason(t, err, kretry.ReasonTransient)
		w.wantStored("")
	})
}
