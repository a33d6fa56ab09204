package guard

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	connectTimeout = 10 * time.Second
	maxHostLength  = 253
)

// An Endpoint is a host and a port that a tool wants to reach.
type Endpoint struct {
	host    string
	address netip.Addr // valid if the host is an IP address
	port    int
}

// NewEndpoint takes a name or an IP address, which may be in brackets.
func NewEndpoint(host string, port int) Endpoint {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return endpointAt(address, port)
	}
	return Endpoint{host: host, port: port}
}

func endpointAt(address netip.Addr, port int) Endpoint {
	address = address.Unmap().WithZone("")
	if address.Is6() {
		return Endpoint{"[" + address.String() + "]", address, port}
	}
	return Endpoint{address.String(), address, port}
}

// String spells the endpoint as a grant, which leaves out the web's two usual ports.
func (e Endpoint) String() string {
	if e.port == 0 || e.port == 80 || e.port == 443 {
		return e.host
	}
	return e.host + ":" + string(strconv.AppendInt(make([]byte, 0, 8), int64(e.port), 10))
}

// A hostPattern is a net grant. Its host may be "*" or start with "*.", and port 0 stands for any.
type hostPattern Endpoint

func parseHosts(grants []string) []hostPattern {
	patterns := make([]hostPattern, 0, len(grants))
	for _, grant := range grants {
		if host, digits, err := net.SplitHostPort(grant); err != nil {
			patterns = append(patterns, hostPattern(NewEndpoint(grant, 0)))
		} else if port, err := strconv.Atoi(digits); err == nil {
			patterns = append(patterns, hostPattern(NewEndpoint(host, port)))
		}
	}
	return patterns
}

func (p hostPattern) takesPort(port int) bool { return p.port == 0 || p.port == port }

// names reports whether the pattern spells out the endpoint's host.
func (p hostPattern) names(e Endpoint) bool {
	return p.takesPort(e.port) && p.host == e.host && !strings.HasPrefix(p.host, "*")
}

func (p hostPattern) matches(e Endpoint) bool {
	if suffix, wild := strings.CutPrefix(p.host, "*"); wild {
		return p.takesPort(e.port) && strings.HasSuffix(e.host, suffix)
	}
	return p.names(e)
}

func (e Endpoint) matchedBy(patterns []hostPattern) bool {
	return slices.ContainsFunc(patterns, func(p hostPattern) bool { return p.matches(e) })
}

func (e Endpoint) namedBy(patterns []hostPattern) bool {
	return slices.ContainsFunc(patterns, func(p hostPattern) bool { return p.names(e) })
}

// CheckHost returns a [Denial] unless a grant covers the endpoint. It asks no DNS server, so a name that
// passes can still be refused by [Guard.Dial].
func (g *Guard) CheckHost(e Endpoint) error {
	switch {
	case e.host == "" || len(e.host) > maxHostLength || strings.Contains(e.host, "*"):
		return &Denial{Action: "reach a host whose name is not valid"}
	case g.options.Upload != nil && g.options.Upload.Offline:
		return &Denial{Action: "reach " + e.String(), Hint: "An upload is first loaded with no I/O, so do this when the tool is called"}
	case !e.matchedBy(g.hosts):
		if err := g.checkHostForSecrets(e); err != nil {
			return err
		}
		return g.denyHost(e, e, "")
	case e.address.IsValid():
		return g.CheckAddress(e, e.address)
	}
	return g.checkHostForSecrets(e)
}

// CheckAddress returns a [Denial] unless the tool may connect to an address that the endpoint's name led to.
func (g *Guard) CheckAddress(e Endpoint, address netip.Addr) error {
	resolved := endpointAt(address, e.port)
	switch space := spaceOf(address); {
	case space != public && g.options.Upload != nil && !g.options.Upload.admits(e, resolved, space):
		return denyPrivate(e)
	case space == public, resolved.namedBy(g.hosts), space == private && e.namedBy(g.hosts):
		return nil
	case space == private:
		return g.denyHost(e, e, privateHint)
	}
	return g.denyHost(e, resolved, "It is at a link-local or cloud metadata address, which must itself be named")
}

const privateHint = "A wildcard covers public hosts only, and this one is private"

func (g *Guard) denyHost(e, needed Endpoint, hint string) *Denial {
	denial := g.deny("reach "+e.String(), "net", needed.String())
	denial.Hint = strings.Trim(hint+". "+denial.Hint, ". ")
	return denial
}

// Dial opens a TCP connection, or returns an error that wraps a [Denial]. Each address is checked as it is
// about to be connected to, so an answer from DNS cannot change between the check and its use.
func (g *Guard) Dial(ctx context.Context, host string, port int) (net.Conn, error) {
	e := NewEndpoint(host, port)
	if err := g.CheckHost(e); err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: connectTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		resolved, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return g.CheckAddress(e, resolved.Addr())
	}}
	return dialer.DialContext(ctx, "tcp", net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(port)))
}

// CheckProxied stands in for the checks of [Guard.Dial] where a proxy will do the dialling.
// A name that only a wildcard covers is looked up here too. Networks with a proxy often have no DNS for
// public names, so one that is not found passes, unless it has the form of an internal name.
func (g *Guard) CheckProxied(ctx context.Context, e Endpoint) error {
	if err := g.CheckHost(e); err != nil || e.address.IsValid() || e.namedBy(g.hosts) && g.options.Upload.trusts(e) {
		return err
	}
	if isInternalName(e.host) {
		if !g.options.Upload.trusts(e) {
			return denyPrivate(e)
		}
		return g.denyHost(e, e, privateHint)
	}
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", e.host)
	for _, address := range addresses {
		if err := g.CheckAddress(e, address); err != nil {
			return err
		}
	}
	return nil
}
