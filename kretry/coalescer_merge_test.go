package kretry_test

import (
	"context"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/retry-gen/retry-gen/kretry"
)

func TestCallsShareOneWriteInOrderOfArrival(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		calls := []*pending{c.queue(add("a")), c.queue(add("b")), c.queue(add("c"))}
		c.release()
		c.wantSuccess(calls...)
		c.wantRequests("get put")
		c.wantStored("abc")
		for _, p := range calls {
			if tokens(p.object) != "abc" || p.runs != 1 || p.report != (kretry.Report{Attempts: 1, Written: true}) {
				t.Errorf("got %q after %d runs, %+v", tokens(p.object), p.runs, p.report)
			}
			p.object.Spec.Template.Spec.Hostname = "each result is its caller's own"
		}
	})
}

func TestALoneCallerNeverWaits(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		coalesce := kretry.WithCoalescer(kretry.NewCoalescer())
		f.writes.always = after(func() { time.Sleep(time.Millisecond) }, pass)
		began := time.Now()
		first, err := f.update(add("a"), coalesce)
		f.must(err)
		_, err = f.update(add("b"), coalesce, kretry.From(first))
		f.must(err)
		f.wantRequests("get put put")
		if took := time.Since(began); took != 2*time.Millisecond {
			t.Errorf("two writes of 1ms took %v", took)
		}
	})
}

func TestCallersWhoComeStraightBackStayInOneBatch(t *testing.T) {
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		c.withLatency()
		twice := func(ctx context.Context, mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) (*appsv1.Deployment, error) {
			if _, err := c.updateMethod(ctx, mutate, opts...); err != nil {
				return nil, err
			}
			time.Sleep(100 * time.Microsecond)
			return c.updateMethod(ctx, mutate, opts...)
		}
		calls := []*pending{c.queueCall(c.ctx, twice, add("a")), c.queueCall(c.ctx, twice, add("a"))}
		c.release()
		time.Sleep(latency * 3 / 2) // the first write is under way
		calls = append(calls, c.queue(add("b")), c.queue(add("b")))
		c.wantSuccess(calls...)
		c.wantRequests("get put get put")
		c.wantStored("aabbaa")
	})
}

func TestABatchIsBounded(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		var calls []*pending
		for range 300 {
			calls = append(calls, c.queue(add("a")))
		}
		c.release()
		c.wantSuccess(calls...)
		c.wantRequests("get put get put")
		if first := len(tokens(calls[0].object)); first != 256 {
			t.Errorf("the first batch had %d callers", first)
		}
	})
}

func TestALateArrivalIsNotJudgedOnAnEarlierRead(t *testing.T) {
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		answered := make(chan struct{})
		c.reads.next = []hook{func(_ context.Context, serve func() error) error {
			defer func() { <-answered }()
			return serve()
		}}
		early := []*pending{c.queue(returning(nil)), c.queue(returning(nil))}
		c.release()
		c.rival()
		late := c.queue(func(d *appsv1.Deployment) error {
			d.Spec.Template.Spec.Hostname = "" // a no-op on what the batch read
			return nil
		})
		close(answered)
		c.wantSuccess(append(early, late)...)
		c.wantStored("")
	})
}

func TestWhatIsNotMerged(t *testing.T) {
	options := func(o metav1.UpdateOptions) []kretry.CallOption {
		return []kretry.CallOption{kretry.WithUpdateOptions(o)}
	}
	bound := func(edit func(*kretry.Binding[*appsv1.Deployment])) func(*fixture) method {
		return func(f *fixture) method {
			b := kretry.Binding[*appsv1.Deployment]{Kind: "apps/v1.Deployment", Namespace: namespace, Client: f, Get: f.Get, Update: f.Update}
			edit(&b)
			return func(ctx context.Context, mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) (*appsv1.Deployment, error) {
				return b.UpdateWithRetry(ctx, name, mutate, opts...)
			}
		}
	}
	same := bound(func(*kretry.Binding[*appsv1.Deployment]) {})
	plain := func(f *fixture) method { return f.updateMethod }
	for title, tc := range map[string]struct {
		call   func(*fixture) method
		opts   []kretry.CallOption
		queues bool
	}{
		"the control, which is merged": {call: same, queues: true},
		"another client":               {call: bound(func(b *kretry.Binding[*appsv1.Deployment]) { b.Client = new(int) })},
		"no client":                    {call: bound(func(b *kretry.Binding[*appsv1.Deployment]) { b.Client = nil })},
		"an incomparable client":       {call: bound(func(b *kretry.Binding[*appsv1.Deployment]) { b.Client = struct{ f func() }{} })},
		"another namespace":            {call: bound(func(b *kretry.Binding[*appsv1.Deployment]) { b.Namespace = "other" })},
		"another kind":                 {call: bound(func(b *kretry.Binding[*appsv1.Deployment]) { b.Kind = "other/v1.Deployment" })},
		"another name": {call: func(f *fixture) method {
			return func(ctx context.Context, mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) (*appsv1.Deployment, error) {
				return kretry.CreateOrUpdate(ctx, f, "other", mutate, opts...)
			}
		}},
		"another endpoint": {call: func(f *fixture) method {
			return func(ctx context.Context, mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) (*appsv1.Deployment, error) {
				return kretry.UpdateStatus(ctx, f, name, mutate, opts...)
			}
		}},
		"another field manager": {call: plain, opts: options(metav1.UpdateOptions{FieldManager: "other"})},
		"another validation":    {call: plain, opts: options(metav1.UpdateOptions{FieldValidation: "Strict"})},
		"a dry run":             {call: plain, opts: options(metav1.UpdateOptions{DryRun: []string{"All"}})},
		"a patch":               {call: plain, opts: []kretry.CallOption{kretry.WithPatch()}},
		"a generation":          {call: plain, opts: []kretry.CallOption{kretry.WithGeneration(1)}},
		"no Coalescer":          {call: plain, opts: []kretry.CallOption{kretry.WithCoalescer(nil)}},
	} {
		t.Run(title, func(t *testing.T) {
			withQueue(t, func(t *testing.T, c *queuedCalls) {
				p := c.queueCall(c.ctx, tc.call(c.fixture), returning(nil), tc.opts...)
				if p.ended() == tc.queues {
					t.Errorf("ended = %v while the turn was held", p.ended())
				}
				c.release()
				c.wantSuccess(p)
			})
		})
	}
}

func TestACreateIsNotMerged(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		c.delete()
		updater := c.queue(add("u"))
		var creators []*pending
		for _, token := range strings.Fields("a b c") {
			creators = append(creators, c.queueCall(c.ctx, c.createOrUpdateMethod, add(token)))
		}
		c.release()
		c.wantSuccess(creators...)
		c.want(kretry.ReasonGone, updater)
		if c.wantStoredInAnyOrder("abc"); c.count("create") != 1 {
			t.Errorf("requests %v", c.requests)
		}
		if !creators[0].report.Created || creators[1].report.Created || tokens(creators[0].object) != "a" {
			t.Errorf("reports %+v and %+v", creators[0].report, creators[1].report)
		}
	})
}

func TestATerminatingObjectIsNotMerged(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		finalizers := func(list ...string) func(*appsv1.Deployment) error {
			return func(d *appsv1.Deployment) error { d.Finalizers = list; return nil }
		}
		_, err := kretry.Update(t.Context(), c.direct, name, finalizers("example.com/f"))
		c.must(err)
		c.delete()
		releases, tooLate := c.queue(finalizers()), c.queue(add("a"))
		c.release()
		c.wantSuccess(releases)
		c.want(kretry.ReasonGone, tooLate)
	})
}

func TestInABatchFromGivesOnlyItsUID(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		replaced := c.live()
		c.recreate()
		stale := c.live()
		c.rival()
		a, other := c.queue(add("a"), kretry.From(stale)), c.queue(add("c"))
		b := c.queue(func(d *appsv1.Deployment) error {
			if d.UID != replaced.UID {
				t.Error("mutate saw the new object")
			}
			return add("b")(d)
		}, kretry.From(replaced))
		c.release()
		c.wantSuccess(a, other)
		c.want(kretry.ReasonReplaced, b)
		c.wantRequests("get put get")
		c.wantStored("rac")
	})
}

func TestAChangeThatMayBeDroppedIsNotBuiltOn(t *testing.T) {
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		phantom := c.queue(func(d *appsv1.Deployment) error { d.Status.Replicas = 1; return nil })
		reader := c.queue(func(d *appsv1.Deployment) error { return add(strings.Repeat("!", int(d.Status.Replicas)) + "b")(d) })
		c.release()
		c.want(kretry.ReasonPartialWrite, phantom)
		c.wantSuccess(reader)
		c.wantStored("b")
	})
}

func TestSharedRequestsCarryTheFirstCallersValues(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		c.writes.always = func(ctx context.Context, serve func() error) error {
			if _, bounded := ctx.Deadline(); bounded || ctx.Value(traceKey{}) != "first" {
				t.Errorf("the write has the value %v, and deadline = %v", ctx.Value(traceKey{}), bounded)
			}
			return serve()
		}
		ctx, cancel := context.WithTimeout(context.WithValue(c.ctx, traceKey{}, "first"), time.Minute)
		defer cancel()
		a, b := c.queueCall(ctx, c.updateMethod, add("a")), c.queue(add("b"))
		c.release()
		synctest.Wait()
		c.wantSuccess(a, b)
		c.wantRequests("get put")
	})
}

func TestASecretsStringDataIsNotBuiltOn(t *testing.T) {
	withQueue(t, func(t *testing.T, c *queuedCalls) {
		gate, stored := make(chan struct{}), map[string]string{}
		secrets := kretry.Binding[*corev1.Secret]{
			Client: c,
			Get: func(context.Context, string, metav1.GetOptions) (*corev1.Secret, error) {
				<-gate
				return &corev1.Secret{}, nil
			},
			Update: func(_ context.Context, s *corev1.Secret, _ metav1.UpdateOptions) (*corev1.Secret, error) {
				maps.Copy(stored, s.StringData)
				return &corev1.Secret{}, nil
			},
		}
		for _, key := range strings.Fields("a b c") {
			go func() {
				_, err := secrets.UpdateWithRetry(c.ctx, name, func(s *corev1.Secret) error {
					s.StringData = map[string]string{key: "value"}
					return nil
				})
				c.must(err)
			}()
		}
		synctest.Wait()
		close(gate)
		if c.release(); len(stored) != 3 {
			t.Errorf("stored %v", stored)
		}
	})
}

func TestALaterCallersChangeIsCheckedLikeTheFirst(t *testing.T) {
	for reason, mutate := range map[kretry.Reason]func(*appsv1.Deployment) error{
		kretry.ReasonPartialWrite:    ready(1),
		kretry.ReasonIdentityChanged: func(d *appsv1.Deployment) error { d.Name = "other"; return nil },
	} {
		withQueue(t, func(_ *testing.T, c *queuedCalls) {
			first, later := c.queue(add("a")), c.queue(mutate)
			c.release()
			c.wantSuccess(first)
			c.want(reason, later)
		})
	}
}
