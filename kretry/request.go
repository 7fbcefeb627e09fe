package kretry

import (
	"context"
	"math/rand/v2"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/retry-gen/retry-gen/kretry/internal/send"
)

// An objectClient makes the requests for one object, for a call or for a batch.
type objectClient struct {
	*endpoint
	name    string
	options writeOptions
	tracer  send.Tracer
	// began is the start of the current step, not counting the wait for a turn.
	began time.Time
	heldTurns
}

func newObjectClient(e *endpoint, name string) objectClient {
	return objectClient{endpoint: e, name: name, tracer: send.Tracer{FiresHooks: isOverHTTP(e.connection)}}
}

// isOverHTTP reports whether connection is a REST client whose chain of
// transports can be followed to net/http's.
func isOverHTTP(connection any) bool {
	client, ok := connection.(*rest.RESTClient)
	if !ok || client == nil || client.Client == nil {
		return false
	}
	_, err := utilnet.DialerFor(client.Client.Transport)
	return err == nil
}

type writeOptions struct {
	usePatch bool
	update   metav1.UpdateOptions
}

func (o writeOptions) dryRun() bool { return len(o.update.DryRun) > 0 }

// reply is the answer to one request.
type reply struct {
	object Object
	// onWire says that a server answered, and not a fake client.
	onWire bool

	// The rest is set only for a failure.
	err    error
	reason Reason
	hint   time.Duration // the wait that the server asked for
	took   time.Duration // from the start of the step
	// jitter, in [0, 1), is drawn here so that calls which shared the request
	// also come back together.
	jitter float64
}

type requestFunc func(context.Context) (Object, error)

// do sends every request of the engine, and classifies it if it fails.
func (o *objectClient) do(ctx context.Context, kind requestKind, request requestFunc) reply {
	o.expectRequest()
	sent := time.Now()
	var obj Object
	result := o.tracer.Do(ctx, func(ctx context.Context) (err error) {
		obj, err = request(ctx)
		return err
	})
	o.lastRequest = time.Since(sent)
	if result.Err == nil {
		return reply{object: obj, onWire: result.Delivery != send.Untraced}
	}
	r := o.failedReply(classify(kind, kind == readRequest || o.options.dryRun(), result), result.Err)
	r.hint = max(r.hint, result.RetryAfter)
	return r
}

func (o *objectClient) failedReply(reason Reason, err error) reply {
	return reply{err: err, reason: reason, hint: suggestedDelay(err), took: time.Since(o.began), jitter: rand.Float64()}
}

func (o *objectClient) read(ctx context.Context) reply { return o.readWith(ctx, o.get) }

func (o *objectClient) readWith(ctx context.Context, get getFunc) reply {
	return o.do(ctx, readRequest, func(ctx context.Context) (Object, error) { return get(ctx, o.name) })
}

// A write is a request that comes out the same each time it is sent.
type write struct {
	request      requestKind
	source       source
	base, edited snapshot
	do           requestFunc
	// patchInstead is set on a PUT that stands in for a patch.
	patchInstead requestFunc
	// needsLiveBase marks a patch that could overwrite what a stripped object hides.
	needsLiveBase bool
}

func (o *objectClient) send(ctx context.Context, w *write) reply {
	r := o.do(ctx, w.request, w.do)
	o.tellQueue(w, r)
	return r
}

// The functions of a write hold on to nothing that changes, since a batch may
// send the write after the call that made it has returned.

func (o *objectClient) newUpdate(base, edited snapshot) (*write, error) {
	e, name, opts := o.endpoint, o.name, o.options.update
	w := &write{request: updateRequest, base: base, edited: edited}
	w.do = func(ctx context.Context) (Object, error) { return e.put(ctx, edited.object, opts) }
	if !o.options.usePatch {
		return w, nil
	}
	patch, err := e.mergePatch(base, edited)
	if err != nil {
		return nil, err
	}
	w.needsLiveBase = patch.needsLiveBase
	sendPatch := func(ctx context.Context) (Object, error) {
		return e.patch(ctx, name, patch.body, metav1.PatchOptions{
			DryRun: opts.DryRun, FieldManager: opts.FieldManager, FieldValidation: opts.FieldValidation,
		})
	}
	// Removing the last finalizer deletes the object. For a patch, the server does not
	// check the resourceVersion again as it deletes, so it could hit a newer object.
	if awaitsDeletion(edited.object) && len(base.object.GetFinalizers()) > 0 && !e.alwaysPatch {
		w.patchInstead = sendPatch
	} else {
		w.do = sendPatch
	}
	return w, nil
}

func (o *objectClient) newCreate(template, edited snapshot) *write {
	create, update := o.create, o.options.update
	opts := metav1.CreateOptions{DryRun: update.DryRun, FieldManager: update.FieldManager, FieldValidation: update.FieldValidation}
	return &write{
		request: createRequest, base: template, edited: edited,
		do: func(ctx context.Context) (Object, error) { return create(ctx, edited.object, opts) },
	}
}

// awaitsDeletion reports whether the server deletes obj instead of storing it. It
// then answers with obj, under the old resourceVersion.
func awaitsDeletion(obj Object) bool {
	grace := obj.GetDeletionGracePeriodSeconds()
	return obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) == 0 && (grace == nil || *grace == 0)
}
