package kretry

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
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
	mu      sync.Mutex
	objects *cache.LRUExpireCache
}

func newRecentResults() *recentResults {
	return &recentResults{objects: cache.NewLRUExpireCache(maxRecentResults)}
}

// add keeps a copy of result, unless a concurrent call has left a newer one.
func (r *recentResults) add(result Object) {
	if versionOf(result) == 0 {
		return // a dry run, or a version that cannot be ordered
	}
	result = deepCopy(result)
	r.mu.Lock()
	defer r.mu.Unlock()
	if kept := r.find(result); kept == nil || kept.GetUID() != result.GetUID() || !isAhead(kept, result) {
		r.objects.Add(nameOf(result), result, recentResultExpiry)
	}
}

// newest returns the result that stands in for cached, or else cached. replaced
// says that a newer result belongs to another object of the same name.
func (r *recentResults) newest(cached Object) (obj Object, replaced bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch kept := r.find(cached); {
	case kept == nil:
	case !isAhead(kept, cached):
		r.objects.Remove(nameOf(cached))
	case kept.GetUID() != cached.GetUID():
		return cached, true
	default:
		return kept, false
	}
	return cached, false
}

func (r *recentResults) find(like Object) Object {
	value, _ := r.objects.Get(nameOf(like))
	kept, _ := value.(Object)
	return kept
}

// isAhead reports whether result is newer than other. Removing the last finalizer
// is answered under the old resourceVersion.
func isAhead(result, other Object) bool {
	return isOlder(versionOf(other), versionOf(result)) || versionOf(other) == versionOf(result) && awaitsDeletion(result)
}

func nameOf(obj Object) types.NamespacedName {
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}
