package guard

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
)

// A space is a class of addresses, by what it takes to reach one.
type space int

const (
	// public addresses are reached by any grant that matches the host.
	public space = iota
	// private addresses need a grant that spells out the host.
	private
	// metadata addresses hand out a machine's cloud credentials, and need a grant of the address itself.
	metadata
)

type addressRanges struct {
	metadata, private     []netip.Prefix
	global, nat64, sixTo4 netip.Prefix
}

var ranges = sync.OnceValue(func() addressRanges {
	parse := func(prefixes ...string) (parsed []netip.Prefix) {
		for _, prefix := range prefixes {
			parsed = append(parsed, netip.MustParsePrefix(prefix))
		}
		return parsed
	}
	return addressRanges{
		// Link-local space, then the services that Alibaba, Azure, Oracle, AWS and Google keep outside it.
		metadata: parse("169.254.0.0/16", "fe80::/10",
			"100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32", "fd00:ec2::/32", "fd20:ce::254/128"),
		private: parse("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "172.16.0.0/12", "192.0.0.0/24",
			"192.0.2.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
			"2001::/23", "2001:db8::/32", "3fff::/20"),
		global: netip.MustParsePrefix("2000::/3"),
		nat64:  netip.MustParsePrefix("64:ff9b::/96"),
		sixTo4: netip.MustParsePrefix("2002::/16"),
	}
})

func spaceOf(address netip.Addr) space {
	address = address.Unmap().WithZone("")
	r, raw := ranges(), address.As16()
	holds := func(prefix netip.Prefix) bool { return prefix.Contains(address) }
	switch {
	// These two carry an IPv4 address, to which a gateway passes the connection on.
	case holds(r.nat64):
		return spaceOf(netip.AddrFrom4([4]byte(raw[12:])))
	case holds(r.sixTo4):
		return spaceOf(netip.AddrFrom4([4]byte(raw[2:])))
	case slices.ContainsFunc(r.metadata, holds):
		return metadata
	case slices.ContainsFunc(r.private, holds), !address.Is4() && !holds(r.global):
		return private
	}
	return public
}

// isInternalName reports whether a name has a form that public DNS does not serve.
func isInternalName(host string) bool {
	dot := strings.LastIndexByte(host, '.')
	return dot < 0 || slices.Contains([]string{"arpa", "corp", "home", "internal", "lan", "local", "localdomain", "localhost", "svc"}, host[dot+1:])
}
