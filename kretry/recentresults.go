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

// A recentResult is an object that the server gave a writer.
type recentResult struct {
	object Object
	// cachedUID is the UID that the lister showed when the call began. If it is not
	// object's, it belongs to an earlier object of the same name.
	cachedUID types.UID
}

// isAheadOf reports whether the result is newer than other. Removing the last
// finalizer is answered under the old resourceVersion.
func (r *recentResult) isAheadOf(other Object) bool {
	own, others := versionOf(r.object), versionOf(other)
	return isOlder(others, own) || others == own && awaitsDeletion(r.object)
}

// follows reports whether the result is of cached's object, or of its replacement.
func (r *recentResult) follows(cached Object) bool {
	return cached.GetUID() == r.object.GetUID() || cached.GetUID() == r.cachedUID
}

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
func (r *recentResults) get(name types.NamespacedName) *recentResult {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sweep()
	return r.find(name)
}

// add keeps a copy of obj, unless a concurrent call has left a newer result.
func (r *recentResults) add(name types.NamespacedName, obj Object, cachedUID types.UID) {
	if versionOf(obj) == 0 {
		return // a dry run, or a version that cannot be ordered
	}
	result := &recentResult{object: deepCopy(obj), cachedUID: cachedUID}
	r.mu.Lock()
	defer r.mu.Unlock()
	if kept := r.find(name); kept == nil || !kept.isAheadOf(obj) {
		r.byName.Add(name, result, recentResultExpiry)
	}
}

// forget drops result, unless a concurrent call has replaced it.
func (r *recentResults) forget(name types.NamespacedName, result *recentResult) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.find(name) == result {
		r.byName.Remove(name)
	}
}

func (r *recentResults) find(name types.NamespacedName) *recentResult {
	value, _ := r.byName.Get(name)
	result, _ := value.(*recentResult)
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
