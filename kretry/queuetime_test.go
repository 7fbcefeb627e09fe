package kretry_test

import (
	"context"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/retry-gen/retry-gen/kretry"
)

func TestCallsThatAreTooSlowForABatchAllGetTheirTurn(t *testing.T) {
	storeAtOnce(t, 100, 1100*time.Millisecond, 250*time.Second, coalescing()...)
}

func TestACallCanStillRetryAfterALongWaitInAMovingQueue(t *testing.T) {
	for _, opt := range []kretry.Option{kretry.WithCoalescer(nil), kretry.WithCoalescer(kretry.NewCoalescer())} {
		withFixture(t, func(_ *testing.T, f *fixture) {
			f.withRequestsOf(latency)
			usual, failed := f.writes.always, false
			f.writes.always = func(ctx context.Context, serve func() error) error {
				if len(tokens(f.live())) >= 15 && !failed {
					failed = true
					return errNotSent
				}
				return usual(ctx, serve)
			}
			f.together(20, func(int) (*appsv1.Deployment, error) {
				return f.update(slowly(400*time.Millisecond, add("a")), opt, every(time.Millisecond), kretry.WithMaxElapsed(3*time.Second))
			})
			f.wantStored(strings.Repeat("a", 20))
		})
	}
}
