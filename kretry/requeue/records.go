package requeue

import "time"

// record is what a Pacer knows of one object. client-go's per-item limiters
// would hold the interval, but they forget an object only when told to, and
// their maps never shrink.
type record struct {
	// interval is the backoff after the last failure, or 0 since a success.
	interval time.Duration
	retryAt  time.Time
	// conflictsInARow counts the reconciles since the last that ended otherwise.
	conflictsInARow int
	// quietUsed counts the quiet conflicts of the period that ends at quietEnds.
	quietUsed int
	quietEnds time.Time
	// tokenAt is when the token that the object has reserved is due.
	tokenAt time.Time
	// dueAt is when the object was last told to come back, on the idle clock.
	dueAt time.Time
}

// idleClock stands still while any reconcile runs. Records expire by it, because
// a key that is overdue while the workers are busy is most likely waiting in the
// queue. Forgetting that key would cost it its token and its backoff.
type idleClock struct {
	running int
	// now is what the clock showed at the real time advancedAt.
	now, advancedAt time.Time
}

// advance returns the real time. It must be called before running changes.
func (c *idleClock) advance() time.Time {
	now := time.Now()
	if c.running == 0 {
		c.now = c.now.Add(now.Sub(c.advancedAt))
	}
	c.advancedAt = now
	return now
}

// expired reports whether r can be dropped.
func (p *Pacer[K]) expired(r record, now time.Time) bool {
	if now.Before(r.quietEnds) {
		return false
	}
	expectedBack := r.interval != 0 || r.conflictsInARow != 0 || !r.tokenAt.IsZero()
	return !expectedBack || p.idle.now.Sub(r.dueAt) >= p.expiry
}

// update lets decide change key's record under the lock, and returns the delay
// that it chose.
func (p *Pacer[K]) update(key K, decide func(r *record, now time.Time) time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, r := p.idle.advance(), p.records[key]
	if p.expired(r, now) {
		r = record{}
	}
	delay := decide(&r, now)
	if due := p.idle.now.Add(delay); due.After(r.dueAt) {
		r.dueAt = due
	}
	if p.expired(r, now) {
		delete(p.records, key)
	} else {
		p.keep(key, r)
	}
	return delay
}

func (p *Pacer[K]) keep(key K, r record) {
	if p.records == nil {
		p.records = map[K]record{}
		time.AfterFunc(p.expiry, p.sweep)
	}
	p.records[key] = r
}

// sweep moves the live records to a new map, since deleting frees no buckets.
func (p *Pacer[K]) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, old := p.idle.advance(), p.records
	p.records = nil
	for key, r := range old {
		if !p.expired(r, now) {
			p.keep(key, r)
		}
	}
}
