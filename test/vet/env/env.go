// Package env is what the loops in this directory work on, before and after
// they are rewritten.
package env

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned"
)

// A Loop updates the Widget that e names.
type Loop = func(ctx context.Context, e *Env) error

// Env names a Widget and holds clients that reach it.
type Env struct {
	client.Client
	Clientset versioned.Interface
	Key       client.ObjectKey
	// Held is the Widget as it was read some time ago.
	Held *examplev1.Widget
	// Seen is what a loop's caller learned after it succeeded.
	Seen []string
}

// Plain is a typed client with no generated methods.
type Plain interface {
	Get(context.Context, string, metav1.GetOptions) (*examplev1.Widget, error)
	Update(context.Context, *examplev1.Widget, metav1.UpdateOptions) (*examplev1.Widget, error)
	UpdateStatus(context.Context, *examplev1.Widget, metav1.UpdateOptions) (*examplev1.Widget, error)
}

// Plain returns such a client.
func (e *Env) Plain() Plain { return e.Clientset.ExampleV1().Widgets(e.Key.Namespace) }

// The class names at which loops return early, with nil and with [ErrBroken].
const (
	Frozen = "frozen"
	Broken = "broken"
)

// ErrBroken is a loop's own error.
var ErrBroken = errors.New("the widget is broken")

// Next returns the argument to add to w.
func Next(w *examplev1.Widget) (string, error) {
	if w.Spec.ClassName == Broken {
		return "", ErrBroken
	}
	return string(rune('a' + len(w.Spec.Args))), nil
}
