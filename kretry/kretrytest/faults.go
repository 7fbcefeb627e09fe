package kretrytest

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/retry-gen/retry-gen/kretry"
)

var errLostReply = fmt.Errorf("kretrytest lost the reply: %w", io.ErrUnexpectedEOF)

type faultKind int

const (
	rivalWrite faultKind = iota
	forcedConflict
	lostReply
)

// A fault affects one write. Faults for one type happen in the order of injection.
type fault struct {
	kind    faultKind
	matches func(kretry.Object) bool
	// edit changes the stored object before the write.
	edit func(kretry.Object)
}

// RivalWrite has edit change the stored object just before the next update, patch
// or delete of a T, as another writer would between a read and a write. The edit may
// touch spec and status alike. It must not call the clientset, which is locked.
func RivalWrite[T kretry.Object](s *Server, edit func(T)) {
	inject[T](s, fault{kind: rivalWrite, edit: func(obj kretry.Object) { edit(obj.(T)) }})
}

// Conflicts makes the next n updates or patches of a T, or of its subresources,
// fail with a 409. Each gives the object a new resourceVersion. A delete counts if
// it has a resourceVersion among its preconditions.
func Conflicts[T kretry.Object](s *Server, n int) {
	for range n {
		inject[T](s, fault{kind: forcedConflict, edit: func(kretry.Object) {}})
	}
}

// LoseReply lets the next create, update, patch, apply or delete of a T take effect,
// but fail as if the connection had broken before the answer. A write that stores
// nothing, such as a refused one or a dry run, leaves the fault pending.
func LoseReply[T kretry.Object](s *Server) {
	inject[T](s, fault{kind: lostReply})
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

// takeFault removes and returns the next fault for obj's type, if that is of one of the kinds.
func (s *Server) takeFault(obj kretry.Object, kinds ...faultKind) *fault {
	i := slices.IndexFunc(s.faults, func(f fault) bool { return f.matches(obj) })
	if i < 0 || !slices.Contains(kinds, s.faults[i].kind) {
		return nil
	}
	f := s.faults[i]
	s.faults = slices.Delete(s.faults, i, i+1)
	return &f
}

// loadAfterFault is load for a write. If a fault of one of the kinds is due, it happens first.
func (s *Server) loadAfterFault(at location, kinds ...faultKind) (kretry.Object, error) {
	old, err := s.load(at)
	if err != nil {
		return nil, err
	}
	f := s.takeFault(old, kinds...)
	if f == nil {
		return old, nil
	}
	edited := clone(old)
	f.edit(edited)
	if len(old.GetFinalizers()) > 0 && readyForRemoval(edited) {
		return nil, cmp.Or[error](s.remove(at), apierrors.NewNotFound(at.resource.GroupResource(), at.name))
	}
	edited = withoutStringData(at, edited)
	edited.SetGeneration(nextGeneration(at, old, edited))
	if edited, err = s.save(at, edited, ""); err == nil && f.kind == forcedConflict {
		return nil, conflict(at, "kretrytest injected a conflict")
	}
	return edited, err
}
