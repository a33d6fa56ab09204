package hostapi

import (
	"crypto/tls"
	"net"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// maxTLSClients bounds the sets of TLS options for which a worker keeps connections.
const maxTLSClients = 16

// tlsClients keeps connections apart by their options, so that one made without verifying serves no request that wants it.
type tlsClients struct {
	mu        sync.Mutex
	byOptions map[tlsOptions]*client
}

func (t *tlsClients) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop()
	return nil
}

func (t *tlsClients) drop() {
	for _, c := range t.byOptions {
		_ = c.Close()
	}
	clear(t.byOptions)
}

// clientFor returns the client that has a request's TLS options.
func clientFor(s *Scope, o *outgoing) (*client, error) {
	usual, options := shared(s, newClient), o.args.TLS
	if strings.EqualFold(options.ServerName, o.url.Hostname()) && o.args.Redirect == "manual" {
		options.ServerName = ""
	}
	if options == (tlsOptions{}) {
		return usual, nil
	}
	if options.ServerName != "" {
		// Where many sites share an address, this name can choose among them as the Host header does.
		o.diverted = "under another TLS server name"
		if o.checkSecretURL != nil {
			return nil, &guard.Denial{Action: "send a secret URL " + o.diverted}
		}
	}
	t := shared(s, func(*guard.Guard) *tlsClients { return &tlsClients{byOptions: map[tlsOptions]*client{}} })
	t.mu.Lock()
	defer t.mu.Unlock()
	if c, ok := t.byOptions[options]; ok {
		return c, nil
	}
	config, err := options.config(s.guard)
	if err != nil {
		return nil, err
	}
	if len(t.byOptions) == maxTLSClients {
		t.drop()
	}
	c := newClient(s.guard)
	c.turns, c.direct.TLSClientConfig, c.proxied.TLSClientConfig = usual.turns, config, config
	// The tool's options are not for the connection to the proxy itself.
	c.proxied.DialTLSContext = untilAborted((&tls.Dialer{NetDialer: &net.Dialer{Timeout: setupTimeout}}).DialContext)
	t.byOptions[options] = c
	return c, nil
}
