package kretry_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/retry-gen/retry-gen/kretry"
)

func TestAWebhooks404IsARejectionOnEveryEndpoint(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.writes.always = fail(errFromWebhook)
		_, errUpdate := f.update(add("a"))
		_, errStatus := kretry.UpdateStatus(t.Context(), f, name, add("a"))
		_, errCreateOrUpdate := kretry.CreateOrUpdate(t.Context(), f, name, add("a"))
		for _, err := range []error{errUpdate, errStatus, errCreateOrUpdate} {
			if wantReason(t, err, kretry.ReasonRejected); !errors.Is(err, errFromWebhook) {
				t.Errorf("the webhook's answer is lost: %v", err)
			}
		}
		f.wantRequests("get put get get status get get put get")
	})
}

func TestErrSkipDoesNotHideAnErrorJoinedToIt(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		_, err := f.update(returning(errors.Join(errFromMutate, kretry.ErrSkip)))
		wantReason(t, err, kretry.ReasonMutateFailed)
	})
}

func TestUnconfirmedCreatesAreCapped(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.delete()
		f.writes.always = fail(errInternal)
		_, err := kretry.CreateOrUpdate(t.Context(), f, name, add("a"), kretry.Idempotent())
		wantReason(t, err, kretry.ReasonOutcomeUnknown)
		f.wantRequests(strings.Repeat("get create ", 4))
	})
}

// outdated has gained fields since its DeepCopy was generated.
type outdated struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Map     map[string]int `json:"map,omitempty"`
		Slice   []int          `json:"slice,omitempty"`
		Pointer *int           `json:"pointer,omitempty"`
		Marker  *struct{}      `json:"marker,omitempty"`
	} `json:"spec"`
	Status struct {
		Count int `json:"count,omitempty"`
	} `json:"status,omitzero"`
}

func (o *outdated) DeepCopyObject() runtime.Object {
	shallow := *o
	return &shallow
}

// recording binds obj, and notes each write in sent.
func recording(obj *outdated, sent *[]string) kretry.Binding[*outdated] {
	return kretry.Binding[*outdated]{
		Get: func(context.Context, string, metav1.GetOptions) (*outdated, error) { return obj, nil },
		Update: func(_ context.Context, o *outdated, _ metav1.UpdateOptions) (*outdated, error) {
			*sent = append(*sent, "put")
			return o, nil
		},
		Patch: func(_ context.Context, _ string, _ types.PatchType, data []byte, _ metav1.PatchOptions, _ ...string) (*outdated, error) {
			*sent = append(*sent, string(data))
			return &outdated{}, nil
		},
	}
}

func TestAnOutdatedDeepCopyDoesNotHideAChange(t *testing.T) {
	for title, tc := range map[string]struct {
		fill, edit func(*outdated)
		writes     int
	}{
		"map":               {func(o *outdated) { o.Spec.Map = map[string]int{} }, func(o *outdated) { o.Spec.Map["a"]++ }, 1},
		"slice":             {func(o *outdated) { o.Spec.Slice = []int{0} }, func(o *outdated) { o.Spec.Slice[0]++ }, 1},
		"pointer":           {func(o *outdated) { o.Spec.Pointer = new(int) }, func(o *outdated) { *o.Spec.Pointer++ }, 1},
		"nothing to change": {func(o *outdated) { o.Spec.Marker = &struct{}{} }, func(*outdated) {}, 0},
	} {
		var sent []string
		obj := &outdated{}
		tc.fill(obj)
		_, err := recording(obj, &sent).UpdateWithRetry(t.Context(), name, func(o *outdated) error { tc.edit(o); return nil })
		if err != nil || len(sent) != tc.writes {
			t.Errorf("%s: %d writes, %v", title, len(sent), err)
		}
	}
}

func TestAPatchClearsOnlyTheKnownFieldsOfAZeroedSection(t *testing.T) {
	var sent []string
	obj := &outdated{}
	obj.Status.Count = 1
	_, err := recording(obj, &sent).UpdateWithRetry(t.Context(), name, func(o *outdated) error { o.Status.Count = 0; return nil }, kretry.WithPatch())
	if err != nil || strings.Join(sent, "") != `{"status":{"count":null}}` {
		t.Errorf("sent %q: %v", sent, err)
	}
}
