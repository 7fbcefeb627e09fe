package kretry

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
)

// A cache that lags by more than this shows a writer an older object again. A write
// from that object conflicts, and is made again from a live read.
const (
	maxRecentResults   = 4096
	recentResultExpiry = 5 * time.Minute
)

// recentResults holds a writer's results until its lister has caught up with them.
type recentResults struct {
	// mu makes a comparison and the change that follows it one step.
	mu        sync.Mutex
	byName    *cache.LRUExpireCache
	lastSweep time.Time
}

func newRecentResults() *recentResults {
	return &recentResults{byName: cache.NewLRUExpireCache(maxRecentResults), lastSweep: time.Now()}
}

// get returns nil if there is no result for name.
func (r *recentResults) get(name types.NamespacedName) Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sweep()
	return r.find(name)
}

// add keeps a copy of result, unless a concurrent call has left a newer one.
func (r *recentResults) add(name types.NamespacedName, result Object) {
	result = deepCopy(result)
	r.mu.Lock()
	defer r.mu.Unlock()
	if kept := r.find(name); kept == nil || !isAhead(kept, result) {
		r.byName.Add(name, result, recentResultExpiry)
	}
}

// forget drops result, unless a concurrent call has replaced it.
func (r *recentResults) forget(name types.NamespacedName, result Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.find(name) == result {
		r.byName.Remove(name)
	}
}

func (r *recentResults) find(name types.NamespacedName) Object {
	value, _ := r.byName.Get(name)
	result, _ := value.(Object)
	return result
}

// sweep frees expired results. By itself the LRU cache frees one only when it is
// asked for, and nobody asks for a deleted object.
func (r *recentResults) sweep() {
	if time.Since(r.lastSweep) < recentResultExpiry {
		return
	}
	r.lastSweep = time.Now()
	unexpired := sets.New(r.byName.Keys()...)
	r.byName.RemoveAll(func(name any) bool { return !unexpired.Has(name) })
}

// isAhead reports whether result is a later state of other, or of an object that
// has taken its name.
func isAhead(result, other Object) bool {
	isLater := isOlder(versionOf(other), versionOf(result))
	if result.GetUID() == other.GetUID() {
		// Removing the last finalizer is answered under the old resourceVersion.
		return isLater || versionOf(other) == versionOf(result) && awaitsDeletion(result)
	}
	// Versions alone would mislead after etcd is restored, and in a test's fixtures.
	created := other.GetCreationTimestamp()
	return isLater && !created.IsZero() && !created.After(result.GetCreationTimestamp().Time)
}
