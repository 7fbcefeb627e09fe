package bench_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsv1client "k8s.io/client-go/kubernetes/typed/apps/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

// A kind makes objects that hold a counter, and reads it.
type kind interface {
	create(p *process, name string)
	count(p *process, name string) int
	// methods returns RetryOnConflict and kretry.Update, which increment it.
	methods() (peer, ours method)
}

type kindOf[T kretry.Object] struct {
	client    func(*process) kretry.CreateUpdater[T]
	newObject func() T
	counter   func(T) (int, error)
	increment func(T) error
}

func (k kindOf[T]) create(p *process, name string) {
	obj := k.newObject()
	obj.SetName(name)
	_, err := k.client(p).Create(p.b.Context(), obj, metav1.CreateOptions{})
	must(p.b, err)
}

func (k kindOf[T]) count(p *process, name string) int {
	obj, err := k.client(p).Get(p.b.Context(), name, metav1.GetOptions{})
	must(p.b, err)
	n, err := k.counter(obj)
	must(p.b, err)
	return n
}

func (k kindOf[T]) methods() (peer, ours method) {
	peer = method{title: "RetryOnConflict", newWriter: func(p *process, name string) func(context.Context) error {
		client := k.client(p)
		return func(ctx context.Context) error {
			return retry.RetryOnConflict(retry.DefaultRetry, func() error {
				obj, err := client.Get(ctx, name, metav1.GetOptions{})
				if err == nil {
					err = k.increment(obj)
				}
				if err == nil {
					_, err = client.Update(ctx, obj, metav1.UpdateOptions{})
				}
				return err
			})
		}
	}}
	return peer, method{title: "Update", newWriter: func(p *process, name string) func(context.Context) error {
		client := k.client(p)
		return func(ctx context.Context) error {
			_, err := kretry.Update(ctx, client, name, k.increment)
			return err
		}
	}}
}

// widget has 2 KiB of data.
var widget = kindOf[*examplev1.Widget]{
	client: func(p *process) kretry.CreateUpdater[*examplev1.Widget] { return p.widgets },
	newObject: func() *examplev1.Widget {
		return &examplev1.Widget{Spec: examplev1.WidgetSpec{Config: map[string]string{"file": strings.Repeat("x", 2<<10)}}}
	},
	counter:   func(w *examplev1.Widget) (int, error) { return int(w.Spec.Replicas + w.Status.Replicas), nil },
	increment: increment,
}

// deployment counts in the tag of an image, so the edit is inside a list.
var deployment = kindOf[*appsv1.Deployment]{
	client: func(p *process) kretry.CreateUpdater[*appsv1.Deployment] {
		client, err := appsv1client.NewForConfigAndClient(p.config, p.connection)
		must(p.b, err)
		return client.Deployments(p.namespace)
	},
	newObject: newDeployment,
	counter:   imageTag,
	increment: func(d *appsv1.Deployment) error {
		tag, err := imageTag(d)
		d.Spec.Template.Spec.Containers[0].Image = fmt.Sprint("app:", tag+1)
		return err
	},
}

func imageTag(d *appsv1.Deployment) (int, error) {
	return strconv.Atoi(strings.TrimPrefix(d.Spec.Template.Spec.Containers[0].Image, "app:"))
}

// newDeployment has two containers, each with a port, limits and ten variables.
func newDeployment() *appsv1.Deployment {
	labels := map[string]string{"app.kubernetes.io/name": "bench"}
	d := &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}}}
	d.Spec.Template.Labels = labels
	for i, name := range []string{"app", "sidecar"} {
		container := corev1.Container{Name: name, Image: name + ":0", Ports: []corev1.ContainerPort{{ContainerPort: int32(8080 + i)}}}
		container.Resources.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("128Mi")}
		for n := range 10 {
			container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", n), Value: "value"})
		}
		d.Spec.Template.Spec.Containers = append(d.Spec.Template.Spec.Containers, container)
	}
	return d
}

// largeConfigMap counts beside a file of 256 KiB.
var largeConfigMap = kindOf[*corev1.ConfigMap]{
	client: func(p *process) kretry.CreateUpdater[*corev1.ConfigMap] {
		client, err := corev1client.NewForConfigAndClient(p.config, p.connection)
		must(p.b, err)
		return client.ConfigMaps(p.namespace)
	},
	newObject: func() *corev1.ConfigMap {
		return &corev1.ConfigMap{Data: map[string]string{"count": "0", "file": strings.Repeat("x", 256<<10)}}
	},
	counter: func(c *corev1.ConfigMap) (int, error) { return strconv.Atoi(c.Data["count"]) },
	increment: func(c *corev1.ConfigMap) error {
		n, err := strconv.Atoi(c.Data["count"])
		c.Data["count"] = strconv.Itoa(n + 1)
		return err
	},
}
