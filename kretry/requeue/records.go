package requeue

import "time"

// record is what a Pacer knows of one object. client-go's per-item limiters
// would hold the interval, but they forget an object only when told to, and
// their maps never shrink.
type record struct {
	// interval is the backoff after the last failure, or 0 since a success.
	interval time.Duration
	retryAt  time.Time
	// quietUsed counts the quiet conflicts of the period that ends at quietEnds.
	quietUsed int
	quietEnds time.Time
	// tokenAt is when the token that the object has reserved is due.
	tokenAt time.Time
	// dueAt is when the object was last told to come back.
	dueAt time.Time
}

// expired reports whether the record has nothing more to say.
func (r *record) expired(now time.Time, expiry time.Duration) bool {
	if now.Before(r.quietEnds) {
		return false
	}
	return r.interval == 0 && r.tokenAt.IsZero() || now.Sub(r.dueAt) >= expiry
}

// update lets decide change key's record, and returns the delay that it chose.
func (p *Pacer[K]) update(key K, decide func(r *record, now time.Time) time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, r := time.Now(), p.records[key]
	if r.expired(now, p.expiry) {
		r = record{}
	}
	delay := decide(&r, now)
	if due := now.Add(delay); due.After(r.dueAt) {
		r.dueAt = due
	}
	if r.expired(now, p.expiry) {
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
	now, old := time.Now(), p.records
	p.records = nil
	for key, r := range old {
		if !r.expired(now, p.expiry) {
			p.keep(key, r)
		}
	}
}
