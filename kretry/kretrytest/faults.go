package kretrytest

import (
	"fmt"
	"io"
	"slices"

	"github.com/retry-gen/retry-gen/kretry"
)

var errLostReply = fmt.Errorf("kretrytest lost the reply: %w", io.ErrUnexpectedEOF)

// A fault affects one write. Faults for one type happen in the order of injection.
type fault struct {
	matches func(kretry.Object) bool
	// rival edits the stored object before the write.
	rival      func(kretry.Object)
	conflicts  bool
	losesReply bool
}

// RivalWrite has edit change the stored object just before the next update, patch
// or delete of a T, as another writer would between a read and a write. The edit may
// touch spec and status alike. It must not call the clientset, which is locked.
func RivalWrite[T kretry.Object](s *Server, edit func(T)) {
	inject[T](s, fault{rival: func(obj kretry.Object) { edit(obj.(T)) }})
}

// Conflicts makes the next n updates or patches of a T, or of its subresources,
// fail with a 409. Each gives the object a new resourceVersion. A delete counts if
// it has a resourceVersion among its preconditions.
func Conflicts[T kretry.Object](s *Server, n int) {
	for range n {
		inject[T](s, fault{rival: func(kretry.Object) {}, conflicts: true})
	}
}

// LoseReply lets the next create, update, patch, apply or delete of a T take effect,
// but fail as if the connection had broken before the answer. A write that stores
// nothing, such as a refused one or a dry run, leaves the fault pending.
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

// nextFault returns the index of the next fault for obj's type, or -1.
func (s *Server) nextFault(obj kretry.Object) int {
	return slices.IndexFunc(s.faults, func(f fault) bool { return f.matches(obj) })
}

// takeFault removes and returns the next fault for obj's type. It takes only a lost
// reply if losesReply is set, and otherwise only another writer's edit.
func (s *Server) takeFault(obj kretry.Object, losesReply bool) (_ fault, ok bool) {
	index := s.nextFault(obj)
	if index < 0 || s.faults[index].losesReply != losesReply {
		return fault{}, false
	}
	f := s.faults[index]
	s.faults = slices.Delete(s.faults, index, index+1)
	return f, true
}

// underFault runs an update, patch or delete of old, and applies the next fault for its type.
func (s *Server) underFault(at location, old kretry.Object, write func(old kretry.Object) (kretry.Object, error)) (kretry.Object, error) {
	f, ok := s.takeFault(old, false)
	if !ok {
		return s.mayLoseReply(func() (kretry.Object, error) { return write(old) })
	}
	if err := s.writeAsRival(at, old, f.rival); err != nil {
		return nil, err
	}
	if f.conflicts {
		return nil, conflict(at, "kretrytest injected a conflict")
	}
	old, err := s.load(at)
	if err != nil {
		return nil, err
	}
	return write(old)
}

func (s *Server) writeAsRival(at location, old kretry.Object, edit func(kretry.Object)) error {
	edited := clone(old)
	edit(edited)
	edited = withoutStringData(at, edited)
	if len(old.GetFinalizers()) > 0 && readyForRemoval(edited) {
		return s.remove(at)
	}
	edited.SetGeneration(nextGeneration(at, old, edited))
	_, err := s.save(at, edited, "")
	return err
}

// mayLoseReply runs write, and fails if it stored something and LoseReply is due.
func (s *Server) mayLoseReply(write func() (kretry.Object, error)) (kretry.Object, error) {
	s.lastWritten = nil
	answer, err := write()
	if s.lastWritten != nil {
		if _, lost := s.takeFault(s.lastWritten, true); lost {
			return nil, errLostReply
		}
	}
	return answer, err
}
