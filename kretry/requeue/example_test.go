package requeue_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"

	"github.com/retry-gen/retry-gen/kretry/requeue"
)

// A worker of a client-go queue. The object meets a conflict and two failures.
func Example() {
	pacer, err := requeue.New[string](
		requeue.WithQuietConflicts(1, time.Minute, time.Millisecond),
		requeue.WithInterval(5*time.Millisecond, time.Minute))
	if err != nil {
		log.Fatal(err)
	}
	queue := workqueue.NewTypedDelayingQueue[string]()
	queue.Add("shop/web")

	failures := []error{
		apierrors.NewConflict(schema.GroupResource{Resource: "widgets"}, "web", errors.New("modified")),
		errors.New("the cloud is down"),
		errors.New("the cloud is still down"),
	}
	reconcile := func(context.Context, string) (err error) {
		if len(failures) == 0 {
			queue.ShutDown()
			return nil
		}
		err, failures = failures[0], failures[1:]
		return err
	}

	for {
		key, shutDown := queue.Get()
		if shutDown {
			return
		}
		after, err := pacer.Do(context.Background(), key, reconcile)
		fmt.Println(after, err)
		if after > 0 {
			queue.AddAfter(key, after)
		}
		queue.Done(key)
	}
	// Output:
	// 1ms <nil>
	// 5ms the cloud is down
	// 10ms the cloud is still down
	// 0s <nil>
}

// An outside API allows one call an hour.
func ExampleWithBucket() {
	pacer, err := requeue.New[string](requeue.WithBucket(rate.NewLimiter(rate.Every(time.Hour), 1)))
	if err != nil {
		log.Fatal(err)
	}
	for _, key := range []string{"a", "b", "c"} {
		after, _ := pacer.Do(context.Background(), key, func(_ context.Context, key string) error {
			fmt.Println(key, "runs")
			return nil
		})
		if after > 0 {
			fmt.Println(key, "comes back in", after.Round(time.Hour))
		}
	}
	// Output:
	// a runs
	// b comes back in 1h0m0s
	// c comes back in 2h0m0s
}
