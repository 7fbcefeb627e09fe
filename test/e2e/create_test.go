package e2e_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

func TestCreateOrUpdate(t *testing.T) {
	onEveryBackend(t, map[string]func(*backend){
		"updates": func(b *backend) {
			var report kretry.Report
			_, err := b.createOrUpdate(add("a"), kretry.WithReport(&report))
			b.wantEnd(err, "", "a", "get update")
			want(b, "report", report, kretry.Report{Attempts: 1, Written: true})
		},
		"creates even if unchanged": func(b *backend) {
			b.delete()
			var report kretry.Report
			_, err := b.createOrUpdate(edit(func(w *examplev1.Widget) {
				want(b, "the blank object", w.Namespace+"/"+w.Name+string(w.UID), b.namespace+"/"+name)
			}), kretry.WithReport(&report))
			b.wantEnd(err, "", "", "get post")
			want(b, "report", report, kretry.Report{Attempts: 1, Written: true, Created: true})
		},
		"ErrSkip, WithUID and a dry run do not create": func(b *backend) {
			uid := b.live().UID
			b.delete()
			_, err := b.createOrUpdate(add("a"), dryRun)
			b.must(err)
			_, err = b.createOrUpdate(returning(kretry.ErrSkip))
			b.wantReason(err, kretry.ReasonGone)
			_, err = b.createOrUpdate(add("a"), kretry.WithUID(uid))
			b.wantReason(err, kretry.ReasonGone)
			b.wantRequests("get post get get")
		},
		"restarts after losing the race": func(b *backend) {
			b.delete()
			_, err := b.createOrUpdate(once(func() { b.create(); b.rival() }, add("a")))
			b.wantEnd(err, "", "ra", "get post get update")
		},
		"restarts after a deletion": func(b *backend) {
			_, err := b.createOrUpdate(once(b.delete, add("a")))
			b.wantEnd(err, "", "a", "get update get get post")
		},
		"follows the name to a new object": func(b *backend) {
			_, err := b.createOrUpdate(once(b.recreate, add("a")))
			b.wantEnd(err, "", "a", "get update get update")
		},
		"WithUID does not": func(b *backend) {
			_, err := b.createOrUpdate(once(b.recreate, add("a")), kretry.WithUID(b.live().UID))
			b.wantEnd(err, kretry.ReasonReplaced, "", "get update get")
		},
		"a create is never resent": func(b *backend) {
			b.delete()
			b.loseReply()
			_, err := b.createOrUpdate(add("a"))
			b.wantEnd(err, kretry.ReasonOutcomeUnknown, "a", "get post")
		},
		"a lost reply restarts with Idempotent": func(b *backend) {
			b.delete()
			b.loseReply()
			_, err := b.createOrUpdate(ensure("a"), kretry.Idempotent())
			b.wantEnd(err, "", "a", "get post get")
		},
		"a create drops status": func(b *backend) {
			b.delete()
			_, err := b.createOrUpdate(edit(func(w *examplev1.Widget) { w.Status.Replicas = 1 }))
			b.wantEnd(err, kretry.ReasonPartialWrite, "", "get post")
		},
		"many race to create": func(b *backend) {
			b.delete()
			const racers = 12
			var created atomic.Int32
			var allRead, allDone sync.WaitGroup
			allRead.Add(racers)
			for range racers {
				allDone.Go(func() {
					var report kretry.Report
					_, err := b.createOrUpdate(once(func() { allRead.Done(); allRead.Wait() }, add("a")), kretry.WithReport(&report))
					if b.must(err); report.Created {
						created.Add(1)
					}
				})
			}
			allDone.Wait()
			b.wantStored(strings.Repeat("a", racers))
			want(b, "creators", created.Load(), 1)
		},
	})
}
