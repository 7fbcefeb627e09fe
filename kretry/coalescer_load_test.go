package kretry_test

import (
	"context"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/retry-gen/retry-gen/kretry"
)

func withCoalescer(t *testing.T, test func(t *testing.T, f *fixture, coalesce kretry.Option)) {
	t.Helper()
	withFixture(t, func(t *testing.T, f *fixture) {
		f.withLatency()
		test(t, f, kretry.WithCoalescer(kretry.NewCoalescer()))
	})
}

func TestOneSlowMutateDoesNotBreakUpTheBatches(t *testing.T) {
	withCoalescer(t, func(_ *testing.T, f *fixture, coalesce kretry.Option) {
		const writers, updates = 32, 20
		f.withRateLimit()
		f.together(writers+1, func(i int) (d *appsv1.Deployment, err error) {
			if i == writers {
				time.Sleep(time.Second)
				return f.update(slowly(2*time.Second, add("a")), coalesce)
			}
			for n := 0; n < updates && err == nil; n++ {
				d, err = f.update(add("a"), coalesce)
			}
			return d, err
		})
		f.wantStored(strings.Repeat("a", writers*updates+1))
		f.wantRequestsAtMost(2 * (updates + 6))
	})
}

func TestAQueueThatIsSlowButMovingIsNotStuck(t *testing.T) {
	withCoalescer(t, func(_ *testing.T, f *fixture, coalesce kretry.Option) {
		f.together(64, func(int) (*appsv1.Deployment, error) {
			return f.update(slowly(200*time.Millisecond, add("a")), coalesce)
		})
		f.wantStored(strings.Repeat("a", 64))
		f.wantRequestsAtMost(2 * (1 + 13)) // a lone call, then five in each second
	})
}

func TestManyObjectsShareTheRateLimit(t *testing.T) {
	withCoalescer(t, func(t *testing.T, f *fixture, coalesce kretry.Option) {
		const objects = 60
		for i := range objects {
			_, err := f.direct.Create(t.Context(), &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(i)}}, metav1.CreateOptions{})
			f.must(err)
		}
		f.withRateLimit()
		f.together(10*objects, func(i int) (*appsv1.Deployment, error) {
			return kretry.Update(t.Context(), f, strconv.Itoa(i%objects), add("a"), coalesce)
		})
		f.wantRequestsAtMost(5 * objects) // a lone call and a batch take four
	})
}

func TestOneCallersChangeDoesNotFailTheOthers(t *testing.T) {
	tooLarge := &apierrors.StatusError{ErrStatus: metav1.Status{Code: 500, Message: "etcdserver: request is too large"}}
	for answer, reason := range map[error]kretry.Reason{tooLarge: kretry.ReasonRejected, errConflict: kretry.ReasonConflict, errFromWebhook: kretry.ReasonRejected} {
		withQueue(t, func(_ *testing.T, c *queuedCalls) {
			c.refuse(answer)
			bad := c.queue(add("!"), kretry.NoWait())
			var others []*pending
			for range 15 {
				others = append(others, c.queue(add("a"), kretry.NoWait()))
			}
			c.release()
			c.want(reason, bad)
			c.wantSuccess(others...)
			c.wantStored(strings.Repeat("a", 15))
		})
	}
}

func TestASharedRequestThatNeverReturnsIsNoSuccess(t *testing.T) {
	exit := func(context.Context, func() error) error {
		runtime.Goexit() // as t.Fatal in a reactor does
		return nil
	}
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		c.writes.always = exit
		a, b := c.queue(add("a")), c.queue(add("b"))
		c.release()
		c.want(kretry.ReasonOutcomeUnknown, a, b)
	})
	withQueue(t, func(_ *testing.T, c *queuedCalls) {
		c.reads.next = []hook{exit}
		reader, next := c.queue(add("a")), c.queue(add("b"))
		c.release()
		c.wantSuccess(next)
		if c.wantStored("b"); !reader.ended() || reader.object != nil {
			t.Error("the read should have ended its own caller's goroutine")
		}
	})
}

func TestCallsWhoseKnownUIDsDifferAreNotMerged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, contexts := newClusters(t, 4)
		var options [][]kretry.CallOption
		coalesce := kretry.WithCoalescer(kretry.NewCoalescer())
		for _, cluster := range *all {
			options = append(options, []kretry.CallOption{coalesce, kretry.From(cluster.live())})
		}
		(*all)[0].together(3*4, func(i int) (*appsv1.Deployment, error) {
			return kretry.Update(contexts[i%4], all, name, add(strconv.Itoa(i%4)), options[i%4]...)
		})
		for i, cluster := range *all {
			cluster.wantStored(strings.Repeat(strconv.Itoa(i), 3))
		}
	})
}

func TestBatchesAndPlainCallsShareOneQueue(t *testing.T) {
	withCoalescer(t, func(t *testing.T, f *fixture, coalesce kretry.Option) {
		f.together(32, func(i int) (*appsv1.Deployment, error) {
			if i%2 == 0 {
				return f.update(add("a"))
			}
			return f.update(add("a"), coalesce)
		})
		if f.wantStored(strings.Repeat("a", 32)); f.count("put") > 16+16/2 {
			t.Errorf("%d writes for 16 plain calls and 16 that can share", f.count("put"))
		}
	})
}
