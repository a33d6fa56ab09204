package guard

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/toolrack/toolrack/internal/config"
)

// Upload holds the operator's bounds on a toolset that a tenant wrote. Such a toolset has no files and no programs.
type Upload struct {
	// PrivateHosts are the private hosts that a grant may name: names or addresses, with or without a port, and ranges such as 10.1.0.0/16.
	PrivateHosts []string
	// SecretHosts are the hosts for which the secrets in databases' URLs were stored. One without any may go anywhere.
	SecretHosts map[string][]string
	// Offline denies every host.
	Offline bool
}

// admits says whether the operator allows an address that is not public. A metadata address must itself be named.
func (u *Upload) admits(e, resolved Endpoint, space space) bool {
	inRange := func(text string) bool {
		prefix, err := netip.ParsePrefix(text)
		return err == nil && prefix.Contains(resolved.address)
	}
	return u.trusts(resolved) || space == private && (u.trusts(e) || slices.ContainsFunc(u.PrivateHosts, inRange))
}

// trusts says whether the operator has named a host. Without an Upload, the grants are the operator's own.
func (u *Upload) trusts(e Endpoint) bool { return u == nil || e.namedBy(parseHosts(u.PrivateHosts)) }

func denyPrivate(e Endpoint) *Denial {
	return &Denial{Action: "reach " + e.String(), Hint: "It is private, and the server's operator has not allowed it for uploads"}
}

func denyUpload(action, kind, value string) *Denial {
	if kind == "net" || kind == "sql" || kind == "items" {
		return &Denial{Action: action, Hint: fmt.Sprintf("To allow it, add %q to %s under [allow] in %s and upload again", value, kind, config.FileName)}
	}
	return &Denial{Action: action, Hint: "An upload has none of the server's files, programs or variables"}
}

// CommonHosts returns the grants that cover exactly what both lists of net grants do.
func CommonHosts(first, second []string) []string {
	var common []string
	for _, a := range parseHosts(first) {
		for _, b := range parseHosts(second) {
			port := cmp.Or(a.port, b.port)
			narrow := Endpoint{host: a.host, port: port}
			if !b.matches(narrow) {
				narrow.host = b.host
			}
			if a.matches(narrow) && b.matches(narrow) {
				common = append(common, strings.TrimSuffix(narrow.host+":"+strconv.Itoa(port), ":0"))
			}
		}
	}
	return common
}
