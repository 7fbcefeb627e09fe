package kretrytest

import (
	"cmp"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"

	"github.com/retry-gen/retry-gen/kretry"
)

// The Server sends watch events itself. The tracker's watches count versions
// differently, keep no history, ignore selectors, and panic when a hundred events
// go unread.

// event is one write. before is nil for a creation, and after for a deletion.
type event struct {
	resource      schema.GroupVersionResource
	version       int64
	before, after kretry.Object
}

// maxUnread is how many events a watch can hold, besides those that it starts with.
const maxUnread = 10_000

// watcher is one open watch.
type watcher struct {
	selection
	// since is the version after which changes are sent.
	since  int64
	result chan watch.Event
	// trackerWatch reports the edits that a test makes directly in the tracker.
	// Stopping it ends this watch.
	trackerWatch watch.Interface
}

func (w *watcher) ResultChan() <-chan watch.Event { return w.result }

func (w *watcher) Stop() { w.trackerWatch.Stop() }

func (s *Server) watch(action clienttesting.Action) (handled bool, _ watch.Interface, err error) {
	request, ok := action.(clienttesting.WatchActionImpl)
	if !ok {
		return false, nil, nil
	}
	if request.ListOptions.SendInitialEvents != nil {
		// An informer then lists, as it does on a server without the WatchList feature.
		return true, nil, apierrors.NewBadRequest("kretrytest does not serve sendInitialEvents; list first, and watch from the list's resourceVersion")
	}
	restrictions := request.WatchRestrictions
	since, err := strconv.ParseInt(cmp.Or(restrictions.ResourceVersion, "0"), 10, 64)
	if err != nil {
		return true, nil, apierrors.NewBadRequest(fmt.Sprintf("cannot watch from resourceVersion %q, which is not a number", restrictions.ResourceVersion))
	}
	w := &watcher{selection: selection{request.Resource, request.Namespace, restrictions.Labels, restrictions.Fields}, since: since}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Opened first, so that no edit falls between the initial events and the rest.
	if w.trackerWatch, err = s.tracker.Watch(w.resource, w.namespace); err != nil {
		return true, nil, err
	}
	current := s.selected(w.selection)
	past := s.collection(w.resource).history
	if since == 0 {
		past = nil
		for _, obj := range current {
			past = append(past, event{w.resource, s.lastVersion, nil, obj})
		}
	}
	w.result = make(chan watch.Event, len(past)+maxUnread)
	s.watchers[w] = struct{}{}
	for _, c := range past {
		s.notify(w, c)
	}
	go s.followTracker(w)
	return true, w, nil
}

// notify sends an event if the change concerns w. An object that enters or leaves the
// selection is reported as added or deleted. The event can be read as soon as the
// write returns, as on a plain fake.
func (s *Server) notify(w *watcher, c event) {
	if c.resource != w.resource || c.version <= w.since {
		return
	}
	switch was, is := w.matches(c.before), w.matches(c.after); {
	case !was && !is:
	case len(w.result) == cap(w.result):
		// As on a server, a reader this far behind must watch again from its last version.
		delete(s.watchers, w)
		w.Stop()
	case !is:
		last := clone(c.before)
		last.SetResourceVersion(formatVersion(c.version))
		w.result <- watch.Event{Type: watch.Deleted, Object: last}
	case !was:
		w.result <- watch.Event{Type: watch.Added, Object: clone(c.after)}
	default:
		w.result <- watch.Event{Type: watch.Modified, Object: clone(c.after)}
	}
}

// followTracker loads each object that the tracker reports, which publishes a test's
// edit of it, until w is stopped.
func (s *Server) followTracker(w *watcher) {
	for edit := range w.trackerWatch.ResultChan() {
		s.mu.Lock()
		_, _ = s.load(locationOf(w.resource, edit.Object))
		s.mu.Unlock()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.watchers, w)
	close(w.result)
}

// drainTrackerWatches keeps the Server's own writes from overflowing the tracker's
// watches, which followTracker cannot be relied on to read in time.
func (s *Server) drainTrackerWatches() {
	for w := range s.watchers {
		for range len(w.trackerWatch.ResultChan()) {
			select {
			case edit, open := <-w.trackerWatch.ResultChan():
				if open {
					_, _ = s.load(locationOf(w.resource, edit.Object))
				}
			default:
			}
		}
	}
}
