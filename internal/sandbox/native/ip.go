package native

import "net/netip"

// ipFamily gives 4 or 6 for an IP address, and 0 for any other text.
func ipFamily(_ *State, a Args) (any, error) {
	switch address, _ := netip.ParseAddr(a.String(0)); {
	case address.Is4():
		return 4, nil
	case address.Is6():
		return 6, nil
	}
	return 0, nil
}
