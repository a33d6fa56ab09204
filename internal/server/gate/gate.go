// Package gate decides which HTTP requests come in, and as whom.
package gate

import (
	"context"
	"crypto/sha256"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/internal/server/console"
	"github.com/toolrack/toolrack/internal/server/mcp"
	"github.com/toolrack/toolrack/internal/server/oauth"
	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/internal/server/throttle"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/team/durable"
	"github.com/toolrack/toolrack/tool"
)

// recheckEvery is how long a request can outlast its token.
const recheckEvery = 500 * time.Millisecond

// Options say who may come in. They are the public library's options of the same names.
type Options struct {
	Token     string
	OIDC      *access.OIDC
	PublicURL string
	NoAuth    bool
}

// A Gate passes the requests that it admits to Next, with their caller in the context.
type Gate struct {
	Options
	Access *access.Control // nil without a database
	OAuth  *oauth.Server   // the same
	Next   http.Handler
	// Console, which is nil without a database, signs its users in itself, through [Gate.Admit].
	Console http.Handler

	guesses *guesses
}

// New returns a gate that has no console yet.
func New(options Options, control *access.Control, clients *oauth.Server, next http.Handler) *Gate {
	return &Gate{Options: options, Access: control, OAuth: clients, Next: next, guesses: newGuesses()}
}

func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == rest.HealthPath || r.URL.Path == rest.ReadyPath {
		g.Next.ServeHTTP(w, r)
		return
	}
	if resource, ok := strings.CutPrefix(r.URL.Path, metadataPath); ok {
		g.describe(w, r, resource)
		return
	}
	if g.OAuth != nil && r.URL.Path == oauth.MetadataPath {
		publish(w, oauth.Metadata(g.Base(r)))
		return
	}
	if g.foreignOrigin(r) {
		rest.NewProblem(http.StatusForbidden, tool.Denied, "web pages of another origin may not call this server").Write(w)
		return
	}
	if g.OAuth != nil && oauth.Serves(r.URL.Path) {
		g.OAuth.ServeHTTP(w, r.WithContext(core.WithBase(r.Context(), g.Base(r))))
		return
	}
	if g.Console != nil && console.Serves(r.URL.Path) {
		g.Console.ServeHTTP(w, r)
		return
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		g.withoutToken(w, r)
		return
	}
	ctx, stop, err := g.Admit(r, token)
	if errors.Is(err, access.ErrBadToken) {
		throttle.SetRetryAfter(w, tool.AsError(err))
		g.challenge(w, r, `, error="invalid_token"`, tool.AsError(err).Message)
		return
	} else if err != nil {
		rest.ProblemOf(tool.AsError(err)).Write(w)
		return
	}
	defer stop()
	g.Next.ServeHTTP(w, r.WithContext(ctx))
}

// Admit returns a context that carries the token's caller, and lasts no longer than the token.
// With NoAuth, a local request may have an empty token.
func (g *Gate) Admit(r *http.Request, token string) (ctx context.Context, stop func(), err error) {
	if token == "" && g.NoAuth && isLocal(r) {
		return g.contextOf(r, operator("local")), func() {}, nil
	}
	identity, err := g.authenticate(r.Context(), token)
	if limited := g.guesses.judge(r, token, err); limited != nil {
		limited.Cause = access.ErrBadToken
		return nil, nil, limited
	}
	if err == nil && identity.Endpoint != "" {
		err = checkClientToken(&identity, r.URL.Path)
	}
	if err != nil {
		return nil, nil, err
	}
	ctx, stop = g.contextOf(r, identity.Caller), func() {}
	if identity.TokenID != "" || !identity.Expires.IsZero() {
		ctx, stop = g.whileValid(durable.WithToken(ctx, identity.TokenID), token)
	}
	return ctx, stop, nil
}

func (g *Gate) contextOf(r *http.Request, caller tool.Caller) context.Context {
	return tool.WithCaller(core.WithBase(r.Context(), g.Base(r)), caller)
}

// checkClientToken keeps the token of an MCP client to the endpoint that it is for, and so out of the REST API and the console.
func checkClientToken(identity *access.Identity, path string) error {
	_, isMCP := mcp.Endpoint(path)
	switch {
	case !isMCP:
		return badToken("the token is an MCP client's, and is good for nothing else")
	case identity.Endpoint != path && identity.Endpoint != access.AnyMCP:
		return badToken("the token is for another resource, " + identity.Endpoint)
	case !identity.Stale.IsZero() && time.Until(identity.Stale) <= 0:
		return badToken("the token has expired")
	}
	return nil
}

func badToken(reason string) error {
	return &tool.Error{Code: tool.Denied, Message: reason, Cause: access.ErrBadToken}
}

func operator(user string) tool.Caller {
	return tool.Caller{Tenant: tool.DefaultTenant, User: user, Role: tool.RoleOperator}
}

func (g *Gate) authenticate(ctx context.Context, token string) (access.Identity, error) {
	if g.Access != nil {
		return g.Access.Authenticate(ctx, token)
	}
	// Only digests are compared, so the time that it takes tells nothing of the token.
	if sha256.Sum256([]byte(token)) == sha256.Sum256([]byte(g.Token)) {
		return access.Identity{Caller: operator("operator")}, nil
	}
	return access.Identity{}, badToken("the token is not this server's")
}

// whileValid returns a context that ends once its token is revoked or has expired, and with it any stream or call.
// A short request pays only for a timer that never fires.
func (g *Gate) whileValid(ctx context.Context, token string) (_ context.Context, stop func()) {
	revoked := func(ctx context.Context) bool {
		_, err := g.authenticate(ctx, token)
		return errors.Is(err, access.ErrBadToken)
	}
	ctx, cancel := context.WithCancel(sandbox.WithRevocation(ctx, revoked))
	timer := time.AfterFunc(recheckEvery, func() {
		ticker := time.NewTicker(recheckEvery)
		defer ticker.Stop()
		for ctx.Err() == nil {
			if revoked(ctx) {
				cancel()
			}
			select {
			case <-ticker.C:
			case <-ctx.Done():
			}
		}
	})
	return ctx, func() {
		timer.Stop()
		cancel()
	}
}

func (g *Gate) withoutToken(w http.ResponseWriter, r *http.Request) {
	switch {
	case g.NoAuth && isLocal(r):
		g.Next.ServeHTTP(w, r.WithContext(g.contextOf(r, operator("local"))))
	case g.NoAuth:
		rest.NewProblem(http.StatusForbidden, tool.Denied, "without a token, this server answers only direct requests to localhost").Write(w)
	case g.Access == nil && g.Token == "":
		g.challenge(w, r, "", "this server has no token, so it refuses every request. Set Options.Token")
	default:
		g.challenge(w, r, "", "the request has no token. Send the header Authorization: Bearer TOKEN")
	}
}

// Base is the server's address as its client knows it.
func (g *Gate) Base(r *http.Request) string {
	switch {
	case g.PublicURL != "":
		return strings.TrimRight(g.PublicURL, "/")
	case r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https":
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// foreignOrigin reports whether a browser sent the request for a page that this server did not serve.
func (g *Gate) foreignOrigin(r *http.Request) bool {
	header := r.Header.Get("Origin")
	if header == "" || g.PublicURL != "" && strings.EqualFold(header, g.Base(r)) {
		return false
	}
	origin, err := url.Parse(header)
	if err != nil || !strings.EqualFold(origin.Host, r.Host) {
		return true
	}
	// By DNS rebinding, a page can make its own name lead to the loopback address.
	return overLoopback(r) && !namesLoopback(r.Host)
}

// isLocal reports whether a request is from this machine: not passed on by a proxy, nor made for another site's page.
func isLocal(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return overLoopback(r) && namesLoopback(r.Host) && site != "cross-site" && site != "same-site" &&
		r.Header.Get("Forwarded") == "" && r.Header.Get("X-Forwarded-For") == ""
}

func overLoopback(r *http.Request) bool {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return local != nil && local.IP.IsLoopback()
}

func namesLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}
