package kretry_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/retry-gen/retry-gen/kretry"
)

func TestWriterMakesNoRequestWhenSettled(t *testing.T) {
	withWriter(t, func(t *testing.T, f *writerFixture) {
		cached := f.current()
		if result := f.mustWrite(returning(nil)); result == cached || result.ResourceVersion != cached.ResourceVersion {
			t.Errorf("got %v, want a copy of the cached object", result)
		}
		f.mustWrite(returning(kretry.ErrSkip))
		f.mustCreateOrUpdate(returning(nil))
		_, err := f.writer.UpdateStatus(t.Context(), cached, setReadyReplicas(0))
		f.must(err)
		_, err = f.writer.SetStatus(t.Context(), cached, setReadyReplicas(0))
		f.must(err)
		_, err = f.write(returning(errFromMutate))
		wantReason(t, err, kretry.ReasonMutateFailed)
		f.wantRequests("")
	})
}

func TestWriterMakesOneRequestForEachOfItsOwnChanges(t *testing.T) {
	withWriter(t, func(t *testing.T, f *writerFixture) {
		f.mustWrite(add("a"))
		_, err := f.writer.UpdateStatus(t.Context(), f.cached.Load(), setReadyReplicas(1))
		f.must(err)
		f.mustCreateOrUpdate(add("b"))
		_, err = f.writer.SetStatus(t.Context(), f.current(), setReadyReplicas(0))
		f.must(err)
		f.wantRequests("put status put status")
		f.wantStored("ab")
		if tokens(f.cached.Load()) != "" {
			t.Error("the lister's object was modified")
		}
	})
}

func TestWriterNeverStartsFromItsArgument(t *testing.T) {
	withWriter(t, func(t *testing.T, f *writerFixture) {
		edited := f.current().DeepCopy()
		f.must(add("x")(edited))
		_, err := f.writer.Update(t.Context(), edited, add("a"))
		f.must(err)
		f.wantStored("a")
	})
}

func TestWriterReadsLive(t *testing.T) {
	t.Run("after a conflict", func(t *testing.T) {
		withWriter(t, func(_ *testing.T, f *writerFixture) {
			f.rival()
			f.mustWrite(add("a"))
			f.wantRequests("put get put")
			f.wantStored("ra")
		})
	})
	t.Run("if the cache lacks the object", func(t *testing.T) {
		withWriter(t, func(_ *testing.T, f *writerFixture) {
			f.cached.Store(nil)
			f.mustWrite(add("a"))
			f.wantRequests("get put")
		})
	})
	t.Run("if the argument is newer than the cache", func(t *testing.T) {
		withWriter(t, func(t *testing.T, f *writerFixture) {
			f.rival()
			_, err := f.writer.Update(t.Context(), f.live(), func(d *appsv1.Deployment) error {
				d.Spec.Template.Spec.Hostname = "" // no change to the cached object
				return nil
			})
			f.must(err)
			f.wantRequests("get put")
			f.wantStored("")
		})
	})
}

func TestWriterPinsItsArgumentsUID(t *testing.T) {
	for title, catchesUp := range map[string]bool{"the cache is behind": false, "the cache has the replacement": true} {
		t.Run(title, func(t *testing.T) {
			withWriter(t, func(t *testing.T, f *writerFixture) {
				old := f.current()
				if f.recreate(); catchesUp {
					f.catchUp()
				}
				_, err := f.writer.Update(t.Context(), old, add("a"))
				wantReason(t, err, kretry.ReasonReplaced)
				f.wantStored("")
			})
		})
	}
}

func TestWriterCreateOrUpdate(t *testing.T) {
	t.Run("creates from desired with no read", func(t *testing.T) {
		withWriter(t, func(t *testing.T, f *writerFixture) {
			f.delete()
			f.cached.Store(nil)
			desired := newDeployment()
			f.must(add("d")(desired))
			_, err := f.writer.CreateOrUpdate(t.Context(), desired, add("a"))
			f.must(err)
			f.wantRequests("create")
			f.wantStored("da")
			if tokens(desired) != "d" {
				t.Error("desired was modified")
			}
		})
	})
	t.Run("checks a refusal on a live read", func(t *testing.T) {
		withWriter(t, func(_ *testing.T, f *writerFixture) {
			f.cached.Store(nil)
			f.mustCreateOrUpdate(add("a"))
			f.wantRequests("create get put")
			f.wantStored("a")
		})
	})
	t.Run("makes a deleted child again", func(t *testing.T) {
		withWriter(t, func(t *testing.T, f *writerFixture) {
			f.mustWrite(add("a"))
			f.delete()
			f.cached.Store(nil)
			if _, err := f.writer.Get(namespace, name); !apierrors.IsNotFound(err) {
				t.Errorf("Get returned %v, want NotFound", err)
			}
			f.mustCreateOrUpdate(returning(nil))
			f.wantRequests("put create")
		})
	})
}

func TestWriterWithoutTheGetVerb(t *testing.T) {
	withWriter(t, func(t *testing.T, f *writerFixture) {
		f.reads.always = fail(errForbidden)
		f.mustWrite(add("a"))
		f.rival()
		if _, err := f.write(add("b")); !apierrors.IsConflict(err) || !strings.Contains(err.Error(), "get") {
			t.Errorf("got %v, want a conflict that names the verb", err)
		}
		f.catchUp()
		f.mustWrite(add("b"))
		f.wantStored("arb")
	})
}

func TestWriterDefaults(t *testing.T) {
	withWriter(t, func(t *testing.T, f *writerFixture) {
		f.useDefaults(kretry.WithPatch(), kretry.WithMaxAttempts(1))
		f.writes.always = fail(errConflict)
		wantAttempts := func(want int, err error, report *kretry.Report) {
			t.Helper()
			if !errors.Is(err, kretry.ErrExhausted) || report.Attempts != want {
				t.Errorf("%d attempts, want %d; error: %v", report.Attempts, want, err)
			}
		}
		var report kretry.Report
		_, err := f.write(add("a"), kretry.WithReport(&report))
		wantAttempts(1, err, &report)
		ctx := kretry.NewContext(t.Context(), kretry.WithMaxAttempts(2))
		_, err = f.writer.Update(ctx, f.current(), add("a"), kretry.WithReport(&report))
		wantAttempts(2, err, &report)
		_, err = f.writer.Update(ctx, f.current(), add("a"), kretry.WithReport(&report), kretry.WithMaxAttempts(3))
		wantAttempts(3, err, &report)
		if f.count("put") != 0 {
			t.Error("WithPatch was not applied")
		}
	})
}

func TestWriterRefusesMistakes(t *testing.T) {
	withWriter(t, func(t *testing.T, f *writerFixture) {
		ctx, d := t.Context(), f.current()
		refused := func(want string) func(*appsv1.Deployment, error) {
			return func(_ *appsv1.Deployment, err error) {
				t.Helper()
				if !errors.Is(err, kretry.ErrInvalidOption) || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v, want ErrInvalidOption with %q", err, want)
				}
			}
		}
		refused("the object is nil")(f.writer.Update(ctx, nil, add("a")))
		refused("the object is nil")(f.writer.SetStatus(ctx, nil, add("a")))
		refused("the object is nil")(f.writer.CreateOrUpdate(ctx, nil, add("a")))
		refused("mutate is nil")(f.writer.Update(ctx, d, nil))
		refused("leave From out")(f.writer.Update(ctx, d, add("a"), kretry.From(d)))
		refused("different UIDs")(f.writer.Update(ctx, d, add("a"), kretry.WithUID("other")))
		refused("has a resourceVersion")(f.writer.CreateOrUpdate(ctx, d, add("a")))
		for _, opt := range []kretry.CallOption{
			kretry.From(d), kretry.WithUID(d.UID), kretry.WithGeneration(1), kretry.IfUnchanged(d), kretry.CreateFrom(d), kretry.WithReport(&kretry.Report{}),
		} {
			f.useDefaults(opt)
			refused("concern one object")(f.write(add("a")))
		}
		f.wantRequests("")
	})
}

func TestWriterIsSafeForConcurrentUse(t *testing.T) {
	for title, opts := range map[string][]kretry.CallOption{
		"with turns": nil, "without": {kretry.WithoutTurns()}, "with a Coalescer": {kretry.WithCoalescer(kretry.NewCoalescer())},
	} {
		t.Run(title, func(t *testing.T) {
			withWriter(t, func(t *testing.T, f *writerFixture) {
				const all = "abcdefghijklmnop"
				f.useDefaults(opts...)
				var running sync.WaitGroup
				running.Go(func() {
					for range all {
						f.catchUp()
					}
				})
				for token := range strings.SplitSeq(all, "") {
					running.Go(func() {
						metav1.SetMetaDataLabel(&f.mustWrite(add(token)).ObjectMeta, "the-result", "is-mine")
						if d := f.current(); !strings.Contains(tokens(d), token) || len(d.Labels) > 0 {
							t.Errorf("after storing %s, Get shows %q with labels %v", token, tokens(d), d.Labels)
						}
					})
				}
				running.Wait()
				f.wantStoredInAnyOrder(all)
			})
		})
	}
}
