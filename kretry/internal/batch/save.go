package batch

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// A Share is one caller's part in a save. The batch keeps its turn until every
// caller is done, so that the next batch cannot spoil a resend.
type Share[R any] struct {
	save  *save[R]
	sends int
	leave func()
}

// Send returns the result of the save, and on later calls that of a resend. Every
// caller's n-th Send shares one request, so that all learn of a resend that works.
// After an error, the request may have been made or may still be running.
func (s *Share[R]) Send(ctx context.Context) (result R, err error) {
	r := s.save.request(s.sends)
	s.sends++
	select {
	case <-r.done:
		return r.result, r.err
	case <-ctx.Done():
		return result, ctx.Err()
	}
}

// Done ends the caller's part. It does nothing on a nil Share.
func (s *Share[R]) Done() {
	if s != nil {
		s.leave()
	}
}

type save[R any] struct {
	do       func() R
	mu       sync.Mutex
	requests []*request[R]
}

func (s *save[R]) request(n int) *request[R] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n == len(s.requests) {
		s.requests = append(s.requests, start(s.do))
	}
	return s.requests[n]
}

// wait returns once no request is running. Every caller has left by then.
func (s *save[R]) wait() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		<-r.done
	}
}

// A request is a load or a save, on a goroutine of its own.
type request[T any] struct {
	done   chan struct{}
	result T
	// err is set if the request panicked or ended its goroutine.
	err error
}

var errNoReturn = errors.New("the client did not return")

func start[T any](do func() T) *request[T] {
	r := &request[T]{done: make(chan struct{}), err: errNoReturn}
	go func() {
		defer close(r.done)
		defer func() {
			// No caller could recover a panic on this goroutine.
			if cause := recover(); cause != nil {
				r.err = fmt.Errorf("the client panicked: %v", cause)
			}
		}()
		r.result = do()
		r.err = nil
	}()
	return r
}
