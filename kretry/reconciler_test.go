package kretry_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/retry-gen/retry-gen/kretry"
)

func label(d *appsv1.Deployment) error {
	d.Labels = map[string]string{"n": d.Labels["n"] + "1"}
	return nil
}

func ready(n int32) func(*appsv1.Deployment) error {
	return func(d *appsv1.Deployment) error {
		d.Status.ReadyReplicas = n
		return nil
	}
}

func TestIfUnchanged(t *testing.T) {
	for title, tc := range map[string]struct {
		rival  func(*fixture)
		reason kretry.Reason
	}{
		"nothing":  {func(*fixture) {}, ""},
		"metadata": {func(f *fixture) { f.mustStore(kretry.Update(f.t.Context(), f.direct, name, label)) }, ""},
		"spec":     {(*fixture).rival, kretry.ReasonConflict},
		"status":   {func(f *fixture) { f.mustStore(kretry.UpdateStatus(f.t.Context(), f.direct, name, ready(1))) }, kretry.ReasonConflict},
		"the UID":  {(*fixture).recreate, kretry.ReasonReplaced},
	} {
		for _, duringWrite := range []bool{false, true} {
			withFixture(t, func(t *testing.T, f *fixture) {
				base := f.live()
				opts := []kretry.CallOption{kretry.IfUnchanged(base)}
				if duringWrite {
					opts, f.writes.next = append(opts, kretry.From(base)), []hook{after(func() { tc.rival(f) }, pass)}
				} else {
					tc.rival(f)
				}
				_, err := kretry.UpdateStatus(t.Context(), f, name, ready(2), opts...)
				if wantReason(t, err, tc.reason); (f.live().Status.ReadyReplicas == 2) != (err == nil) {
					t.Errorf("a rival changed %s; got %v and %+v", title, err, f.live().Status)
				}
			})
		}
	}
}

func TestWithGenerationComparesTheSpecOfAKindThatHasNone(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		services := f.clientset.CoreV1().Services(namespace)
		change := func(edit func(*corev1.Service), opts ...kretry.CallOption) (*corev1.Service, error) {
			return kretry.CreateOrUpdate(t.Context(), services, name, func(s *corev1.Service) error { edit(s); return nil }, opts...)
		}
		cached, err := change(func(*corev1.Service) {})
		f.must(err)
		guarded := func() error {
			_, err := change(func(s *corev1.Service) { s.Finalizers = append(s.Finalizers, "a/b") }, kretry.From(cached), kretry.WithGeneration(cached.Generation))
			return err
		}
		f.must(guarded())
		f.must(guarded()) // over a change to metadata
		_, err = change(func(s *corev1.Service) { s.Spec.ExternalName = "other" })
		f.must(err)
		wantReason(t, guarded(), kretry.ReasonGenerationChanged)
	})
}

func TestCreateFrom(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.delete()
		desired := &appsv1.Deployment{}
		f.must(add("t")(desired))
		for _, want := range []string{"ta", "taa"} {
			f.mustStore(kretry.CreateOrUpdate(t.Context(), f, name, add("a"), kretry.CreateFrom(desired)))
			f.wantStored(want)
		}
		if tokens(desired) != "t" || desired.Name != "" {
			t.Errorf("the template was modified: %+v", desired)
		}
	})
}

// cachedBinding reads cached first, or NotFound if that is nil.
func (f *fixture) cachedBinding(cached *appsv1.Deployment) kretry.Binding[*appsv1.Deployment] {
	return kretry.Binding[*appsv1.Deployment]{
		Namespace: namespace, Get: f.Get, Create: f.Create, Update: f.Update,
		Cached: func(context.Context, string) (*appsv1.Deployment, error) {
			if cached == nil {
				return nil, errNotFound
			}
			return cached, nil
		},
	}
}

func TestTrustCached(t *testing.T) {
	for _, result := range []error{nil, kretry.ErrSkip, errFromMutate} {
		for _, tc := range []struct {
			trusted, held bool
			requests      string
		}{{true, false, ""}, {false, false, "get"}, {true, true, "get"}} {
			withFixture(t, func(t *testing.T, f *fixture) {
				var opts []kretry.CallOption
				if tc.trusted {
					opts = append(opts, kretry.TrustCached())
				}
				if tc.held {
					opts = append(opts, kretry.From(f.live()))
				}
				cached := f.live()
				got, err := f.cachedBinding(cached).UpdateWithRetry(t.Context(), name, returning(result), opts...)
				if f.wantRequests(tc.requests); errors.Is(result, errFromMutate) != (err != nil) || got == cached {
					t.Errorf("mutate returned %v; got %v, and the cache's own object = %v", result, err, got == cached)
				}
			})
		}
	}
}

func TestAWriteFromACacheIsCheckedOnlyIfRefused(t *testing.T) {
	for requests, arrange := range map[string]func(*fixture) *appsv1.Deployment{
		"put":            (*fixture).live,
		"put get put":    func(f *fixture) *appsv1.Deployment { defer f.rival(); return f.live() },
		"put get create": func(f *fixture) *appsv1.Deployment { defer f.delete(); return f.live() },
		"create":         func(f *fixture) *appsv1.Deployment { f.delete(); return nil },
		"create get put": func(*fixture) *appsv1.Deployment { return nil },
	} {
		withFixture(t, func(t *testing.T, f *fixture) {
			f.mustStore(f.cachedBinding(arrange(f)).CreateOrUpdateWithRetry(t.Context(), name, add("a"), kretry.TrustCached(), kretry.NoWait()))
			f.wantRequests(requests)
		})
	}
}

func TestAForbiddenCheckKeepsTheFirstCause(t *testing.T) {
	for _, tc := range []struct {
		mutate func(*appsv1.Deployment) error
		write  error
		reason kretry.Reason
		cause  error
	}{
		{add("a"), errConflict, kretry.ReasonConflict, errConflict},
		{add("a"), errInvalid, kretry.ReasonRejected, errInvalid},
		{add("a"), errNotFound, kretry.ReasonGone, errNotFound},
		{returning(errFromMutate), nil, kretry.ReasonMutateFailed, errFromMutate},
		{returning(nil), nil, kretry.ReasonRejected, errForbidden},
	} {
		withFixture(t, func(t *testing.T, f *fixture) {
			f.reads.always, f.writes.always = fail(errForbidden), fail(tc.write)
			_, err := f.update(tc.mutate, kretry.From(f.live()))
			wantReason(t, err, tc.reason)
			unchecked := errors.Is(tc.cause, errForbidden)
			_, retryable := kretry.RetryAfter(err)
			if !errors.Is(err, tc.cause) || apierrors.IsForbidden(err) != unchecked || strings.Contains(err.Error(), "get verb") == unchecked ||
				retryable != (tc.reason == kretry.ReasonConflict) {
				t.Errorf("want %v: %v", tc.cause, err)
			}
		})
	}
}

func TestChanged(t *testing.T) {
	dryRun := kretry.WithUpdateOptions(metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
	withFixture(t, func(t *testing.T, f *fixture) {
		plain := fake.NewClientset().AppsV1().Deployments(namespace)
		f.delete()
		for _, client := range []kretry.CreateUpdater[*appsv1.Deployment]{f, plain} {
			for i, step := range []struct {
				mutate           func(*appsv1.Deployment) error
				opt              kretry.CallOption
				written, changed bool
			}{
				{returning(nil), kretry.Idempotent(), true, true}, // a create
				{returning(nil), kretry.Idempotent(), false, false},
				{returning(nil), kretry.AlwaysWrite(), true, false},
				{label, kretry.Idempotent(), true, true},
				{add("a"), dryRun, true, true},
			} {
				var report kretry.Report
				f.mustStore(kretry.CreateOrUpdate(t.Context(), client, name, step.mutate, step.opt, kretry.WithReport(&report)))
				if report.Written != step.written || report.Changed() != step.changed {
					t.Errorf("%T, step %d: %+v", client, i, report)
				}
			}
		}
	})
}

func TestInABatchOnlyOnesOwnChangeCounts(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		pause := func(paused bool) func(*appsv1.Deployment) error {
			return func(d *appsv1.Deployment) error { d.Spec.Paused = paused; return nil }
		}
		undone, kept, idle := c.queue(pause(true)), c.queue(add("a")), c.queue(returning(nil), kretry.AlwaysWrite())
		undoes := c.queue(pause(false))
		c.release()
		c.wantSuccess(undone, kept, idle, undoes)
		if kept.report != (kretry.Report{Attempts: 1, Written: true}) || undone.report.Changed() || idle.report.Changed() {
			t.Errorf("%+v, %+v, %+v", kept.report, undone.report, idle.report)
		}
	})
}

func TestIfUnchangedKnowsItsOwnWriteAfterALostReply(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		loseTheReply(f)
		f.mustStore(kretry.UpdateStatus(t.Context(), f, name, ready(2), kretry.IfUnchanged(f.live()), kretry.Idempotent()))
		f.wantRequests("get status status get")
	})
}

func TestAnUnchecked404FromASubresourceIsNotGone(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.reads.always, f.writes.always = fail(errForbidden), fail(errNotFound)
		_, err := kretry.UpdateStatus(t.Context(), f, name, ready(2), kretry.From(f.live()))
		if wantReason(t, err, kretry.ReasonRejected); !errors.Is(err, errNotFound) {
			t.Errorf("got %v", err)
		}
	})
}

// shallowCopied has a DeepCopy that is out of date.
type shallowCopied struct{ corev1.ConfigMap }

func (s *shallowCopied) DeepCopyObject() runtime.Object { return &shallowCopied{s.ConfigMap} }

func TestAnEditToMemorySharedWithTheCacheIsWritten(t *testing.T) {
	cached := &shallowCopied{corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "c"}, Data: map[string]string{"tier": "basic"}}}
	var written string
	_, err := kretry.Binding[*shallowCopied]{
		Cached: func(context.Context, string) (*shallowCopied, error) { return cached, nil },
		Get:    func(context.Context, string, metav1.GetOptions) (*shallowCopied, error) { return cached, nil },
		Update: func(_ context.Context, obj *shallowCopied, _ metav1.UpdateOptions) (*shallowCopied, error) {
			written = obj.Data["tier"]
			return obj, nil
		},
	}.UpdateWithRetry(t.Context(), "c", func(obj *shallowCopied) error {
		obj.Data["tier"] = "gold"
		return nil
	}, kretry.TrustCached())
	if err != nil || written != "gold" {
		t.Errorf("wrote %q: %v", written, err)
	}
}
