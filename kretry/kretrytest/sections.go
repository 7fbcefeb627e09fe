package kretrytest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/internal/change"
)

// Objects are taken apart as JSON, which needs no knowledge of their types,
// copies no lock, and drops what a server would, such as a time's nanoseconds.

const scaleSubresource = "scale"

// decodeAs decodes data into a new object of obj's type.
func decodeAs(obj kretry.Object, data []byte) (kretry.Object, error) {
	result := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(kretry.Object)
	return result, utiljson.Unmarshal(data, result)
}

// withSectionsOf returns a copy of obj with the named top-level fields of source, or
// without them if source is nil.
func withSectionsOf(obj, source kretry.Object, names ...string) (kretry.Object, error) {
	data, err := jsonWithSectionsOf(obj, source, names...)
	if err != nil {
		return nil, err
	}
	return decodeAs(obj, data)
}

func jsonWithSectionsOf(obj, source kretry.Object, names ...string) ([]byte, error) {
	var own, other map[string]json.RawMessage
	if err := cmp.Or(change.Convert(obj, &own), change.Convert(source, &other)); err != nil {
		return nil, err
	}
	for _, name := range names {
		delete(own, name)
		if section, ok := other[name]; ok {
			own[name] = section
		}
	}
	return json.Marshal(own)
}

func hasStatus(obj kretry.Object) bool {
	blank, err := withSectionsOf(obj, nil, "status")
	return err != nil || !sameExcept(obj, blank)
}

// asSubresource returns obj as the subresource shows it.
func asSubresource(obj kretry.Object, subresource string) (kretry.Object, error) {
	if subresource != scaleSubresource {
		return obj, nil
	}
	var counts struct {
		Spec   autoscalingv1.ScaleSpec `json:"spec"`
		Status autoscalingv1.ScaleSpec `json:"status"`
	}
	if err := change.Convert(obj, &counts); err != nil {
		return nil, fmt.Errorf("kretrytest: reading the replicas of a %T: %w", obj, err)
	}
	return &autoscalingv1.Scale{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: obj.GetNamespace(), Name: obj.GetName(),
			UID: obj.GetUID(), ResourceVersion: obj.GetResourceVersion(), CreationTimestamp: obj.GetCreationTimestamp(),
		},
		Spec:   counts.Spec,
		Status: autoscalingv1.ScaleStatus{Replicas: counts.Status.Replicas},
	}, nil
}

func withReplicasOf(obj, sent kretry.Object) (kretry.Object, error) {
	scale, ok := sent.(*autoscalingv1.Scale)
	if !ok {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("kretrytest serves scale as autoscaling/v1, not as %T", sent))
	}
	return patched(obj, types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, scale.Spec.Replicas))
}

// sameExcept reports whether two objects serialize alike, apart from their kind
// and the named top-level fields. Unexported fields can differ between copies of one object.
func sameExcept(a, b kretry.Object, ignored ...string) bool {
	// Decoding all the way down ignores the order of keys in embedded JSON.
	var first, second map[string]any
	if change.Convert(a, &first) != nil || change.Convert(b, &second) != nil {
		return false
	}
	for _, name := range append(ignored, "apiVersion", "kind") {
		delete(first, name)
		delete(second, name)
	}
	return reflect.DeepEqual(first, second)
}
