package kretry_test

import (
	"context"
	"encoding/json"
	"maps"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	quantity "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/retry-gen/retry-gen/kretry"
)

// volume has a correct, up-to-date DeepCopy.
type volume struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              struct {
		Size   quantity.Quantity `json:"size"`
		Claims map[string]string `json:"claims,omitempty"`
	} `json:"spec"`
}

func (v *volume) DeepCopyObject() runtime.Object {
	c := *v
	v.DeepCopyInto(&c.ObjectMeta)
	c.Spec.Size, c.Spec.Claims = v.Spec.Size.DeepCopy(), maps.Clone(v.Spec.Claims)
	return &c
}

func volumes(stored string) kretry.Binding[*volume] {
	return kretry.Binding[*volume]{
		Client: new(int),
		Get: func(context.Context, string, metav1.GetOptions) (v *volume, err error) {
			if stored == "" {
				return nil, apierrors.NewNotFound(resource, name)
			}
			return v, json.Unmarshal([]byte(stored), &v)
		},
		Create: func(_ context.Context, v *volume, _ metav1.CreateOptions) (*volume, error) { return v, nil },
		Update: func(_ context.Context, v *volume, _ metav1.UpdateOptions) (*volume, error) { return v, nil },
	}
}

func TestAnEmptyMapReachesMutate(t *testing.T) {
	for _, size := range []string{"1Gi", "1.5Gi"} { // the second has an unexported pointer
		t.Run("stored "+size, func(t *testing.T) {
			b := volumes(`{"metadata":{"name":"web","uid":"u","resourceVersion":"1"},"spec":{"size":"` + size + `","claims":{}}}`)
			if _, err := b.UpdateWithRetry(t.Context(), name, func(v *volume) error { v.Spec.Claims["a"] = "b"; return nil }); err != nil {
				t.Error(err)
			}
		})
		t.Run("template "+size, func(t *testing.T) {
			desired := &volume{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}}
			desired.Spec.Size = quantity.MustParse(size)
			if _, err := volumes("").CreateOrUpdateWithRetry(t.Context(), name, func(v *volume) error { v.Labels["a"] = "b"; return nil }, kretry.CreateFrom(desired)); err != nil {
				t.Error(err)
			}
		})
	}
}
