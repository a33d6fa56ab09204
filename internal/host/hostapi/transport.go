package hostapi

import (
	"bytes"
	"context"
	"io"
	"net/http"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// A Transport sends the host's own requests for a toolset as a tool's fetch is sent: only to its hosts, and with the
// values of secrets in place of their placeholders. It follows redirects itself. The caller must redact what comes back.
type Transport struct {
	guard   *guard.Guard
	headers map[string]string
	client  *client
	// keepRedirects has a redirect returned instead of followed.
	keepRedirects bool
}

// NewTransport returns a transport that adds headers, which may hold placeholders, to every request that lacks them.
func NewTransport(g *guard.Guard, headers map[string]string) *Transport {
	return &Transport{guard: g, headers: headers, client: newClient(g)}
}

// RoundTrip implements [http.RoundTripper]. A refusal is a [guard.Denial].
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	o := &outgoing{guard: t.guard, call: request.Context(), exchange: &exchange{}, args: &sendArgs{Raw: true}, method: request.Method}
	if t.keepRedirects {
		o.args.Redirect = "manual"
	}
	o.exchange.ctx = context.WithValue(o.call, exchangeKey{}, o.exchange)
	var err error
	if request.Body != nil {
		defer request.Body.Close()
		body := bytes.NewBuffer(make([]byte, 0, max(request.ContentLength, 0)+bytes.MinRead))
		if _, err := io.Copy(body, request.Body); err != nil {
			return nil, err
		}
		o.body = body.Bytes()
	}
	if o.url, err = whatwg.Parse(request.URL.String()); err != nil {
		return nil, err
	}
	for name, values := range request.Header {
		for _, value := range values {
			if err := o.addHeader(name, value); err != nil {
				return nil, err
			}
		}
	}
	for name, value := range t.headers {
		if request.Header.Get(name) == "" {
			if err := o.addHeader(name, value); err != nil {
				return nil, err
			}
		}
	}
	if o.find("user-agent") == nil {
		o.headers = append(o.headers, header{"user-agent", "user-agent", "toolrack"})
	}
	return t.client.follow(o)
}

// CloseIdleConnections closes the connections that no request is using.
func (t *Transport) CloseIdleConnections() { _ = t.client.Close() }
