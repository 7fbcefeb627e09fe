package jsonform_test

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand"
	"slices"
	"sync"
	"testing"
	"time"

	fuzz "github.com/google/gofuzz"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/retry-gen/retry-gen/kretry/internal/jsonform"
)

type inlined struct {
	Promoted bool `json:"promoted,omitempty"`
}

type nested struct {
	List []bool `json:"list,omitempty"`
}

type shadowing struct {
	inlined
	Promoted bool `json:"promoted"`
}

type embedsPointer struct{ *nested }

// Each sample type has a few fields with a few values each, so that random pairs
// are often equal, and often differ in just one way.
type (
	tags struct {
		inlined
		Ignored  bool `json:"-"`
		Untagged bool
		Kept     []bool `json:"kept"`
		Omitted  []bool `json:"omitted,omitempty"`
	}
	zeros struct {
		Struct nested      `json:"struct,omitzero"`
		Time   metav1.Time `json:"time,omitzero"`
	}
	pointers struct {
		Time    *metav1.Time `json:"time"`
		Omitted *nested      `json:"omitted,omitempty"`
	}
	containers struct {
		Kept    map[string]string `json:"kept"`
		Omitted map[string]nested `json:"omitted,omitempty"`
	}
	scalars struct {
		Bytes []byte  `json:"bytes"`
		Array [1]bool `json:"array"`
	}
	marshalers struct {
		Amounts map[string]resource.Quantity `json:"amounts,omitempty"`
		Port    intstr.IntOrString           `json:"port"`
	}
	managed struct{ Fields metav1.FieldsV1 }
	dynamic struct{ Value any }
)

func pick[T any](values ...T) func(*T, fuzz.Continue) {
	return func(v *T, c fuzz.Continue) { *v = values[c.Intn(len(values))] }
}

func agreesWithEncodingJSON[T any](t *testing.T) {
	t.Helper()
	instant := time.Unix(100, 0)
	filler := fuzz.New().RandSource(rand.NewSource(1)).NilChance(0.3).NumElements(0, 1).Funcs(
		pick("", "a"), pick[byte](0, 1),
		pick(metav1.Time{}, metav1.NewTime(time.Time{}.Local()), metav1.NewTime(instant), metav1.NewTime(instant.Add(1)), metav1.NewTime(instant.Add(time.Second))),
		pick(resource.MustParse("1"), resource.MustParse("1000m"), resource.MustParse("2")),
		pick(intstr.FromInt32(1), intstr.FromString("1"), intstr.IntOrString{IntVal: 1, StrVal: "unused"}),
		pick(metav1.FieldsV1{}, metav1.FieldsV1{Raw: []byte(`null`)}, metav1.FieldsV1{Raw: []byte(`{"a":1}`)}, metav1.FieldsV1{Raw: []byte(`{"b":1}`)}),
		pick[any](nil, int64(1), 1.0, "1", []any{}, []any(nil), map[string]any{"a": nil}, map[string]any{"b": nil}, map[string]any{}),
		pick(inlined{}, inlined{true}), pick(embedsPointer{}, embedsPointer{&nested{}}, embedsPointer{&nested{[]bool{true}}}),
		// The filler passes over unexported fields.
		func(v *tags, c fuzz.Continue) { c.FuzzNoCustom(v); c.Fuzz(&v.inlined) },
		func(v *shadowing, c fuzz.Continue) { c.FuzzNoCustom(v); c.Fuzz(&v.inlined) },
	)
	outcomes := map[bool]int{}
	for range 3000 {
		a, b := new(T), new(T)
		filler.Fuzz(a)
		filler.Fuzz(b)
		encodedA, encodedB := encode(t, a), encode(t, b)
		got := jsonform.Equal(a, b)
		if got != (encodedA == encodedB) {
			t.Fatalf("Equal = %v for %s and %s", got, encodedA, encodedB)
		}
		outcomes[got]++
	}
	if len(outcomes) != 2 {
		t.Errorf("the samples of %T gave only %v", new(T), outcomes)
	}
}

func encode[T any](t *testing.T, v T) string {
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEqualAgreesWithEncodingJSON(t *testing.T) {
	agreesWithEncodingJSON[tags](t)
	agreesWithEncodingJSON[zeros](t)
	agreesWithEncodingJSON[pointers](t)
	agreesWithEncodingJSON[containers](t)
	agreesWithEncodingJSON[scalars](t)
	agreesWithEncodingJSON[marshalers](t)
	agreesWithEncodingJSON[managed](t)
	agreesWithEncodingJSON[dynamic](t)
	agreesWithEncodingJSON[shadowing](t)
	agreesWithEncodingJSON[embedsPointer](t)
}

func TestWhatCannotBeSerializedIsAChange(t *testing.T) {
	if jsonform.Equal(&dynamic{math.NaN()}, &dynamic{math.NaN()}) || jsonform.Equal(&dynamic{t.Fail}, &dynamic{t.Fail}) {
		t.Error("an invalid object would pass as a no-op")
	}
}

// whole serializes itself, from fields that reflection cannot see.
type whole struct {
	metav1.TypeMeta
	mu           sync.Mutex
	spec, status string
}

func (w *whole) DeepCopyObject() runtime.Object { return &whole{spec: w.spec, status: w.status} }

func (w *whole) MarshalJSON() ([]byte, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return json.Marshal(map[string]string{"spec": w.spec, "status": w.status})
}

func TestSections(t *testing.T) {
	object := func(content map[string]any) runtime.Object { return &unstructured.Unstructured{Object: content} }
	for title, tc := range map[string]struct {
		before, after runtime.Object
		changed       string
	}{
		"the client sets the kind": {&corev1.Pod{}, &corev1.Pod{TypeMeta: metav1.TypeMeta{Kind: "Pod"}}, `{}`},
		"empty is omitted":         {&corev1.ConfigMap{}, &corev1.ConfigMap{Data: map[string]string{}}, `{}`},
		"a section appears":        {&corev1.ConfigMap{}, &corev1.ConfigMap{Data: map[string]string{"a": "b"}}, `{"data":{"a":"b"}}`},
		"only what changed":        {&corev1.Pod{}, &corev1.Pod{Status: corev1.PodStatus{Phase: "Running"}}, `{"status":{"phase":"Running"}}`},
		"unstructured":             {object(map[string]any{"a": int64(1), "b": "x"}), object(map[string]any{"a": 1.0, "b": nil}), `{"b":null}`},
		"its own marshaler":        {&whole{spec: "a", status: "b"}, &whole{spec: "a", status: "c"}, `{"status":"c"}`},
	} {
		before, after := jsonform.Of(tc.before), jsonform.Of(tc.after)
		changed := before.Changed(after, func(string) bool { return true })
		got, err := after.Marshal(changed)
		if err != nil || string(got) != tc.changed || before.Unedited(after) != (tc.changed == `{}`) {
			t.Errorf("%s: sections %v give %s, %v", title, slices.Collect(maps.Keys(after)), got, err)
		}
		if back := after.Changed(before, func(string) bool { return true }); !slices.Equal(back, changed) {
			t.Errorf("%s: changed %v one way and %v the other", title, changed, back)
		}
	}
}
