// Package heartbeat renews a Heartbeat the way a kubelet renews its Lease.
package heartbeat

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

// Beater renews one Heartbeat. It is not safe for concurrent use.
type Beater struct {
	Client       exampleclient.HeartbeatInterface
	Name, Holder string

	last *examplev1.Heartbeat
}

// Beat renews the Heartbeat, creating it if need be. It starts from its own last
// write, so it takes one request unless somebody else has touched the object.
func (b *Beater) Beat(ctx context.Context) error {
	stored, err := b.Client.CreateOrUpdateWithRetry(ctx, b.Name, func(h *examplev1.Heartbeat) error {
		now := metav1.NowMicro()
		h.Spec.Holder, h.Spec.RenewTime = b.Holder, &now
		return nil
	}, kretry.From(b.last), kretry.Idempotent())
	if err != nil {
		return err // b.last stays: if it is stale by now, that costs one read
	}
	b.last = stored
	return nil
}

// Run beats once a period until ctx is done. A beat that fails, as it does while
// the server restarts, is made up for by the next.
func (b *Beater) Run(ctx context.Context, period time.Duration) {
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		beatCtx, cancel := context.WithTimeout(ctx, period)
		defer cancel()
		if err := b.Beat(beatCtx); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Info("Missed a beat", "cause", err)
		}
	}, period)
}
