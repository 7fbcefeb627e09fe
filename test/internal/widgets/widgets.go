// Package widgets has what the tests and benchmarks do to the example's Widgets.
package widgets

import (
	"context"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
)

// Mutate edits a Widget.
type Mutate = func(*examplev1.Widget) error

// Clientset returns a clientset for config.
func Clientset(t testing.TB, config *rest.Config) *versioned.Clientset {
	t.Helper()
	clientset, err := versioned.NewForConfig(config)
	if err != nil {
		t.Fatal(err)
	}
	return clientset
}

// Create creates a Widget with an empty spec.
func Create(t testing.TB, client exampleclient.WidgetInterface, name string) *examplev1.Widget {
	t.Helper()
	w, err := client.Create(t.Context(), &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if err != nil {
		t.Error(err)
	}
	return w
}

// Add appends a token to spec.args, which shows how often a change was stored
// and in what order.
func Add(token string) Mutate {
	return func(w *examplev1.Widget) error {
		w.Spec.Args = append(w.Spec.Args, token)
		return nil
	}
}

// TooLarge has a size for each of the ways in which the server refuses a large
// object: etcd's limit, that of etcd's client, and its own.
var TooLarge = []int{1_700_000, 2_400_000, 3_500_000}

// Grow puts a file of this many bytes into spec.config.
func Grow(size int) Mutate {
	return func(w *examplev1.Widget) error {
		w.Spec.Config = map[string]string{"large": strings.Repeat("x", size)}
		return nil
	}
}

// ByHand is the loop that retry-gen replaces.
func ByHand(ctx context.Context, client exampleclient.WidgetInterface, backoff wait.Backoff, name string, mutate Mutate) error {
	return retry.RetryOnConflict(backoff, func() error {
		w, err := client.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if err := mutate(w); err != nil {
			return err
		}
		_, err = client.Update(ctx, w, metav1.UpdateOptions{})
		return err
	})
}
