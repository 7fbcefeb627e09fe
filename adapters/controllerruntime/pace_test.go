package controllerruntime_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	"github.com/retry-gen/retry-gen/kretry/requeue"
)

type ending struct {
	result reconcile.Result
	err    error
}

// A bareManager has what controller.New asks of a manager. NewUnmanaged would
// need none, but its signature differs between the versions that are tested.
type bareManager struct{ manager.Manager }

func (bareManager) GetLogger() logr.Logger                  { return logr.Discard() }
func (bareManager) GetControllerOptions() config.Controller { return config.Controller{} }
func (bareManager) Add(manager.Runnable) error              { return nil }

// runController gives a real controller an event at each of the times, and ends
// its reconciles as told, then with success. It returns when they ran.
func runController(t *testing.T, opts []requeue.Option, events []time.Duration, endings []ending) (ran []time.Duration, errorsLogged int64) {
	pacer, err := requeue.New[reconcile.Request](opts...)
	must(t, err)
	began, runs := time.Now(), make(chan time.Duration, 100)
	paced, limiter := ctrlretry.Pace(reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
		runs <- time.Since(began)
		var next ending
		if len(endings) > 0 {
			next, endings = endings[0], endings[1:]
		}
		return next.result, next.err
	}), pacer)

	var logged atomic.Int64
	// Below verbosity 0, only errors are logged.
	logger := funcr.New(func(string, string) { logged.Add(1) }, funcr.Options{Verbosity: -1})
	c, err := controller.New("test", bareManager{}, controller.Options{
		Reconciler: paced, RateLimiter: limiter, SkipNameValidation: ptr.To(true),
		LogConstructor: func(*reconcile.Request) logr.Logger { return logger },
	})
	must(t, err)
	must(t, c.Watch(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		for _, at := range events {
			time.AfterFunc(at, func() { queue.Add(reconcile.Request{NamespacedName: web}) })
		}
		return nil
	})))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	must(t, c.Start(ctx))
	time.Sleep(time.Second) // Older workqueues notice the shutdown only at their next tick.
	for len(runs) > 0 {
		ran = append(ran, <-runs)
	}
	return ran, logged.Load()
}

func TestPaceInAController(t *testing.T) {
	const s, ms = time.Second, time.Millisecond
	type times = []time.Duration
	conflict := ending{err: apierrors.NewConflict(appsv1.Resource("deployments"), "web", errors.New("modified"))}
	broken := ending{err: errors.New("broken")}
	again := ending{result: reconcile.Result{Requeue: true}} //nolint:staticcheck // Reconcilers still return it.
	holdOff := []requeue.Option{requeue.WithHoldOff()}
	for name, tc := range map[string]struct {
		opts       []requeue.Option
		events     times
		endings    []ending
		want       times
		wantErrors int64
	}{
		"slow start":                         {nil, times{0}, []ending{broken, broken, broken}, times{0, s, 3 * s, 7 * s}, 3},
		"the second conflict is reported":    {nil, times{0}, []ending{conflict, conflict}, times{0, s, 2 * s}, 1},
		"a quiet conflict keeps the backoff": {nil, times{0}, []ending{broken, conflict, broken}, times{0, s, 2 * s, 4 * s}, 2},
		"the server's delay":                 {nil, times{0}, []ending{{err: apierrors.NewTooManyRequests("busy", 30)}}, times{0, 30 * s}, 1},
		"a success keeps its result":         {nil, times{0}, []ending{{result: reconcile.Result{RequeueAfter: 42 * s}}}, times{0, 42 * s}, 0},
		"Requeue does not spin":              {nil, times{0}, []ending{again, again}, times{0, 5 * ms, 15 * ms}, 0},
		"an early event is put off":          {holdOff, times{0, 300 * ms}, []ending{broken, broken}, times{0, s, 3 * s}, 2},
		"a terminal conflict":                {holdOff, times{0, 300 * ms}, []ending{{err: reconcile.TerminalError(conflict.err)}}, times{0, 300 * ms}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ran, errorsLogged := runController(t, tc.opts, tc.events, tc.endings)
				if !slices.Equal(ran, tc.want) || errorsLogged != tc.wantErrors {
					t.Errorf("ran at %v with %d errors, want %v with %d", ran, errorsLogged, tc.want, tc.wantErrors)
				}
			})
		})
	}
}

func TestPaceRefusesNil(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("Pace accepted nil")
		}
	}()
	ctrlretry.Pace[reconcile.Request](nil, nil)
}
