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

// change is one write. before is nil for a creation, and after for a deletion.
type change struct {
	resource      schema.GroupVersionResource
	version       int64
	before, after kretry.Object
}

// watcher is one open watch. The Server's lock guards backlog.
type watcher struct {
	selection
	// since is the version after which changes are sent.
	since  int64
	result chan watch.Event
	// backlog holds the events that result has had no room for.
	backlog     []watch.Event
	backlogGrew chan struct{}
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
	w := &watcher{
		selection: selection{request.Resource, request.Namespace, restrictions.Labels, restrictions.Fields},
		since:     since, result: make(chan watch.Event, watch.DefaultChanSize), backlogGrew: make(chan struct{}, 1),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Opened first, so that no edit falls between the initial events and the rest.
	if w.trackerWatch, err = s.tracker.Watch(w.resource, w.namespace); err != nil {
		return true, nil, err
	}
	current := s.selected(w.selection)
	if since == 0 {
		for _, obj := range current {
			w.send(watch.Added, obj)
		}
	} else {
		for _, past := range s.collection(w.resource).history {
			w.notify(past)
		}
	}
	s.watchers[w] = struct{}{}
	go s.serve(w)
	return true, w, nil
}

// notify sends an event if the change concerns this watch. An object that enters or
// leaves the selection is reported as added or deleted.
func (w *watcher) notify(c change) {
	if c.resource != w.resource || c.version <= w.since {
		return
	}
	switch was, is := w.matches(c.before), w.matches(c.after); {
	case was && is:
		w.send(watch.Modified, clone(c.after))
	case is:
		w.send(watch.Added, clone(c.after))
	case was:
		last := clone(c.before)
		last.SetResourceVersion(formatVersion(c.version))
		w.send(watch.Deleted, last)
	}
}

// send never waits. If there is room, the event can be read as soon as the write
// returns, as on a plain fake.
func (w *watcher) send(eventType watch.EventType, obj kretry.Object) {
	event := watch.Event{Type: eventType, Object: obj}
	if len(w.backlog) == 0 && len(w.result) < cap(w.result) {
		w.result <- event
		return
	}
	w.backlog = append(w.backlog, event)
	select {
	case w.backlogGrew <- struct{}{}:
	default:
	}
}

// serve passes on the backlog and edits of the tracker until the watch is stopped.
func (s *Server) serve(w *watcher) {
	for {
		var result chan<- watch.Event
		var next watch.Event
		s.locked(func() {
			if len(w.backlog) > 0 {
				result, next = w.result, w.backlog[0]
			}
		})
		select {
		case result <- next:
			s.locked(func() { w.backlog = w.backlog[1:] })
		case <-w.backlogGrew:
		case edit, open := <-w.trackerWatch.ResultChan():
			if !open {
				s.locked(func() { delete(s.watchers, w) })
				close(w.result)
				return
			}
			s.locked(func() { s.noticeEdit(w.resource, edit) })
		}
	}
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// noticeEdit loads the object that the tracker reported, which publishes a test's
// edit of it. If the Server made the edit itself, there is nothing new to publish.
func (s *Server) noticeEdit(resource schema.GroupVersionResource, edit watch.Event) {
	if obj, ok := edit.Object.(kretry.Object); ok {
		_, _ = s.load(location{resource, obj.GetNamespace(), obj.GetName()})
	}
}

// drainTrackerWatches keeps the Server's own writes from overflowing the tracker's
// watches, which serve cannot be relied on to read in time.
func (s *Server) drainTrackerWatches() {
	for w := range s.watchers {
		for range len(w.trackerWatch.ResultChan()) {
			select {
			case edit := <-w.trackerWatch.ResultChan():
				s.noticeEdit(w.resource, edit)
			default:
			}
		}
	}
}
