package kretry_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/kretrytest"
)

// exampleCluster holds the ConfigMap "settings".
func exampleCluster() (corev1client.ConfigMapInterface, *kretrytest.Server) {
	clientset := fake.NewClientset(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "settings"},
		Data:       map[string]string{"mode": "slow"},
	})
	return clientset.CoreV1().ConfigMaps("default"), kretrytest.Enforce(clientset)
}

func goFast(c *corev1.ConfigMap) error {
	c.Data["mode"] = "fast"
	return nil
}

func ExampleUpdate() {
	configMaps, server := exampleCluster()
	kretrytest.RivalWrite(server, func(c *corev1.ConfigMap) { c.Data["owner"] = "rival" })

	stored, err := kretry.Update(context.Background(), configMaps, "settings", func(c *corev1.ConfigMap) error {
		c.Data["mode"] = "fast"
		return nil
	})
	fmt.Println(stored.Data, err)
	// Output: map[mode:fast owner:rival] <nil>
}

func ExampleCreateOrUpdate() {
	configMaps, _ := exampleCluster()
	for range 2 {
		var report kretry.Report
		_, err := kretry.CreateOrUpdate(context.Background(), configMaps, "limits", func(c *corev1.ConfigMap) error {
			c.Data = map[string]string{"max": "10"}
			return nil
		}, kretry.Idempotent(), kretry.WithReport(&report))
		fmt.Println(report.Created, report.Changed(), err)
	}
	// Output:
	// true true <nil>
	// false false <nil>
}

func ExampleSave() {
	ctx := context.Background()
	configMaps, server := exampleCluster()
	before, _ := configMaps.Get(ctx, "settings", metav1.GetOptions{}) // or from a lister

	// A rival's label is merged with the edit.
	kretrytest.RivalWrite(server, func(c *corev1.ConfigMap) { c.Labels = map[string]string{"team": "blue"} })
	edited := before.DeepCopy()
	edited.Data["mode"] = "fast"
	stored, err := kretry.Save(ctx, configMaps, before, edited)
	fmt.Println(stored.Data, stored.Labels, err)

	// An edit that has not seen the new mode does not replace it.
	edited.Data["mode"] = "off"
	_, err = kretry.Save(ctx, configMaps, before, edited)
	fmt.Println(kretry.ReasonFor(err))
	// Output:
	// map[mode:fast] map[team:blue] <nil>
	// conflict
}

func ExampleDelete() {
	ctx := context.Background()
	configMaps, server := exampleCluster()
	isSlow := func(c *corev1.ConfigMap) error {
		if c.Data["mode"] != "slow" {
			return kretry.ErrSkip
		}
		return nil
	}

	// The mode changes between the check and the delete, so the object stays.
	kretrytest.RivalWrite(server, func(c *corev1.ConfigMap) { c.Data["mode"] = "fast" })
	fmt.Println(kretry.Delete(ctx, configMaps, "settings", isSlow))
	fmt.Println(kretry.Delete(ctx, configMaps, "settings", nil))
	// Output:
	// false <nil>
	// true <nil>
}

func ExampleFrom() {
	ctx := context.Background()
	configMaps, _ := exampleCluster()
	cached, _ := configMaps.Get(ctx, "settings", metav1.GetOptions{}) // or from a lister

	stored, err := kretry.Update(ctx, configMaps, cached.Name, goFast, kretry.From(cached))
	fmt.Println(cached.Data, stored.Data, err)
	// Output: map[mode:slow] map[mode:fast] <nil>
}

func ExampleIdempotent() {
	configMaps, server := exampleCluster()
	kretrytest.LoseReply[*corev1.ConfigMap](server)
	_, err := kretry.Update(context.Background(), configMaps, "settings", goFast)
	fmt.Println(errors.Is(err, kretry.ErrOutcomeUnknown))

	configMaps, server = exampleCluster()
	kretrytest.LoseReply[*corev1.ConfigMap](server)
	_, err = kretry.Update(context.Background(), configMaps, "settings", goFast, kretry.Idempotent())
	fmt.Println(err)
	// Output:
	// true
	// <nil>
}

func ExampleIsGone() {
	configMaps, _ := exampleCluster()
	_, err := kretry.Update(context.Background(), configMaps, "deleted", goFast)
	fmt.Println(kretry.IsGone(err))
	fmt.Println(err)
	// Output:
	// true
	// update core/v1.ConfigMap "default/deleted": configmaps "deleted" not found
}

func ExampleNoWait() {
	configMaps, server := exampleCluster()
	kretrytest.Conflicts[*corev1.ConfigMap](server, 1)
	ctx := kretry.NewContext(context.Background(),
		kretry.NoWait(),
		kretry.WithBackOff(func() backoff.BackOff { return backoff.NewConstantBackOff(time.Second) }),
	)

	_, err := kretry.Update(ctx, configMaps, "settings", goFast)
	if delay, ok := kretry.RetryAfter(err); ok {
		fmt.Println(kretry.ReasonFor(err), "- requeue after", delay)
	}
	// Output: conflict - requeue after 1s
}

func ExampleCoalescer() {
	configMaps, _ := exampleCluster()
	ctx := kretry.NewContext(context.Background(), kretry.WithCoalescer(kretry.NewCoalescer()))

	var workers sync.WaitGroup
	for i := range 100 {
		workers.Go(func() {
			if _, err := kretry.Update(ctx, configMaps, "settings", func(c *corev1.ConfigMap) error {
				c.Data[fmt.Sprint("worker-", i)] = "done"
				return nil
			}); err != nil {
				fmt.Println(err)
			}
		})
	}
	workers.Wait()

	stored, _ := configMaps.Get(ctx, "settings", metav1.GetOptions{})
	fmt.Println(len(stored.Data), "keys")
	// Output: 101 keys
}

func ExampleWrapTransport() {
	config := &rest.Config{} // from a kubeconfig, or rest.InClusterConfig
	config.Wrap(kretry.WrapTransport)
}
