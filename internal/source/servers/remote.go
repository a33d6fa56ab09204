package servers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/source/personal"
)

const (
	// streamPatience is how long a start waits for the stream of notifications, which some servers never begin.
	streamPatience = 2 * time.Second
	// answerGrace lets the stream that carried an answer come to its end, so that its connection serves the next call.
	answerGrace = time.Second
)

// remote reaches a server over HTTP, through the guard. Nothing of a caller's own request goes into its requests.
func remote(spec Spec) *backend {
	g := spec.newGuard()
	server := spec.Server.Expand(g.Env())
	return &backend{guard: g, connect: func(ctx context.Context) (mcp.Transport, error) {
		address, err := url.Parse(server.URL)
		if err != nil {
			return nil, errors.New("its url is not valid once its variables are filled in")
		}
		sender, own := g.For(ctx), guard.OwnIn(ctx)
		if own != nil {
			// Only toolrack sends in the session: the person's calls, and the messages that begin and end it.
			sender.Lend(own.InCall(ctx))
		}
		t := &remoteTransport{session: ctx, address: address, guarded: hostapi.NewTransport(sender, headersFor(spec.Server, g.Env(), own))}
		t.Transport = &mcp.StreamableClientTransport{Endpoint: server.URL, HTTPClient: &http.Client{Transport: t}, DisableStandaloneSSE: own != nil}
		context.AfterFunc(ctx, t.guarded.CloseIdleConnections)
		return t, nil
	}}
}

// A remoteTransport is Streamable HTTP for one session. It is also the [http.RoundTripper] beneath that.
type remoteTransport struct {
	mcp.Transport
	session context.Context
	address *url.URL
	guarded *hostapi.Transport
	inbox   *inbox
	// status is that of the latest POST, and older is set once that has ruled out Streamable HTTP.
	status atomic.Int32
	older  atomic.Bool
	// challenge is the WWW-Authenticate header of the latest POST's answer.
	challenge atomic.Pointer[string]
}

// startOlder follows a start that failed with cause. It tries HTTP with SSE, the transport of 2024, where the specification says to.
func (t *remoteTransport) startOlder(cause error, start func(mcp.Transport) (*mcp.ClientSession, error)) (*mcp.ClientSession, error) {
	switch status := int(t.status.Load()); status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, httpRefusal{status, *t.challenge.Load()}
	case http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed:
		t.older.Store(true)
		session, err := start(&mcp.SSEClientTransport{Endpoint: t.address.String(), HTTPClient: &http.Client{Transport: t}})
		if err != nil {
			err = fmt.Errorf("%w, and the older SSE transport failed too: %w", cause, err)
		}
		return session, err
	}
	return nil, cause
}

// An httpRefusal is an answer that says that a request was not taken.
type httpRefusal struct {
	status    int
	challenge string
}

func (r httpRefusal) wantsCredentials() bool {
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden
}

func (r httpRefusal) Error() string {
	hint := ""
	if r.wantsCredentials() {
		hint = ". Check its headers and secrets"
	}
	return fmt.Sprintf("it answered %d %s%s", r.status, http.StatusText(r.status), hint)
}

// Is lets a person's credential be renewed.
func (r httpRefusal) Is(target error) bool {
	return target == personal.ErrRefused && r.status == http.StatusUnauthorized
}

// RoundTrip implements [http.RoundTripper].
func (t *remoteTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// Under the older transport the server says where to post, and the headers are for this host alone.
	if request.URL.Scheme != t.address.Scheme || !strings.EqualFold(request.URL.Host, t.address.Host) {
		return nil, fmt.Errorf("it asked for messages to be sent to another host, %s", request.URL.Host)
	}
	d, _ := request.Context().Value(deliveryKey{}).(*delivery)
	ctx, cancel := context.WithCancel(context.WithoutCancel(request.Context()))
	stopForCall := context.AfterFunc(request.Context(), func() {
		if d != nil && d.answered.Load() {
			time.Sleep(answerGrace)
		}
		cancel()
	})
	stopForSession := context.AfterFunc(t.session, func() {
		// This one tells the server that the session is over.
		if request.Method != http.MethodDelete {
			cancel()
		}
	})
	release := func() {
		stopForCall()
		stopForSession()
		cancel()
	}
	optional := request.Method == http.MethodGet && !t.older.Load() && request.Header.Get("Last-Event-ID") == ""
	if optional {
		defer time.AfterFunc(streamPatience, cancel).Stop()
	}
	response, err := t.guarded.RoundTrip(request.WithContext(ctx))
	if request.Method == http.MethodPost {
		t.note(d, request, response, err)
	}
	if err != nil {
		if release(); optional {
			return &http.Response{StatusCode: http.StatusMethodNotAllowed, Body: http.NoBody}, nil
		}
		return nil, err
	}
	response.Body = releasingBody{response.Body, release}
	// The SDK bounds each event of a stream, and reads any other body whole.
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = http.MaxBytesReader(nil, response.Body, mcp.DefaultMaxEventSize)
	} else {
		response.Body = &tappedStream{ReadCloser: response.Body, inbox: t.inbox, from: request.Context()}
	}
	return response, nil
}

// note tells a delivery what became of its first POST, which is the request itself.
func (t *remoteTransport) note(d *delivery, request *http.Request, response *http.Response, err error) {
	if err == nil {
		t.challenge.Store(new(strings.Join(response.Header.Values("WWW-Authenticate"), ", ")))
		t.status.Store(int32(response.StatusCode))
	}
	if d == nil || d.posted.Swap(true) {
		return
	}
	if err != nil {
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
			d.refusal.Store(&notStarted{error: failure})
		}
		return
	}
	switch status := response.StatusCode; {
	case response.Request.Method != http.MethodPost:
		// The server took the request and redirected to its result, so the status is not about the request.
	// A server that has been restarted no longer knows the session. Many say so with 400.
	case slices.Contains([]int{http.StatusNotFound, http.StatusBadRequest}, status) && request.Header.Get("Mcp-Session-Id") != "":
		if t.refusesPing(request, status) {
			d.refusal.Store(&notStarted{error: httpRefusal{status: status}, sessionLost: true})
		}
	case slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests}, status):
		d.refusal.Store(&notStarted{error: httpRefusal{status, strings.Join(response.Header.Values("WWW-Authenticate"), ", ")}})
	}
}

// refusesPing says whether a ping in a request's session gets the same status. If not, the status was about the request
// itself, which may have run. The SDK cannot send this ping, since it gives the session up at such a status.
func (t *remoteTransport) refusesPing(refused *http.Request, status int) bool {
	ctx, cancel := context.WithTimeout(refused.Context(), pingPatience)
	defer cancel()
	ping := refused.Clone(ctx)
	ping.Body, ping.ContentLength = io.NopCloser(strings.NewReader(`{"jsonrpc":"2.0","id":"session-check","method":"ping"}`)), -1
	maps.DeleteFunc(ping.Header, func(name string, _ []string) bool {
		return !slices.Contains([]string{"Accept", "Content-Type", "Mcp-Protocol-Version", "Mcp-Session-Id"}, name)
	})
	response, err := t.guarded.RoundTrip(ping)
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode == status
}

// A delivery goes with one request, in its context, so that a transport can say that the server never took it.
type delivery struct {
	posted, answered atomic.Bool
	refusal          atomic.Pointer[notStarted]
	// inbox is that of the session that the request is sent in.
	inbox *inbox
}

type deliveryKey struct{}

type releasingBody struct {
	io.ReadCloser
	release func()
}

func (b releasingBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
