package deepcopy_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/retry-gen/retry-gen/kretry/internal/deepcopy"
)

func TestTyped(t *testing.T) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			CreationTimestamp: metav1.Now(), Labels: map[string]string{"a": ""}, Annotations: map[string]string{}, Finalizers: []string{"f"},
			ManagedFields: []metav1.ManagedFieldsEntry{{FieldsV1: &metav1.FieldsV1{Raw: []byte("{}")}}},
		},
		Spec: corev1.PodSpec{Priority: new(int32), Overhead: corev1.ResourceList{"cpu": resource.MustParse("1")}},
	}
	if !deepcopy.IsExact(pod, pod.DeepCopy()) {
		t.Error("a deep copy is not exact")
	}
	for what, spoil := range map[string]func(*corev1.Pod){
		"a string":            func(p *corev1.Pod) { p.Name = "other" },
		"a bool":              func(p *corev1.Pod) { p.Spec.HostPID = true },
		"a time":              func(p *corev1.Pod) { p.CreationTimestamp.Time = p.CreationTimestamp.Add(time.Second) },
		"a pointer's target":  func(p *corev1.Pod) { *p.Spec.Priority = 2 },
		"a nil pointer":       func(p *corev1.Pod) { p.Spec.Priority = nil },
		"a label's key":       func(p *corev1.Pod) { p.Labels = map[string]string{"b": ""} },
		"a quantity":          func(p *corev1.Pod) { p.Spec.Overhead["cpu"] = resource.MustParse("2") },
		"a further entry":     func(p *corev1.Pod) { p.Spec.Overhead["memory"] = resource.Quantity{} },
		"an element":          func(p *corev1.Pod) { p.Finalizers[0] = "g" },
		"a further element":   func(p *corev1.Pod) { p.Finalizers = append(p.Finalizers, "g") },
		"a byte":              func(p *corev1.Pod) { p.ManagedFields[0].FieldsV1.Raw[0] = '[' },
		"a shared pointer":    func(p *corev1.Pod) { p.Spec.Priority = pod.Spec.Priority },
		"a shared slice":      func(p *corev1.Pod) { p.Finalizers = pod.Finalizers },
		"a shared, empty map": func(p *corev1.Pod) { p.Annotations = pod.Annotations },
	} {
		spoiled := pod.DeepCopy()
		if spoil(spoiled); deepcopy.IsExact(pod, spoiled) {
			t.Errorf("%s goes unnoticed", what)
		}
	}
}

func TestChangedFields(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"a": "b"}}}
	edited := pod.DeepCopy()
	edited.Status.Reason = "changed"
	if got := deepcopy.ChangedFields(pod, edited); len(got) != 1 || got[0] != "Status" {
		t.Errorf("got %v", got)
	}
}

func TestUnstructured(t *testing.T) {
	u := &unstructured.Unstructured{Object: map[string]any{"null": nil, "list": []any{1.5}}}
	if !deepcopy.IsExact(u, u.DeepCopy()) {
		t.Error("a deep copy is not exact")
	}
	for _, content := range []map[string]any{
		{"other": nil, "list": []any{1.5}}, {"null": "", "list": []any{1.5}}, {"null": nil, "list": []any{2.5}}, {"null": nil, "list": []any{1}},
	} {
		if deepcopy.IsExact(u, &unstructured.Unstructured{Object: content}) {
			t.Errorf("%v passes for %v", content, u.Object)
		}
	}
}

func TestUnshareSeparatesAShallowCopy(t *testing.T) {
	type inner struct{ Names []string }
	type outer struct {
		Pointer *inner
		Map     map[string]*inner
		List    []inner
		Free    any
		Empty   map[string]string
	}
	original := &outer{&inner{[]string{"a"}}, map[string]*inner{"k": {[]string{"b"}}}, []inner{{[]string{"c"}}}, map[string]any{"k": []any{"d"}}, map[string]string{}}
	copied := *original
	if deepcopy.IsExact(original, &copied) {
		t.Fatal("a shallow copy passes for an exact one")
	}
	if deepcopy.Unshare(original, &copied); !deepcopy.IsExact(original, &copied) {
		t.Errorf("got %+v", copied)
	}
}
