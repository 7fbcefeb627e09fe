package writers_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

func version(w *examplev1.Widget) int64 {
	n, _ := strconv.ParseInt(w.ResourceVersion, 10, 64)
	return n
}

// Several goroutines share a writer, beside a rival that also deletes the Widget.
func TestNoCopyIsOlderThanTheLastWrite(t *testing.T) {
	f, ctx := newFixture(t, 30*time.Millisecond), t.Context()
	var (
		lastWrite            atomic.Pointer[examplev1.Widget]
		listerWasOlder, gone atomic.Int64
		running              sync.WaitGroup
	)
	lastWrite.Store(f.get())
	for id := range uint64(4) {
		random := rand.New(rand.NewPCG(1, id))
		running.Go(func() {
			for i := range 60 {
				floor := lastWrite.Load()
				if cached, err := f.lister.Widgets(f.namespace).Get(name); err == nil && version(cached) < version(floor) {
					listerWasOlder.Add(1)
				}
				if w, err := f.writer.Get(f.namespace, name); err == nil && version(w) < version(floor) {
					t.Errorf("Get returned version %d after the write of %d", version(w), version(floor))
				}
				stored, err := f.writer.CreateOrUpdate(ctx, f.desired(), func(w *examplev1.Widget) error {
					if w.UID != "" && version(w) < version(floor) {
						t.Errorf("mutate got version %d after the write of %d", version(w), version(floor))
					}
					return widgets.Add(fmt.Sprint(id, "-", i))(w)
				})
				if err != nil {
					t.Error(err)
					return
				}
				for last := lastWrite.Load(); version(last) < version(stored) && !lastWrite.CompareAndSwap(last, stored); {
					last = lastWrite.Load()
				}
				switch random.IntN(20) {
				case 0:
					if f.direct.Delete(ctx, name, metav1.DeleteOptions{}) == nil {
						gone.Add(1)
					}
				case 1, 2:
					if _, err := f.direct.UpdateWithRetry(ctx, name, widgets.Add("r")); err != nil && !kretry.IsGone(err) {
						t.Error(err)
					}
				case 3:
					time.Sleep(100 * time.Millisecond) // The cache may catch up.
				}
			}
		})
	}
	running.Wait()
	if listerWasOlder.Load() == 0 || gone.Load() == 0 {
		t.Errorf("the lister was behind %d times, with %d deletions: that proves nothing", listerWasOlder.Load(), gone.Load())
	}
}
