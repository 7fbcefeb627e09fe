package fake

import (
	"context"

	networkv1 "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/network/v1"
)

func (c *fakeAddressPools) Allocate(ctx context.Context, pool, owner string) (string, error) {
	return networkv1.AllocateAddress(ctx, c, pool, owner)
}
