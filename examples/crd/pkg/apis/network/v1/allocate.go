package v1

import (
	"fmt"
	"net/netip"
)

// Allocate records an address from cidr for owner and returns it. An owner that
// has one keeps it.
func (s *AddressPoolStatus) Allocate(cidr, owner string) (string, error) {
	if address, ok := s.Allocations[owner]; ok {
		return address, nil
	}
	network, err := netip.ParsePrefix(cidr)
	if err != nil {
		return "", fmt.Errorf("spec.cidr: %w", err)
	}
	taken := make(map[string]bool, len(s.Allocations))
	for _, address := range s.Allocations {
		taken[address] = true
	}
	for address := network.Masked().Addr().Next(); network.Contains(address); address = address.Next() {
		if taken[address.String()] {
			continue
		}
		if s.Allocations == nil {
			s.Allocations = map[string]string{}
		}
		s.Allocations[owner] = address.String()
		return address.String(), nil
	}
	return "", fmt.Errorf("all addresses of %s are taken", network)
}
