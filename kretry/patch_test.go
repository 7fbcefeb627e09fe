package kretry_test

import (
	"context"
	"encoding/json"
	"math"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/retry-gen/retry-gen/kretry"
)

// outdated has gained fields since its DeepCopy was generated.
type outdated struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Map    map[string]int  `json:"map,omitempty"`
		List   []int           `json:"list"`
		Values json.RawMessage `json:"values,omitempty"`
		Limits struct {
			Min int `json:"min"`
			Max int `json:"max"`
		} `json:"limits"`
		Zone string `json:"zone"`
	} `json:"spec"`
	Status struct {
		Count int `json:"count,omitempty"`
	} `json:"status,omitzero"`
}

func (o *outdated) DeepCopyObject() runtime.Object {
	shallow := *o
	return &shallow
}

// patchOf returns the body of the patch that edit leads to, "" for none, or the
// reason why the call failed.
func patchOf[T kretry.Object](t *testing.T, blank T, stored string, edit func(T)) string {
	t.Helper()
	if err := json.Unmarshal([]byte(stored), blank); err != nil {
		t.Fatal(err)
	}
	sent := ""
	_, err := kretry.Binding[T]{
		Client: struct{}{},
		Get:    func(context.Context, string, metav1.GetOptions) (T, error) { return blank, nil },
		Patch: func(_ context.Context, _ string, _ types.PatchType, data []byte, _ metav1.PatchOptions, _ ...string) (T, error) {
			sent = string(data)
			return blank, nil
		},
	}.UpdateWithRetry(t.Context(), name, func(obj T) error { edit(obj); return nil })
	if sent == "" {
		return string(kretry.ReasonFor(err))
	}
	return sent
}

func TestWhatAPatchHolds(t *testing.T) {
	custom := func(stored string, edit func(*outdated)) string { return patchOf(t, &outdated{}, stored, edit) }
	values := func(before, after string) string {
		return custom(`{"spec":{"zone":"a","values":`+before+`}}`, func(o *outdated) { o.Spec.Values = []byte(after) })
	}
	untyped := func(apiVersion string, edit func(*unstructured.Unstructured)) string {
		return patchOf(t, &unstructured.Unstructured{}, `{"apiVersion":"`+apiVersion+`","kind":"K","metadata":{"name":"a"}}`, edit)
	}
	set := func(key string, value any) func(*unstructured.Unstructured) {
		return func(u *unstructured.Unstructured) { u.Object[key] = value }
	}
	for title, tc := range map[string][2]string{
		"the version": {
			custom(`{"metadata":{"resourceVersion":"7"},"spec":{"zone":"a"}}`, func(o *outdated) { o.Spec.Zone = "b" }),
			`{"metadata":{"resourceVersion":"7"},"spec":{"zone":"b"}}`},
		"a change that DeepCopy shares": {custom(`{"spec":{"map":{"a":1}}}`, func(o *outdated) { o.Spec.Map["a"]++ }), `{"spec":{"map":{"a":2}}}`},
		"a zeroed section":              {custom(`{"status":{"count":1}}`, func(o *outdated) { o.Status.Count = 0 }), `{"status":{"count":null}}`},
		"the zeros of a blank struct":   {custom(`{"spec":{"zone":"a"}}`, func(o *outdated) { o.Spec.Limits.Max = 1 }), `{"spec":{"limits":{"max":1,"min":0}}}`},
		"a nil list":                    {custom(`{"spec":{"list":[1]}}`, func(o *outdated) { o.Spec.List = nil }), `[{"op":"add","path":"/spec/list","value":null}]`},
		"an empty list":                 {custom(`{"spec":{"zone":"a"}}`, func(o *outdated) { o.Spec.List = []int{} }), `{"spec":{"list":[]}}`},
		"the last annotation": {
			custom(`{"metadata":{"annotations":{"a":"b"}}}`, func(o *outdated) { o.Annotations = nil }), `{"metadata":{"annotations":{"a":null}}}`},
		"a large integer":          {values(`9007199254740992`, `9007199254740993`), `{"spec":{"values":9007199254740993}}`},
		"keys in another order":    {values(`{"a":1,"b":"<"}`, `{ "b": "\u003c", "a": 1.0 }`), ""},
		"a null in free-form JSON": {values(`{}`, `{"a":null}`), `[{"op":"add","path":"/spec/values/a","value":null}]`},
		"a null in a list":         {values(`{}`, `{"a":[{"b":null}]}`), `[{"op":"add","path":"/spec/values/a","value":[{"b":null}]}]`},
		"a nil []byte": {
			patchOf(t, &corev1.Secret{}, `{"data":{"a":"eA=="}}`, func(s *corev1.Secret) { s.Data["a"] = nil }), `{"data":{"a":""}}`},
		"a nil []byte again":            {patchOf(t, &corev1.Secret{}, `{"data":{"a":""}}`, func(s *corev1.Secret) { s.Data["a"] = nil }), ""},
		"a built-in kind's empty list":  {patchOf(t, &rbacv1.Role{}, `{}`, func(r *rbacv1.Role) { r.Rules = []rbacv1.PolicyRule{} }), ""},
		"an empty status":               {untyped("example.com/v1", set("status", map[string]any{})), ""},
		"empty labels":                  {untyped("example.com/v1", func(u *unstructured.Unstructured) { u.SetLabels(map[string]string{}) }), ""},
		"an unstructured empty list":    {untyped("example.com/v1", set("rules", []string{})), `{"rules":[]}`},
		"that of a built-in kind":       {untyped("rbac.authorization.k8s.io/v1", set("rules", []string{})), ""},
		"a value that has no JSON":      {untyped("example.com/v1", set("spec", math.NaN())), "rejected"},
		"an unstructured object's kind": {untyped("example.com/v1", set("kind", "Other")), "identity_changed"},
		"an empty struct that means something": {
			patchOf(t, &networkingv1.NetworkPolicy{}, `{"spec":{"policyTypes":["Ingress"]}}`, func(p *networkingv1.NetworkPolicy) {
				p.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{}}
			}), `{"spec":{"ingress":[{}]}}`},
	} {
		if tc[0] != tc[1] {
			t.Errorf("%s: got %s, want %s", title, tc[0], tc[1])
		}
	}
}

func TestAPatchThatRemovesANestedObjectIsMadeFromALiveRead(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.mustStore(kretry.Update(t.Context(), f.direct, name, func(d *appsv1.Deployment) error {
			d.Spec.Template.Spec.NodeSelector = map[string]string{"shown": "1", "hidden": "2"}
			return nil
		}))
		stripped := f.live()
		delete(stripped.Spec.Template.Spec.NodeSelector, "hidden")
		f.mustStore(f.update(func(d *appsv1.Deployment) error {
			delete(d.Spec.Template.Spec.NodeSelector, "shown")
			return nil
		}, kretry.From(stripped), kretry.WithPatch()))
		if f.wantRequests("get patch"); f.live().Spec.Template.Spec.NodeSelector["hidden"] != "2" {
			t.Errorf("stored %v", f.live().Spec.Template.Spec.NodeSelector)
		}
	})
}

func TestTheLastFinalizerIsPatchedOnlyIfThePUTIsRefused(t *testing.T) {
	for requests, first := range map[string]hook{
		"get put": pass, "get put patch": fail(errInvalid), "get put get put": fail(errConflict), "get put put": fail(errInternal),
	} {
		withFixture(t, func(t *testing.T, f *fixture) {
			finalizers := func(list string) func(*appsv1.Deployment) error {
				return func(d *appsv1.Deployment) error { d.Finalizers = strings.Fields(list); return nil }
			}
			f.mustStore(kretry.Update(t.Context(), f.direct, name, finalizers("example.com/f")))
			f.delete()
			f.writes.next = []hook{first}
			var report kretry.Report
			f.mustStore(f.update(finalizers(""), kretry.WithPatch(), kretry.WithReport(&report)))
			if f.wantRequests(requests); !report.Changed() {
				t.Errorf("%+v", report)
			}
		})
	}
}
