package v1

import (
	"context"

	networkv1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/network/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

// AddressPoolExpansion is hand-written, so it embeds the retry methods itself.
type AddressPoolExpansion interface {
	AddressPoolRetryExpansion

	// Allocate returns the address that owner has in the pool, taking a free one
	// if it has none.
	Allocate(ctx context.Context, pool, owner string) (string, error)
}

func (c *addressPools) Allocate(ctx context.Context, pool, owner string) (string, error) {
	return AllocateAddress(ctx, c, pool, owner)
}

// AllocateAddress implements Allocate for the real client and for the fake.
func AllocateAddress(ctx context.Context, client AddressPoolRetryExpansion, pool, owner string) (string, error) {
	stored, err := client.UpdateStatusWithRetry(ctx, pool, func(p *networkv1.AddressPool) error {
		_, err := p.Status.Allocate(p.Spec.CIDR, owner)
		return err
	}, kretry.Idempotent())
	if err != nil {
		return "", err
	}
	return stored.Status.Allocations[owner], nil
}
