package v1

import (
	"fmt"
	"net/netip"
)

// Allocate records an address for owner in the pool's status and returns it. An
// owner that has one keeps it.
func (p *AddressPool) Allocate(owner string) (string, error) {
	if address, ok := p.Status.Allocations[owner]; ok {
		return address, nil
	}
	network, err := netip.ParsePrefix(p.Spec.CIDR)
	if err != nil {
		return "", fmt.Errorf("spec.cidr: %w", err)
	}
	taken := make(map[string]bool, len(p.Status.Allocations))
	for _, address := range p.Status.Allocations {
		taken[address] = true
	}
	for address := network.Masked().Addr().Next(); network.Contains(address); address = address.Next() {
		if taken[address.String()] {
			continue
		}
		if p.Status.Allocations == nil {
			p.Status.Allocations = map[string]string{}
		}
		p.Status.Allocations[owner] = address.String()
		return address.String(), nil
	}
	return "", fmt.Errorf("all addresses of %s are taken", network)
}
