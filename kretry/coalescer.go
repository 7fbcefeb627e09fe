package kretry

import (
	"reflect"
	"sync/atomic"

	"github.com/retry-gen/retry-gen/kretry/internal/turn"
)

// A Coalescer lets concurrent calls to one object share a write. Make one for each
// cluster, and give it to calls with [WithCoalescer]. It serves any number of
// clients and objects, and holds nothing for an idle one.
//
// Calls that arrive while another is under way form a batch. The batch reads the
// object once, runs each mutate on a copy of the last one's result, in order of
// arrival unless time is short, and stores them all with one request. The promise holds for each
// caller, whose limits, classifier and result stay its own. A lone caller never
// waits for company.
//
// Calls are merged only if they go through the same underlying client to the same
// name and endpoint, with the same write options, and never if their known UIDs differ.
//
// A mutate may see an object that the server has not yet defaulted, admitted or
// given a new generation, and admission and watchers see only the net change. The
// write is canceled only when the last call leaves. docs/calls.md has the other rules.
type Coalescer struct {
	// Each queue passes its latest batch from one caller to the next.
	queues turn.Queues[batchKey, *batch]
	// arrivals numbers the callers that wait, to tell who came before a read.
	arrivals atomic.Uint64
}

// NewCoalescer returns a Coalescer that is ready for concurrent use.
func NewCoalescer() *Coalescer { return &Coalescer{} }

// batchKey is equal for the calls that may share a write.
type batchKey struct {
	client                             any
	objectType                         reflect.Type
	kind, namespace, name, subresource string
	fieldManager, fieldValidation      string
	method                             writeMethod
}

func (c *call) mayShareWrite() bool {
	return c.coalescer != nil && c.verb != verbDelete && c.generation == nil && c.ifUnchanged == nil && !c.dryRun() && isComparable(c.identity)
}
