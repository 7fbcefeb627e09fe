package kretry_test

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/retry-gen/retry-gen/kretry"
)

func TestWriterRemembersAResultUntilTheCacheHasIt(t *testing.T) {
	withWriter(t, func(t *testing.T, f *writerFixture) {
		first := f.mustWrite(add("a"))
		f.mustWrite(add("b"))
		f.cached.Store(first)
		f.wantCurrent("ab")

		remembered := weak.Make(f.current())
		f.catchUp()
		if f.current() != f.cached.Load() {
			t.Error("Get does not return the lister's object")
		}
		if runtime.GC(); remembered.Value() != nil {
			t.Error("the result is still held")
		}
		f.wantCurrent("ab")
	})
}

func TestWriterFreesAResultAfterAWhile(t *testing.T) {
	withWriter(t, func(t *testing.T, f *writerFixture) {
		f.mustWrite(add("a"))
		time.Sleep(4 * time.Minute)
		f.mustWrite(returning(nil)) // It must not prolong the result's life.
		f.wantCurrent("a")
		remembered := weak.Make(f.current())

		time.Sleep(2 * time.Minute)
		_, _ = f.writer.Get(namespace, "another")
		if runtime.GC(); remembered.Value() != nil {
			t.Error("the result is still held")
		}
		f.wantCurrent("")
		f.mustWrite(add("b"))
		f.wantStored("ab")
	})
}

func TestWriterGetWhileAnotherGoroutineForgetsTheResult(t *testing.T) {
	withWriter(t, func(_ *testing.T, f *writerFixture) {
		f.mustWrite(add("a"))
		f.afterLister = func() {
			f.catchUp()
			f.current()
		}
		f.wantCurrent("a")
	})
}

func TestWriterGetKeepsAResultThatArrivesMeanwhile(t *testing.T) {
	withWriter(t, func(_ *testing.T, f *writerFixture) {
		f.cached.Store(f.mustWrite(add("a")))
		f.afterLister = func() { f.mustWrite(add("b")) }
		f.current()
		f.wantCurrent("ab")
	})
}

func TestWriterKeepsTheNewerOfTwoResults(t *testing.T) {
	for title, recreates := range map[string]bool{"of one object": false, "of an object and its replacement": true} {
		t.Run(title, func(t *testing.T) {
			withWriter(t, func(_ *testing.T, f *writerFixture) {
				f.useDefaults(kretry.WithoutTurns())
				var newer *appsv1.Deployment
				f.writes.next = []hook{func(_ context.Context, serve func() error) error {
					err := serve()
					if recreates {
						f.delete()
					}
					newer = f.mustCreateOrUpdate(add("b"))
					return err
				}}
				f.mustWrite(add("a"))
				f.wantCurrent(tokens(newer))
			})
		})
	}
}

func TestWriterAfterARecreation(t *testing.T) {
	t.Run("its result stands in for the object that it replaced", func(t *testing.T) {
		withWriter(t, func(_ *testing.T, f *writerFixture) {
			f.delete()
			f.mustCreateOrUpdate(add("a"))
			f.wantCurrent("a")
			f.mustCreateOrUpdate(add("b"))
			f.wantCurrent("ab")
			f.wantRequests("put get create put")
		})
	})
	t.Run("its result stands in for an earlier object that turns up late", func(t *testing.T) {
		withWriter(t, func(_ *testing.T, f *writerFixture) {
			earlier := f.cached.Swap(nil)
			f.delete()
			f.mustCreateOrUpdate(add("a"))
			f.cached.Store(earlier)
			f.wantCurrent("a")
		})
	})
	for title, edit := range map[string]func(replacement *appsv1.Deployment){
		"a rival's replacement is shown":    func(*appsv1.Deployment) {},
		"one with a lower version is shown": func(d *appsv1.Deployment) { d.ResourceVersion = "1" },
		"a fixture is shown":                func(d *appsv1.Deployment) { d.ResourceVersion, d.CreationTimestamp = "1", metav1.Time{} },
	} {
		t.Run(title, func(t *testing.T) {
			withWriter(t, func(_ *testing.T, f *writerFixture) {
				f.mustWrite(add("a"))
				time.Sleep(time.Second)
				f.recreate()
				replacement := f.live()
				edit(replacement)
				f.cached.Store(replacement)
				f.wantCurrent("")
			})
		})
	}
}

func TestWriterRemembersRemovingTheLastFinalizer(t *testing.T) {
	withWriter(t, func(_ *testing.T, f *writerFixture) {
		f.mustWrite(setFinalizers("example.com/last"))
		f.delete()
		f.catchUp()
		f.mustWrite(setFinalizers())
		f.mustWrite(setFinalizers())
		f.wantRequests("put put")
	})
}

func TestWriterRemembersAPartialWrite(t *testing.T) {
	withWriter(t, func(t *testing.T, f *writerFixture) {
		_, err := f.write(func(d *appsv1.Deployment) error {
			d.Status.ReadyReplicas = 1
			return add("a")(d)
		})
		wantReason(t, err, kretry.ReasonPartialWrite)
		f.wantCurrent("a")
	})
}

func TestWriterDoesNotRemember(t *testing.T) {
	t.Run("a dry run", func(t *testing.T) {
		withWriter(t, func(_ *testing.T, f *writerFixture) {
			f.mustWrite(add("a"))
			f.mustWrite(add("b"), kretry.WithUpdateOptions(metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}}))
			f.wantCurrent("a")
		})
	})
	t.Run("a write whose answer was lost", func(t *testing.T) {
		withWriter(t, func(t *testing.T, f *writerFixture) {
			f.writes.next = []hook{loseReply}
			_, err := f.write(add("a"))
			wantReason(t, err, kretry.ReasonOutcomeUnknown)
			f.wantCurrent("")
			f.mustWrite(add("b"))
			f.wantStored("ab")
		})
	})
	t.Run("a version that is not a number", func(t *testing.T) {
		s := newOneObjectServer("v%d")
		s.replaceAndUpdate(t, 0)
		if got, _ := s.writer.Get(namespace, s.cached.Name); got != s.cached {
			t.Errorf("Get returned %v, want the lister's object", got)
		}
	})
}

// oneObjectServer accepts any update and keeps nothing, so that all the memory
// which a test finds is the writer's. Its cache holds the latest object as created.
type oneObjectServer struct {
	writer  *kretry.Writer[*corev1.ConfigMap]
	cached  *corev1.ConfigMap
	version func() string
}

func newOneObjectServer(versionFormat string) *oneObjectServer {
	revision := 0
	s := &oneObjectServer{version: func() string {
		revision++
		return fmt.Sprintf(versionFormat, revision)
	}}
	s.writer = kretry.WriterBinding[*corev1.ConfigMap]{
		Bind: func(namespace string) kretry.Binding[*corev1.ConfigMap] {
			return kretry.Binding[*corev1.ConfigMap]{
				Kind: "v1.ConfigMap", Namespace: namespace,
				Get: func(context.Context, string, metav1.GetOptions) (*corev1.ConfigMap, error) { return nil, errForbidden },
				Update: func(_ context.Context, m *corev1.ConfigMap, _ metav1.UpdateOptions) (*corev1.ConfigMap, error) {
					m = m.DeepCopy()
					m.ResourceVersion = s.version()
					return m, nil
				},
			}
		},
		Lister: func(_, name string) (*corev1.ConfigMap, error) {
			if name != s.cached.Name {
				return nil, errNotFound
			}
			return s.cached, nil
		},
	}.NewWriter()
	return s
}

// replaceAndUpdate replaces the one object with the ith, and updates that.
func (s *oneObjectServer) replaceAndUpdate(t *testing.T, i int) {
	id := strconv.Itoa(i)
	s.cached = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: id, UID: types.UID(id), ResourceVersion: s.version()}}
	_, err := s.writer.Update(t.Context(), s.cached, func(m *corev1.ConfigMap) error {
		m.Data = map[string]string{"id": id}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// Time stands still, and the cache never shows a result, so only the bound frees any.
func TestWriterMemoryIsFlat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, next := newOneObjectServer("%d"), 0
		heapAfter := func(objects int) uint64 {
			for ; next < objects; next++ {
				s.replaceAndUpdate(t, next)
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.GC() // the second empties the pools
			runtime.ReadMemStats(&memory)
			t.Logf("%d objects, heap %d KiB", objects, memory.HeapAlloc>>10)
			return memory.HeapAlloc
		}
		// The allowance is 12 bytes an object.
		if warm, last := heapAfter(10_000), heapAfter(100_000); last > warm+1<<20 {
			t.Errorf("the heap grew from %d to %d bytes", warm, last)
		}
		if latest, _ := s.writer.Get(namespace, s.cached.Name); latest.Data == nil {
			t.Error("the latest result is not remembered")
		}
	})
}
