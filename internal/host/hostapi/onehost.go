package hostapi

import (
	"net/http"
	"strconv"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
)

// OneHost sends toolrack's own requests to addresses that others have chosen, such as a tenant's webhook.
// Each request may reach only the host that it names, under the operator's bounds on uploads. A refusal is a [guard.Denial].
type OneHost struct {
	// PrivateHosts are those that may be reached although they are not public.
	PrivateHosts []string
	// KeepRedirects has even a redirect within the host returned instead of followed.
	KeepRedirects bool
}

// Check judges an address without any I/O. Where a name leads is checked at each connection.
func (o OneHost) Check(address string) error {
	g, to, err := o.guardFor(address)
	if err != nil {
		return err
	}
	return g.CheckHost(to)
}

// RoundTrip implements [http.RoundTripper]. It asks for JSON, and keeps no connection open.
func (o OneHost) RoundTrip(request *http.Request) (*http.Response, error) {
	g, _, err := o.guardFor(request.URL.String())
	if err != nil {
		return nil, err
	}
	transport := NewTransport(g, map[string]string{"Accept": "application/json", "Connection": "close"})
	transport.keepRedirects = o.KeepRedirects
	return transport.RoundTrip(request)
}

func (o OneHost) guardFor(address string) (*guard.Guard, guard.Endpoint, error) {
	parsed, err := whatwg.Parse(address)
	if err != nil {
		return nil, guard.Endpoint{}, err
	}
	port := parsed.DecodedPort()
	// Naming the port also keeps a redirect from leaving HTTPS.
	grants := config.Allow{Net: []string{parsed.Hostname() + ":" + strconv.Itoa(port)}}
	g := guard.New(guard.Options{Toolset: config.Toolset{Allow: grants}, Env: config.FixedEnv(nil), Upload: &guard.Upload{PrivateHosts: o.PrivateHosts}})
	return g, guard.NewEndpoint(parsed.Hostname(), port), nil
}
