package recent

import (
	"testing"
	"testing/synctest"
	"time"
)

type bytes int

func (b bytes) Size() int { return int(b) }

func set(s *Store[int, bytes], key int, size bytes) { s.Update(key, func(b *bytes) { *b = size }) }

func TestTheOldestValuesGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for size, kept := range map[bytes]int{1: MaxEntries, MaxBytes / 3: 3} {
			var s Store[int, bytes]
			for key := range kept + 1 {
				set(&s, key, size)
			}
			if s.Get(0) != 0 || s.Get(1) != size || s.Get(kept) != size {
				t.Errorf("with values of %d bytes, %d are kept", size, len(s.byKey))
			}
		}
	})
}

func TestAnIdleStoreEmpties(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		emptied := make(chan time.Time, 1)
		s, began := Store[int, bytes]{OnEmpty: func() { emptied <- time.Now() }}, time.Now()
		set(&s, 1, 1)
		time.Sleep(time.Minute)
		set(&s, 2, 1)
		if took := (<-emptied).Sub(began); took != Expiry+time.Minute || s.Get(2) != 0 {
			t.Errorf("it emptied after %v", took)
		}
	})
}
