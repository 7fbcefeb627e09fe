package kretry_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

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

func TestAContextsCauseIsNotTakenForTheCallsOwnResult(t *testing.T) {
	siblingInDoubt := errorOf(t, loseTheReply)
	for _, cause := range []error{errNotFound, errConflict, siblingInDoubt} {
		for reason, requests := range map[kretry.Reason]func(*fixture) *hooks{
			kretry.ReasonCanceled:       func(f *fixture) *hooks { return &f.reads },
			kretry.ReasonOutcomeUnknown: func(f *fixture) *hooks { return &f.writes },
		} {
			withFixture(t, func(t *testing.T, f *fixture) {
				ctx, cancel := context.WithCancelCause(t.Context())
				defer cancel(nil)
				requests(f).always = after(func() { cancel(cause) }, fail(cause)) // as HTTP/1.1 does
				_, err := kretry.CreateOrUpdate(ctx, f, name, add("a"))
				wantReason(t, err, reason)
				if apierrors.IsNotFound(err) || apierrors.IsConflict(err) || kretry.IsGone(err) || !errors.Is(err, context.Canceled) {
					t.Errorf("got %v", err)
				}
			})
		}
	}
}
