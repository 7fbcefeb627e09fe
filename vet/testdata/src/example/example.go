// Package example has a custom kind, and values for the test cases to use.
package example

import (
	"context"
	"time"

	"github.com/retry-gen/retry-gen/kretry"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type Widget struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	Spec   WidgetSpec
	Status WidgetStatus
}

type WidgetSpec struct {
	Size     int
	Template struct{ metav1.ObjectMeta }
	Start    time.Time
	Args     []string
}

type WidgetStatus struct {
	Ready      bool
	Conditions []string
}

func (*Widget) DeepCopy() *Widget    { return nil }
func (*Widget) DeepCopyInto(*Widget) {}

type WidgetInterface interface {
	Get(context.Context, string, metav1.GetOptions) (*Widget, error)
	Update(context.Context, *Widget, metav1.UpdateOptions) (*Widget, error)
	UpdateStatus(context.Context, *Widget, metav1.UpdateOptions) (*Widget, error)
	UpdateWithRetry(context.Context, string, func(*Widget) error, ...kretry.CallOption) (*Widget, error)
	UpdateStatusWithRetry(context.Context, string, func(*Widget) error, ...kretry.CallOption) (*Widget, error)
	CreateOrUpdateWithRetry(context.Context, string, func(*Widget) error, ...kretry.CallOption) (*Widget, error)
}

type WidgetWriter interface {
	UpdateStatus(context.Context, *Widget, func(*WidgetStatus) error, ...kretry.CallOption) (*Widget, error)
	SetStatus(context.Context, *Widget, *WidgetStatus, ...kretry.CallOption) (*Widget, error)
}

var (
	Ctx     context.Context
	Key     client.ObjectKey
	C       client.Client
	Kube    kubernetes.Interface
	Pods    kubernetes.PodInterface
	Widgets WidgetInterface
	Writer  WidgetWriter
	Get     metav1.GetOptions
	Put     metav1.UpdateOptions
)

func SetCondition(*[]string, string) {}
func Log(...any)                     {}
func Check(*Widget) error            { return nil }
