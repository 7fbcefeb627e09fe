package kretry

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// reply is the answer to one request.
type reply struct {
	object Object
	err    error
	// The rest is set only beside err.
	hint time.Duration // the wait that the server asked for
	took time.Duration // from the start of the attempt
	// jitter, in [0, 1), is drawn here so that calls which shared the request
	// also come back together.
	jitter float64
}

func exchange(ctx context.Context, began time.Time, request func(context.Context) (Object, error)) reply {
	ctx, note := withRetryAfterNote(ctx)
	obj, err := request(ctx)
	if err == nil {
		return reply{object: obj}
	}
	return reply{err: err, hint: max(suggestedDelay(err), note.delay()), took: time.Since(began), jitter: rand.Float64()}
}

func (c *call) read(ctx context.Context, began time.Time) reply {
	return c.readWith(ctx, began, c.get)
}

func (c *call) readWith(ctx context.Context, began time.Time, get getFunc) reply {
	return exchange(ctx, began, func(ctx context.Context) (Object, error) { return get(ctx, c.name) })
}

// write is a request that comes out the same each time it is sent.
type write struct {
	request      requestKind
	base, edited Object
	// began is the start of the attempt; a resend is timed alone.
	began time.Time
	sent  bool
	do    func(context.Context) (Object, error)
}

func (w *write) send(ctx context.Context) reply {
	began := w.began
	if w.sent {
		began = time.Now()
	}
	w.sent = true
	return exchange(ctx, began, w.do)
}

func (c *call) newWrite(began time.Time, base, edited Object) *write {
	w := &write{request: updateRequest, base: base, edited: edited, began: began}
	opts := c.updateOptions
	if c.usePatch && !releasesForDeletion(base, edited) {
		data, err := mergePatch(base, edited)
		w.do = func(ctx context.Context) (Object, error) {
			if err != nil {
				return nil, fmt.Errorf("%w: %w", errNoPatch, err)
			}
			return c.patch(ctx, c.name, data, metav1.PatchOptions{
				DryRun: opts.DryRun, FieldManager: opts.FieldManager, FieldValidation: opts.FieldValidation,
			})
		}
		return w
	}
	w.do = func(ctx context.Context) (Object, error) { return c.put(ctx, edited, opts) }
	return w
}

func (c *call) newCreate(began time.Time, blank, edited Object) *write {
	opts := metav1.CreateOptions{
		DryRun: c.updateOptions.DryRun, FieldManager: c.updateOptions.FieldManager, FieldValidation: c.updateOptions.FieldValidation,
	}
	return &write{
		request: createRequest, base: blank, edited: edited, began: began,
		do: func(ctx context.Context) (Object, error) { return c.create(ctx, edited, opts) },
	}
}

// releasesForDeletion reports whether storing edited deletes the object. The
// server does not tie that deletion to a patch's resourceVersion.
func releasesForDeletion(base, edited Object) bool {
	return base.GetDeletionTimestamp() != nil && len(base.GetFinalizers()) > 0 && len(edited.GetFinalizers()) == 0
}
