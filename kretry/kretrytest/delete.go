package kretrytest

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/utils/ptr"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/internal/change"
)

func (s *Server) delete(at location, opts metav1.DeleteOptions) error {
	faults := []faultKind{rivalWrite}
	// Only a precondition lets a new resourceVersion fail a delete.
	if opts.Preconditions != nil && opts.Preconditions.ResourceVersion != nil {
		faults = append(faults, forcedConflict)
	}
	obj, err := s.loadAfterFault(at, faults...)
	if err != nil {
		return err
	}
	return s.deleteLoaded(at, obj, opts)
}

func (s *Server) deleteLoaded(at location, obj kretry.Object, opts metav1.DeleteOptions) error {
	switch p := ptr.Deref(opts.Preconditions, metav1.Preconditions{}); {
	case p.UID != nil && *p.UID != obj.GetUID():
		return wrongUID(at, *p.UID)
	case p.ResourceVersion != nil && *p.ResourceVersion != obj.GetResourceVersion():
		return wrongVersion(at, *p.ResourceVersion, obj)
	case len(opts.DryRun) > 0:
		return nil
	}
	isPod, seconds := at.isIn("pods"), int64(0)
	if isPod {
		var pod corev1.Pod
		if err := change.Convert(obj, &pod); err != nil {
			return err
		}
		seconds = gracePeriod(&pod, opts.GracePeriodSeconds)
	}
	// Watches see a Pod terminate even if it is removed at once.
	if (isPod || len(obj.GetFinalizers()) > 0) && markTerminating(obj, seconds) {
		if _, err := s.save(at, obj, ""); err != nil {
			return err
		}
	}
	if obj.GetDeletionTimestamp() == nil || readyForRemoval(obj) {
		return s.remove(at)
	}
	return nil
}

func (s *Server) deleteCollection(action clienttesting.DeleteCollectionActionImpl) error {
	for _, obj := range s.selected(selection{action.Resource, action.Namespace, action.ListRestrictions.Labels, action.ListRestrictions.Fields}) {
		if err := s.deleteLoaded(locationOf(action.Resource, obj), obj, action.DeleteOptions); err != nil {
			return err
		}
		s.drainTrackerWatches()
	}
	return nil
}

// gracePeriod returns the seconds that pod has to shut down. It gets none unless it
// is on a node and has not finished.
func gracePeriod(pod *corev1.Pod, requested *int64) int64 {
	seconds := ptr.Deref(cmp.Or(requested, pod.DeletionGracePeriodSeconds, pod.Spec.TerminationGracePeriodSeconds), corev1.DefaultTerminationGracePeriodSeconds)
	running := pod.Spec.NodeName != "" && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
	switch {
	case !running && pod.DeletionTimestamp == nil:
		return 0
	case seconds < 0:
		return 1
	}
	return seconds
}

// markTerminating starts obj's deletion or shortens its grace period, and reports
// whether it did either.
func markTerminating(obj kretry.Object, seconds int64) bool {
	began := time.Now()
	if deadline := obj.GetDeletionTimestamp(); deadline != nil {
		granted := ptr.Deref(obj.GetDeletionGracePeriodSeconds(), 0)
		if seconds >= granted {
			return false
		}
		began = deadline.Add(-time.Duration(granted) * time.Second)
	} else if obj.GetGeneration() > 0 {
		obj.SetGeneration(obj.GetGeneration() + 1)
	}
	obj.SetDeletionTimestamp(ptr.To(metav1.NewTime(began.Add(time.Duration(seconds) * time.Second)).Rfc3339Copy()))
	obj.SetDeletionGracePeriodSeconds(&seconds)
	return true
}

// readyForRemoval reports whether obj is terminating and nothing holds it back.
func readyForRemoval(obj kretry.Object) bool {
	return obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) == 0 && ptr.Deref(obj.GetDeletionGracePeriodSeconds(), 0) == 0
}
