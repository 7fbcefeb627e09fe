package kretry

import (
	"math"
	"reflect"
	"testing"
	"time"
)

type decision struct {
	facts
	history
	policy
}

// everyDecision yields every combination of every field, also those that cannot occur.
// It finds the fields by reflection, so a new one cannot be left out.
func everyDecision(t *testing.T) []decision {
	values := map[reflect.Type][]any{
		reflect.TypeFor[bool]():        {false, true},
		reflect.TypeFor[int]():         {0, 2, 3},
		reflect.TypeFor[requestKind](): {noRequest, readRequest, updateRequest, createRequest, deleteRequest},
		reflect.TypeFor[Decision]():    {DecisionNone, DecisionRetry, DecisionStop},
		reflect.TypeFor[Reason](): {
			ReasonNone, ReasonMutateFailed, ReasonConflict, ReasonThrottled, ReasonTransient, ReasonGone, ReasonReplaced, ReasonRejected, ReasonOutcomeUnknown,
		},
	}
	all := []decision{{}}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[decision]()) {
		if field.Anonymous {
			continue
		}
		if values[field.Type] == nil {
			t.Fatalf("no values for %s", field.Name)
		}
		var extended []decision
		for _, d := range all {
			for _, value := range values[field.Type] {
				place := reflect.ValueOf(&d).Elem().FieldByIndex(field.Index)
				reflect.NewAt(field.Type, place.Addr().UnsafePointer()).Elem().Set(reflect.ValueOf(value))
				extended = append(extended, d)
			}
		}
		all = extended
	}
	return all
}

func TestDecisionsKeepThePromise(t *testing.T) {
	seen := map[step]bool{}
	for _, d := range everyDecision(t) {
		next, after := decide(d.facts, d.history, d.policy)
		seen[next] = true
		check := func(rule string, broken bool) {
			if broken {
				t.Fatalf("%s, yet %+v gives step %d", rule, d, next)
			}
		}
		newDoubt := d.reason == ReasonOutcomeUnknown || d.repeated
		inDoubt := newDoubt || d.resends > 0
		goesOn := next >= stepRetry
		asked := asksClassifier(d.facts, d.policy)
		byDefault := asked && d.opinion == DecisionNone && !inDoubt

		check("mutate never runs again while a write may be stored", inDoubt && !d.idempotent && (next == stepRetry || next == stepRepeat))
		check("a doubt is never forgotten, nor made up", (d.inDoubt || newDoubt) != after.inDoubt)
		check("a create is never resent", d.request == createRequest && next == stepResend)
		check("only a write in doubt is resent", !inDoubt && next == stepResend)
		check("a done context ends the call", d.canceled && goesOn)
		check("a call that is out of time ends", d.outOfTime && goesOn)
		check("a classifier's Stop stops", asked && d.opinion == DecisionStop && next != stepStop)
		check("resends are capped", d.opinion == DecisionNone && d.resends >= 3 && next == stepResend)
		check("transient retries are capped", byDefault && d.reason == ReasonTransient && goesOn != (d.transients < 3))
		check("a rejection is final", byDefault && d.reason == ReasonRejected && goesOn)
		check("only a call that may create outlives its object", byDefault && (d.reason == ReasonGone || d.reason == ReasonReplaced) && goesOn != d.mayCreate)
		check("a clean conflict is retried", byDefault && d.reason == ReasonConflict && next != stepRetry)
		check("an idempotent call goes on after any conflict", asked && d.opinion == DecisionNone && d.idempotent && d.request == updateRequest && d.reason == ReasonConflict && !goesOn)
		check("a stale failure is repeated at once, and no other", (d.stale && !inDoubt && !d.canceled && !d.outOfTime) != (next == stepRepeat))
		check("the call's own failure is final", d.request == noRequest && !d.stale && !d.outOfTime && next != stepStop)
	}
	if len(seen) != int(stepRepeat)+1 {
		t.Errorf("only these steps were reached: %v", seen)
	}
}

func TestDefaultDelay(t *testing.T) {
	const ms = time.Millisecond
	for _, tc := range []struct {
		limit, took time.Duration
		failures    int
		jitter      float64
		want        time.Duration
	}{
		{time.Second, 0, 0, 0.5, 10 * ms},
		{time.Second, 30 * ms, 0, 0.5, 60 * ms},
		{time.Second, 30 * ms, 2, 0.5, 240 * ms},
		{time.Second, 30 * ms, 2, 0, 0},
		{time.Second, 30 * ms, 2, 0.75, 360 * ms},
		{time.Second, 30 * ms, 100_000, 0.5, time.Second},
		{math.MaxInt64, time.Hour, 100_000, 0.5, 1 << 61},
	} {
		if got := defaultDelay(10*ms, tc.limit, tc.took, tc.failures, tc.jitter); got != tc.want {
			t.Errorf("%+v gives %v", tc, got)
		}
	}
}
