package kretry

import (
	"iter"
	"math"
	"testing"
	"time"
)

type decision struct {
	situation
	history
	policy
}

// everyDecision yields every combination, also some that cannot occur.
func everyDecision() iter.Seq[decision] {
	reasons := []Reason{ReasonNone, ReasonMutateFailed, ReasonConflict, ReasonThrottled, ReasonTransient, ReasonGone, ReasonRejected, ReasonOutcomeUnknown}
	counts := []int{0, 2, 3}
	return func(yield func(decision) bool) {
		for n := range 4 * len(reasons) * 5 * 3 * len(counts) * len(counts) << 7 {
			digit := func(base int) (d int) {
				d, n = n%base, n/base
				return d
			}
			flag := func() bool { return digit(2) == 1 }
			d := decision{
				situation{request: requestKind(digit(4)), reason: reasons[digit(len(reasons))], source: source(digit(5)), noRival: flag(), unexplained404: flag(), canPatchInstead: flag()},
				history{resends: counts[digit(len(counts))], transients: counts[digit(len(counts))]},
				policy{opinion: Decision(digit(3)), idempotent: flag(), mayCreate: flag(), trustCached: flag(), canceled: flag()},
			}
			d.inDoubt = d.resends > 0
			sent, failed := d.request != noRequest, d.reason != ReasonNone && d.reason != ReasonMutateFailed
			impossible := sent != failed || d.request != updateRequest && (d.resends > 0 || d.canPatchInstead || d.noRival) ||
				d.request == readRequest && (d.source != fromServer || d.reason == ReasonOutcomeUnknown) ||
				d.request == createRequest && d.reason == ReasonGone || d.unexplained404 && d.reason != ReasonGone ||
				d.source == fromBeforeWait && d.request != updateRequest
			if !impossible && !yield(d) {
				return
			}
		}
	}
}

func TestDecisionsKeepThePromise(t *testing.T) {
	seen := map[step]bool{}
	for d := range everyDecision() {
		next, after := decide(d.situation, d.history, d.policy)
		seen[next] = true
		check := func(rule string, broken bool) {
			if broken {
				t.Fatalf("%s, yet %+v gives step %d", rule, d, next)
			}
		}
		inDoubt := d.reason == ReasonOutcomeUnknown || d.resends > 0
		goesOn := next >= stepRetry
		runsMutate := next == stepRetry || next == stepReadAgain || next == stepGoAlone
		asked := asksClassifier(d.situation, d.history, d.policy)
		byDefault := asked && d.opinion == DecisionNone && !inDoubt

		check("mutate never runs again while a write may be stored", inDoubt && !d.idempotent && runsMutate)
		check("no other write follows one that may be stored", inDoubt && next == stepSendPatch)
		check("a doubt is never forgotten", inDoubt != after.inDoubt)
		check("a create is never resent", d.request == createRequest && next == stepResend)
		check("only a write in doubt is resent", !inDoubt && next == stepResend)
		check("a done context ends the call", d.canceled && goesOn)
		check("a classifier's Stop stops", asked && d.opinion == DecisionStop && next != stepStop)
		check("resends are capped", d.opinion == DecisionNone && d.resends >= 3 && next == stepResend)
		check("transient retries are capped", byDefault && d.reason == ReasonTransient && goesOn != (d.transients < 3))
		check("a rejection is final", byDefault && d.reason == ReasonRejected && goesOn)
		check("only a call that may create outlives its object", byDefault && d.reason == ReasonGone && goesOn != d.mayCreate)
		check("a clean conflict is retried", byDefault && d.reason == ReasonConflict && next != stepRetry)
		check("an idempotent call goes on after any conflict", !d.canceled && d.opinion != DecisionStop && d.idempotent && d.reason == ReasonConflict && !goesOn)
		check("a refusal of a write from a stale object is not final", d.source > fromBeforeWait && d.refused() && !inDoubt && d.opinion == DecisionNone && next == stepStop)
		trusted := d.source == fromServer || d.source == fromCache && d.trustCached
		check("a no-op stands only on a live or a trusted object", d.request == noRequest && trusted != (next == stepStop))
	}
	if len(seen) != 9 {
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
