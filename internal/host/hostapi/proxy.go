package hostapi

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"

	"golang.org/x/net/netutil"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// ServeProxy is an HTTP proxy to the hosts that a guard allows, until ctx ends. It is a confined program's one way to the network.
func ServeProxy(ctx context.Context, listener net.Listener, g *guard.Guard, reached func(guard.Endpoint), denied func(*guard.Denial)) {
	p := &proxy{life: ctx, guard: g, client: newClient(g), reached: reached, denied: denied, unlogged: log.New(io.Discard, "", 0)}
	defer p.client.Close()
	server := &http.Server{Handler: p, ReadHeaderTimeout: setupTimeout, MaxHeaderBytes: maxHeadSize, ErrorLog: p.unlogged}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	_ = server.Serve(netutil.LimitListener(listener, maxWaiting))
}

type proxy struct {
	life    context.Context
	guard   *guard.Guard
	client  *client
	reached func(guard.Endpoint)
	denied  func(*guard.Denial)
	// unlogged takes what net/http says of broken connections, which a program could cause without end.
	unlogged *log.Logger
}

func portOf(address *url.URL) int {
	port, _ := strconv.Atoi(address.Port()) // zero if there is none
	return cmp.Or(port, map[string]int{"http": 80, "https": 443}[address.Scheme])
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	target := *request.URL
	target.Scheme = cmp.Or(target.Scheme, "https")
	to := guard.NewEndpoint(target.Hostname(), portOf(&target))
	// The host may be behind a proxy of its own.
	next, err := p.client.proxyFor(&target)
	transport := p.client.direct
	if next != nil {
		transport, err = p.client.proxied, p.guard.CheckProxied(request.Context(), to)
	}
	if err = cmp.Or(err, p.guard.CheckHost(to)); err != nil {
		p.fail(w, request, err)
		return
	}
	p.reached(to)
	if request.Method != http.MethodConnect {
		forward := httputil.ReverseProxy{
			Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
			Transport: transport, FlushInterval: -1, ErrorHandler: p.fail, ErrorLog: p.unlogged,
		}
		forward.ServeHTTP(w, request.WithContext(context.WithValue(request.Context(), exchangeKey{}, &exchange{ctx: request.Context()})))
		return
	}
	var far net.Conn
	if next == nil {
		far, err = p.guard.Dial(request.Context(), target.Hostname(), portOf(&target))
	} else {
		far, err = dialThrough(request.Context(), next, target.Host)
	}
	if err != nil {
		p.fail(w, request, err)
		return
	}
	p.tunnel(w, far)
}

func (p *proxy) fail(w http.ResponseWriter, _ *http.Request, err error) {
	if denial, ok := errors.AsType[*guard.Denial](err); ok {
		p.denied(denial)
		http.Error(w, denial.Error(), http.StatusForbidden)
		return
	}
	http.Error(w, err.Error(), http.StatusBadGateway)
}

func (p *proxy) tunnel(w http.ResponseWriter, far net.Conn) {
	defer far.Close()
	defer context.AfterFunc(p.life, func() { _ = far.Close() })()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(far, buffered.Reader)
		_ = far.Close()
	}()
	_, _ = io.Copy(near, far)
}

// dialThrough asks a proxy for a tunnel. net/http does that only for its own requests.
func dialThrough(ctx context.Context, through *url.URL, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	if through.Scheme == "https" {
		dial = new(tls.Dialer).DialContext
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(through.Hostname(), strconv.Itoa(portOf(through))))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, _ := through.User.Password(); through.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(through.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	// What follows the answer's head belongs to the tunnel.
	rest := bufio.NewReader(conn)
	response, err := http.ReadResponse(rest, request) //nolint:bodyclose // The body is the tunnel.
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy answered %s", response.Status)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return bufferedConn{conn, rest}, nil
}

type bufferedConn struct {
	net.Conn
	rest io.Reader
}

func (c bufferedConn) Read(data []byte) (int, error) { return c.rest.Read(data) }
