package guard

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
)

func TestUploadAddresses(t *testing.T) {
	for _, test := range []struct {
		host, address, operator string
		allowed                 bool
	}{
		{"a.example", "93.184.216.34", "", true},
		{"a.example", "10.0.0.1", "", false},
		{"a.example", "10.0.0.1", "*", false},
		{"a.example", "10.0.0.1", "a.example", true},
		{"a.example", "10.0.0.1", "10.0.0.1:443", true},
		{"a.example", "::ffff:10.0.0.1", "10.0.0.0/8", true},
		{"10.0.0.2", "10.0.0.2", "10.0.0.1", false},
		{"169.254.1.1", "169.254.1.1", "0.0.0.0/0", false},
		{"169.254.1.1", "169.254.1.1", "169.254.1.1", true},
	} {
		g := New(Options{Toolset: config.Toolset{Allow: config.Allow{Net: []string{test.host}}}, Upload: &Upload{PrivateHosts: strings.Fields(test.operator)}})
		if err := g.CheckAddress(NewEndpoint(test.host, 443), netip.MustParseAddr(test.address)); (err == nil) != test.allowed {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

func TestCommonHosts(t *testing.T) {
	for _, test := range [][3]string{
		{"*", "a.example", "a.example"},
		{"*", "*.example:8", "*.example:8"},
		{"*.a.example", "*.example", "*.a.example"},
		{"*.example:8", "a.example", "a.example:8"},
		{"[::1]", "[::1]:8", "[::1]:8"},
		{"a.example:8", "a.example:9", ""},
		{"*.a.example", "a.example", ""},
		{"a.example", "b.example", ""},
	} {
		for first := range 2 {
			if got := strings.Join(CommonHosts(test[first:first+1], test[1-first:2-first]), " "); got != test[2] {
				t.Errorf("%q: got %q", test, got)
			}
		}
	}
}
