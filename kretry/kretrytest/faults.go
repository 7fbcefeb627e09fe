package kretrytest

import (
	"fmt"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/retry-gen/retry-gen/kretry"
)

var errLostReply = fmt.Errorf("kretrytest lost the reply: %w", io.ErrUnexpectedEOF)

// A fault befalls one write. Faults for one type happen in the order of injection.
type fault struct {
	matches func(kretry.Object) bool
	// rival edits the stored object before the write.
	rival      func(kretry.Object)
	conflicts  bool
	losesReply bool
}

// RivalWrite has edit change the stored object just before the next update or
// patch of a T, as another writer would between a read and a write. The edit may
// touch spec and status alike. It must not call the clientset, which is locked.
func RivalWrite[T kretry.Object](s *Server, edit func(T)) {
	inject[T](s, fault{rival: func(obj kretry.Object) { edit(obj.(T)) }})
}

// Conflicts makes the next n updates or patches of a T, or of its subresources,
// fail with a 409. Each gives the object a new resourceVersion.
func Conflicts[T kretry.Object](s *Server, n int) {
	for range n {
		inject[T](s, fault{rival: func(kretry.Object) {}, conflicts: true})
	}
}

// LoseReply lets the next create, update or patch of a T take effect, but fail
// as if the connection had broken before the answer.
func LoseReply[T kretry.Object](s *Server) {
	inject[T](s, fault{losesReply: true})
}

// Pending counts the injected faults that have not happened yet. A test that
// checks for zero knows that it reached the path that it meant to.
func (s *Server) Pending() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.faults)
}

func inject[T kretry.Object](s *Server, f fault) {
	f.matches = func(obj kretry.Object) bool {
		_, ok := obj.(T)
		return ok
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, f)
}

// takeFault returns the next fault for obj, or the zero one.
func (s *Server) takeFault(obj kretry.Object, creating bool) fault {
	index := slices.IndexFunc(s.faults, func(f fault) bool { return f.matches(obj) })
	if index < 0 || creating && !s.faults[index].losesReply {
		return fault{}
	}
	f := s.faults[index]
	s.faults = slices.Delete(s.faults, index, index+1)
	return f
}

// write runs an update or patch of an existing object, under the next fault.
func (s *Server) write(at slot, apply func(at slot, old kretry.Object) (kretry.Object, error)) (kretry.Object, error) {
	old, err := s.load(at)
	if err != nil {
		return nil, err
	}
	f := s.takeFault(old, false)
	if f.rival != nil {
		edited := old.DeepCopyObject().(kretry.Object)
		f.rival(edited)
		edited.SetGeneration(nextGeneration(old, edited))
		if old, err = s.store(at, edited, metav1.UpdateOptions{}); err != nil {
			return nil, err
		}
	}
	if f.conflicts {
		return nil, conflict(at, "kretrytest injected a conflict")
	}
	answer, err := apply(at, old)
	if f.losesReply {
		return nil, errLostReply
	}
	return answer, err
}
