package kretry

import (
	"cmp"
	"reflect"
	"slices"
	"sync"
	"time"
)

// A Coalescer lets concurrent calls to one object share a write. Each mutate
// runs on a copy of the last one's result, in order of arrival, and one request
// stores them all. The promise holds for each caller, whose limits, classifier
// and result stay its own. Give it to calls with [WithCoalescer]; one Coalescer
// serves any number of clients and objects, and holds nothing for an idle one.
//
// Calls are merged only if they go through the same underlying client to the
// same object and endpoint, with the same write options. Creates, dry runs,
// terminating objects and calls with [WithGeneration] are never merged. At most
// 256 calls share a write.
//
// A mutate may see an object that the server has not yet defaulted, admitted or
// given a new generation, and admission and watchers see only the net change. If
// the server rejects it, the calls go one by one. The shared requests carry the
// context values of the call that came first, and are canceled when the last call
// leaves. After a conflict, the default backoff ends early if other calls are
// about to write anyway.
//
// A lone caller never waits for company. A caller stops waiting for its turn if
// another's mutate has run for a second, if one round has taken ten, or if its own
// [WithMaxElapsed] has passed.
type Coalescer struct {
	// mu guards every lane, member and batch too.
	mu    sync.Mutex
	lanes map[laneKey]*lane
}

// NewCoalescer returns a Coalescer that is ready for concurrent use.
func NewCoalescer() *Coalescer { return &Coalescer{} }

const (
	// maxBatch bounds the time from read to write, in which a rival spoils the
	// work of the whole batch.
	maxBatch = 256
	// mutatePatience frees a call that is nested in the mutate it waits for.
	mutatePatience = time.Second
	roundPatience  = 10 * time.Second
	// A batch gathers for this share of the last round, and no longer than
	// maxGather.
	gatherShare = 10
	maxGather   = 2 * time.Millisecond
)

// laneKey is equal for the calls that may share a write.
type laneKey struct {
	client                             any
	objectType                         reflect.Type
	kind, namespace, name, subresource string
	fieldManager, fieldValidation      string
	usePatch                           bool
}

func (c *call) laneKey() (key laneKey, mergeable bool) {
	if c.generation != nil || c.dryRun() || c.client == nil || !reflect.ValueOf(c.client).Comparable() {
		return laneKey{}, false
	}
	return laneKey{
		client: c.client, objectType: c.objectType,
		kind: c.kind, namespace: c.namespace, name: c.name, subresource: c.subresource,
		fieldManager: c.updateOptions.FieldManager, fieldValidation: c.updateOptions.FieldValidation, usePatch: c.usePatch,
	}, true
}

// A lane orders the calls to one object into rounds. A round is one call's own
// attempt, or a batch. The lane exists only while it has members.
type lane struct {
	*Coalescer
	key     laneKey
	queue   []*member // by ticket
	tickets int

	// idle is true between rounds, while every member is backing off.
	idle       bool
	roundBegan time.Time
	// mutateBegan is zero unless a mutate of this round is running.
	mutateBegan time.Time

	// present counts the members, queued or not; crowd is the most that there
	// were since the last round began.
	present, crowd int
	// gathered is closed when the crowd is back.
	gathered chan struct{}
}

func (co *Coalescer) join(key laneKey, m *member) {
	co.mu.Lock()
	defer co.mu.Unlock()
	l, exists := co.lanes[key]
	if !exists {
		if co.lanes == nil {
			co.lanes = map[laneKey]*lane{}
		}
		l = &lane{Coalescer: co, key: key, idle: true}
		co.lanes[key] = l
	}
	l.tickets++
	m.lane, m.ticket = l, l.tickets
	l.present++
	l.enqueue(m)
	if l.gathered != nil && l.crowdIsBack() {
		close(l.gathered)
		l.gathered = nil
	}
	l.crowd = max(l.crowd, l.present)
	if l.idle {
		l.nextRound()
	}
}

func (l *lane) position(m *member) (index int, queued bool) {
	return slices.BinarySearchFunc(l.queue, m.ticket, func(other *member, ticket int) int {
		return cmp.Compare(other.ticket, ticket)
	})
}

func (l *lane) enqueue(m *member) {
	index, _ := l.position(m)
	l.queue = slices.Insert(l.queue, index, m)
}

func (l *lane) crowdIsBack() bool {
	return l.present >= l.crowd || len(l.queue) >= maxBatch
}

// nextRound is called, under mu, when the lane falls free.
func (l *lane) nextRound() {
	now := time.Now()
	lastRound := now.Sub(l.roundBegan)
	if l.idle {
		lastRound, l.crowd = 0, l.present // nobody has just been released
	}
	l.roundBegan = now
	l.idle = !slices.ContainsFunc(l.queue, func(m *member) bool { return !m.due.After(now) })
	switch {
	case len(l.queue) == 0:
		delete(l.lanes, l.key)
		if len(l.lanes) == 0 {
			l.lanes = nil // a map keeps its buckets
		}
	case l.idle:
	case len(l.queue) == 1 || l.queue[0].solo:
		m := l.queue[0]
		l.queue = slices.Delete(l.queue, 0, 1)
		l.crowd = l.present
		m.holdsLane = true
		m.orders <- order{kind: orderAlone}
	default:
		if !l.crowdIsBack() {
			l.gathered = make(chan struct{})
		}
		go l.runBatch(l.gathered, min(lastRound/gatherShare, maxGather))
	}
}

// stuck reports whether the round has taken so long that waiting is pointless.
func (l *lane) stuck() bool {
	return !l.mutateBegan.IsZero() && time.Since(l.mutateBegan) >= mutatePatience ||
		time.Since(l.roundBegan) >= roundPatience
}

// timed lets the lane's other members see how long mutate has been running.
func (l *lane) timed(mutate func(Object) error) func(Object) error {
	mark := func(t time.Time) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.mutateBegan = t
	}
	return func(obj Object) error {
		mark(time.Now())
		defer mark(time.Time{})
		return mutate(obj)
	}
}
