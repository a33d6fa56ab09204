package hostapi

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/net/http/httpproxy"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/rawio"
	"github.com/toolrack/toolrack/internal/telemetry"
)

const (
	// maxWaiting bounds a worker's requests that have been sent and have no response yet. Others wait their turn.
	maxWaiting   = 512
	maxRedirects = 20
	// setupTimeout is for connecting to a proxy, and for a TLS handshake.
	setupTimeout = 10 * time.Second
	// headTimeout ends a request that nobody waits for any more. It is Node's.
	headTimeout = 5 * time.Minute
	idleTimeout = 30 * time.Second
	maxHeadSize = 256 << 10
)

// A client holds one worker's connections. No other worker shares them, since each was checked against these grants.
type client struct {
	direct, proxied *http.Transport
	proxyFor        func(*url.URL) (*url.URL, error)
	turns           chan struct{}
}

func newClient(g *guard.Guard) *client {
	c := &client{proxyFor: httpproxy.FromEnvironment().ProxyFunc(), turns: make(chan struct{}, maxWaiting)}
	c.direct = newTransport(func(ctx context.Context, _, address string) (net.Conn, error) {
		host, digits, _ := net.SplitHostPort(address)
		port, err := strconv.Atoi(digits)
		if err != nil {
			return nil, err
		}
		conn, err := g.Dial(ctx, host, port)
		return rawio.Conn(conn), err
	})
	// This one dials nothing but the proxy, which the host's own environment names.
	c.proxied = newTransport((&net.Dialer{Timeout: setupTimeout}).DialContext)
	c.proxied.Proxy = func(request *http.Request) (*url.URL, error) { return c.proxyFor(request.URL) }
	return c
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

func newTransport(dial dialFunc) *http.Transport {
	return &http.Transport{
		DialContext:            untilAborted(dial),
		DisableCompression:     true,
		MaxIdleConns:           maxWaiting,
		MaxIdleConnsPerHost:    maxWaiting,
		IdleConnTimeout:        idleTimeout,
		TLSHandshakeTimeout:    setupTimeout,
		ResponseHeaderTimeout:  headTimeout,
		MaxResponseHeaderBytes: maxHeadSize,
	}
}

func (c *client) Close() error {
	c.direct.CloseIdleConnections()
	c.proxied.CloseIdleConnections()
	return nil
}

// follow sends a request, and again for each redirect, and returns the last response.
func (c *client) follow(o *outgoing) (*http.Response, error) {
	select {
	case c.turns <- struct{}{}:
		defer func() { <-c.turns }()
	case <-o.exchange.ctx.Done():
		return nil, context.Canceled
	case <-o.exchange.callCancelled:
		return nil, context.Canceled
	}
	for {
		response, err := c.send(o)
		if err != nil {
			return nil, err
		}
		status, location := response.StatusCode, response.Header.Get("Location")
		if status == http.StatusUnauthorized {
			o.guard.Refused(o.call, endpointOf(o.url))
		}
		switch {
		case status == http.StatusSwitchingProtocols && o.upgrade == nil:
			err = errors.New("the server switched protocols unasked")
		case !slices.Contains([]int{301, 302, 303, 307, 308}, status), o.args.Redirect == "manual":
			return response, nil
		case o.args.Redirect == "error":
			err = errors.New("unexpected redirect")
		case location == "":
			return response, nil
		default:
			err = o.redirect(status, location)
		}
		_ = response.Body.Close()
		if err != nil {
			return nil, err
		}
	}
}

func (c *client) send(o *outgoing) (response *http.Response, err error) {
	if scheme := o.url.Scheme(); scheme != "http" && scheme != "https" {
		return nil, errors.New("URL scheme must be a HTTP(S) scheme")
	}
	to := endpointOf(o.url)
	request, err := o.prepare(to)
	if err != nil {
		return nil, err
	}
	if trail := guard.TrailOf(o.call); trail != nil {
		number := trail.Sent(o.method, to, o.shownPath())
		defer func() { noteAnswer(trail, number, response, err) }()
	}
	if telemetry.Traced(o.call) {
		host := "[redacted]"
		if o.checkSecretURL == nil {
			host = string(o.guard.Redact([]byte(o.url.Hostname())))
		}
		span := telemetry.StartFetch(o.call, request, host, o.url.DecodedPort())
		defer func() { span.EndFetch(response) }()
	}
	proxy, err := c.proxyFor(request.URL)
	if err != nil {
		return nil, err
	}
	if proxy == nil {
		return c.direct.RoundTrip(request)
	}
	if err := o.guard.CheckProxied(request.Context(), to); err != nil {
		return nil, err
	}
	if target := request.URL; target.Scheme == "http" {
		// Left to itself, net/http would tell the proxy to go to the host in the Host header.
		target.Opaque = "//" + target.Host + target.Opaque + target.RawPath
	}
	return c.proxied.RoundTrip(request)
}

// redirect turns the request into that for the next hop.
func (o *outgoing) redirect(status int, location string) error {
	// A server that copies the query into Location would otherwise carry a secret's value past the swap.
	next, err := o.url.Parse(o.guard.ConcealerFor(endpointOf(o.url)).WholeString(location))
	switch {
	case err != nil:
		return &Error{Code: "ERR_INVALID_URL", Message: "Invalid URL"}
	case o.redirects == maxRedirects:
		return errors.New("redirect count exceeded")
	case hasCredentials(next):
		return errors.New("a redirect's URL cannot include credentials")
	case o.streamed && status != http.StatusSeeOther:
		return errors.New("a streamed body cannot be sent again after a redirect")
	}
	if status == http.StatusSeeOther && o.method != http.MethodHead || status < http.StatusSeeOther && o.method == http.MethodPost {
		o.method, o.body, o.streamed = http.MethodGet, nil, false
		o.headers = slices.DeleteFunc(o.headers, func(h header) bool { return strings.HasPrefix(h.key, "content-") })
	}
	if next.Scheme() != o.url.Scheme() || next.Host() != o.url.Host() {
		o.headers = slices.DeleteFunc(o.headers, func(h header) bool {
			return slices.Contains([]string{"authorization", "cookie", "host", "proxy-authorization"}, h.key) || o.guard.HoldsPlaceholder(h.value)
		})
		if !isUpgrade(o.url, next) {
			o.diverted = "after a redirect"
		}
	}
	o.url = next
	o.redirects++
	return nil
}

// isUpgrade reports whether a redirect only moves to HTTPS on the same host.
func isUpgrade(from, to *whatwg.Url) bool {
	return to.Scheme() == "https" && from.Host() == to.Host()
}
