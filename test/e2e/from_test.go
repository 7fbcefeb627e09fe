package e2e_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

func TestFrom(t *testing.T) {
	// What mutate says of a stale object is checked again, without using up the only attempt.
	rechecked := func(result error) func(*backend) {
		return func(b *backend) {
			stale := b.live()
			b.rival()
			_, err := b.update(func(w *examplev1.Widget) error {
				if tokens(w) == "" {
					return result
				}
				return add("a")(w)
			}, kretry.From(stale), kretry.WithMaxAttempts(1), kretry.NoWait())
			b.wantEnd(err, "", "ra", "get update")
		}
	}
	onEveryBackend(t, map[string]func(*backend){
		"takes one request and leaves the object alone": func(b *backend) {
			held := b.live()
			before := held.DeepCopy()
			_, err := b.update(add("a"), kretry.From(held))
			b.wantEnd(err, "", "a", "update")
			want(b, "held object unchanged", equality.Semantic.DeepEqual(held, before), true)
		},
		"a conflict costs no attempt": func(b *backend) {
			stale := b.live()
			b.rival()
			_, err := b.update(add("a"), kretry.From(stale), kretry.WithMaxAttempts(1), kretry.NoWait())
			b.wantEnd(err, "", "ra", "update get update")
		},
		"a no-op is checked live":        rechecked(nil),
		"ErrSkip is checked live":        rechecked(kretry.ErrSkip),
		"mutate's error is checked live": rechecked(errFromMutate),
		"a stale generation is checked live": func(b *backend) {
			stale := b.live()
			b.rival()
			_, err := b.update(add("a"), kretry.From(stale), kretry.WithGeneration(2))
			b.wantEnd(err, "", "ra", "get update")
		},
		"pins the UID": func(b *backend) {
			old := b.live()
			b.recreate()
			_, err := b.update(add("a"), kretry.From(old))
			b.wantEnd(err, kretry.ReasonReplaced, "", "update get")
		},
		"is not used if its write would be unconditional": func(b *backend) {
			noUID, noVersion, anyVersion := b.live(), b.live(), b.live()
			noUID.UID, noVersion.ResourceVersion, anyVersion.ResourceVersion = "", "", "0"
			for _, held := range []*examplev1.Widget{nil, {}, noUID, noVersion, anyVersion} {
				_, err := b.update(add("a"), kretry.From(held))
				b.must(err)
			}
			b.wantEnd(nil, "", "aaaaa", "get update get update get update get update get update")
		},
		"a lost reply is not taken for a stale cache": func(b *backend) {
			b.loseReply()
			_, err := b.update(add("a"), kretry.From(b.live()))
			b.wantEnd(err, kretry.ReasonOutcomeUnknown, "a", "update update")
		},
	})
}
