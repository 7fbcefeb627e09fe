package requeue_test

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

func heapInUse() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryReturnsAfterAMillionObjects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const objects, slack = 1_000_000, 256 << 10
		pacer := newPacer[int](t)
		endings := []error{errBroken, errBroken, errBroken, errConflict}
		before := heapInUse()
		for key := range objects {
			_, _ = pacer.Do(t.Context(), key, returning[int](endings[key%len(endings)]))
		}
		peak := heapInUse() - before

		// One object stays, so the memory cannot return just by the map falling empty.
		const survivor = -1
		for range 21 {
			_, _ = pacer.Do(t.Context(), survivor, returning[int](errBroken))
			time.Sleep(time.Minute)
		}
		left := heapInUse() - before
		t.Logf("%d bytes at the peak, %d left", peak, left)
		if peak < objects || left > slack {
			t.Errorf("%d bytes at the peak and %d left; want at most %d left", peak, left, slack)
		}
		if remaining := pacer.Remaining(survivor); remaining != 4*time.Minute {
			t.Errorf("the survivor has %v to wait, want 4m", remaining)
		}
	})
}

func TestHealthyObjectsCostNoMemory(t *testing.T) {
	pacer := newPacer[int](t)
	before := heapInUse()
	for key := range 50_000 {
		_, _ = pacer.Do(t.Context(), key, returning[int](nil))
	}
	if grown := heapInUse() - before; grown > 256<<10 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	runtime.KeepAlive(pacer)
}
