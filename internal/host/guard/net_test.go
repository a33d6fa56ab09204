package guard

import (
	"errors"
	"net/netip"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
)

// Nothing here touches the network: the address is what DNS is supposed to have answered.
func TestHostRules(t *testing.T) {
	for _, c := range []struct {
		grants, host string
		port         int
		address      string
		// needs is the grant that the denial names, or empty if there is no denial.
		needs string
	}{
		{"", "api.example.com", 443, "", "api.example.com"},
		{"api.example.com", "API.Example.com.", 8443, "8.8.8.8", ""},
		{"api.example.com:443", "api.example.com", 8443, "", "api.example.com:8443"},
		{"example.com", "api.example.com", 443, "", "api.example.com"},
		{"*.example.com", "a.b.example.com", 443, "2606:4700::1", ""},
		{"*.example.com", "example.com", 443, "", "example.com"},
		{"*.example.com", "notexample.com", 443, "", "notexample.com"},
		{"*.example.com", "db.example.com", 5432, "10.0.0.5", "db.example.com:5432"},
		{"*:443", "example.com", 22, "", "example.com:22"},
		{"*", "8.8.8.8", 53, "", ""},
		{"*", "127.0.0.1", 9090, "", "127.0.0.1:9090"},
		{"*", "0.0.0.0", 80, "", "0.0.0.0"},
		{"*", "[::1]", 80, "", "[::1]"},
		{"*", "[::ffff:7f00:1]", 80, "", "127.0.0.1"},
		{"*", "[64:ff9b::a00:1]", 80, "", "[64:ff9b::a00:1]"},
		{"*", "[64:ff9b::808:808]", 80, "", ""},
		{"*", "[2002:c0a8:101::]", 80, "", "[2002:c0a8:101::]"},
		{"*", "a.example", 80, "100.64.0.1", "a.example"},
		{"*", "a.example", 80, "fd12::1", "a.example"},
		{"* 10.0.0.5", "a.example", 80, "10.0.0.5", ""},
		{"db.internal", "db.internal", 5432, "10.0.0.5", ""},
		{"[0:0::1]:80", "::1", 80, "", ""},
		{"127.0.0.1:80", "127.0.0.1", 81, "", "127.0.0.1:81"},
		{"a.example", "a.example", 80, "169.254.169.254", "169.254.169.254"},
		{"a.example", "a.example", 80, "::ffff:169.254.169.254", "169.254.169.254"},
		{"a.example", "a.example", 80, "fe80::1%eth0", "[fe80::1]"},
		{"a.example", "a.example", 80, "fd00:ec2::254", "[fd00:ec2::254]"},
		{"*", "168.63.129.16", 80, "", "168.63.129.16"},
		{"a.example 169.254.169.254", "a.example", 80, "169.254.169.254", ""},
	} {
		g := New(Options{Toolset: config.Toolset{Allow: config.Allow{Net: strings.Fields(c.grants)}}})
		endpoint := NewEndpoint(c.host, c.port)
		err := g.CheckHost(endpoint)
		if err == nil && c.address != "" {
			err = g.CheckAddress(endpoint, netip.MustParseAddr(c.address))
		}
		needs := ""
		if denial, ok := errors.AsType[*Denial](err); ok {
			needs = denial.Grant.Value
		}
		if needs != c.needs {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestInternalNames(t *testing.T) {
	for host, want := range map[string]bool{"wiki": true, "db.corp": true, "x.svc.cluster.local": true, "example.com": false} {
		if isInternalName(host) != want {
			t.Errorf("isInternalName(%q) is not %v", host, want)
		}
	}
}
