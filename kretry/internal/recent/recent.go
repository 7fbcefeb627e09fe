// Package recent holds values for a while, within a bound on their number and their size.
package recent

import (
	"container/list"
	"sync"
	"time"
)

// The bounds of a Store. The oldest values go first.
const (
	Expiry     = 5 * time.Minute
	MaxEntries = 4096
	MaxBytes   = 32 << 20
)

// A Value knows roughly how many bytes it holds.
type Value interface {
	comparable
	Size() int
}

// A Store frees a value when it expires, even if nobody uses the Store any more. The zero
// Store is ready for concurrent use.
type Store[K comparable, V Value] struct {
	// OnEmpty, if not nil, is called when the last value has expired.
	OnEmpty func()

	mu      sync.Mutex
	byKey   map[K]*list.Element
	byAge   list.List
	bytes   int
	expires *time.Timer
}

type entry[K comparable, V Value] struct {
	key     K
	value   V
	expires time.Time
}

// Get returns the zero V if there is no value for key.
func (s *Store[K, V]) Get(key K) (value V) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if element := s.byKey[key]; element != nil {
		value = element.Value.(entry[K, V]).value
	}
	return value
}

// Update lets change edit the key's value, which then counts as new. The zero V stands for none.
func (s *Store[K, V]) Update(key K, change func(*V)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var value, none V
	if element := s.byKey[key]; element != nil {
		value = s.remove(element)
	}
	if change(&value); value == none {
		return
	}
	if s.expires == nil {
		s.byKey, s.expires = map[K]*list.Element{}, time.AfterFunc(Expiry, s.expire)
	}
	s.byKey[key] = s.byAge.PushBack(entry[K, V]{key, value, time.Now().Add(Expiry)})
	for s.bytes += value.Size(); s.bytes > MaxBytes || len(s.byKey) > MaxEntries; {
		s.remove(s.byAge.Front())
	}
}

func (s *Store[K, V]) remove(element *list.Element) V {
	removed := s.byAge.Remove(element).(entry[K, V])
	delete(s.byKey, removed.key)
	s.bytes -= removed.value.Size()
	return removed.value
}

func (s *Store[K, V]) expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for oldest := s.byAge.Front(); oldest != nil; oldest = s.byAge.Front() {
		if left := time.Until(oldest.Value.(entry[K, V]).expires); left > 0 {
			s.expires.Reset(left)
			return
		}
		s.remove(oldest)
	}
	if s.byKey, s.expires = nil, nil; s.OnEmpty != nil {
		s.OnEmpty()
	}
}
