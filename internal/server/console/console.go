// Package console is the web interface: pages that the server renders, for chat, tools, review, calls and settings.
//
// The packages that it calls check roles themselves. It only leaves out of a page what its caller could not use.
package console

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/server/backend"
	"github.com/toolrack/toolrack/internal/source/servers"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/tool"
)

const (
	prefix = "/console/"
	home   = prefix + "chat"

	// Images are the page's own or inline, so nothing that a model or a tool writes can make the browser call another host.
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

	maxForm = upload.MaxBytes + 1<<20
)

// Options are what the console is made of.
type Options struct {
	backend.Services
	Project Project

	// Admit returns a context that carries the token's caller and ends when the token does. The token may be empty.
	// A refusal has [access.ErrBadToken] in its chain.
	Admit func(r *http.Request, token string) (ctx context.Context, stop func(), err error)
	// Base is the server's address as the browser knows it.
	Base func(r *http.Request) string
	// Listening ends when the pages that wait for news must let go of their connections.
	Listening context.Context
}

// A Project is the folder whose tools belong to the default tenant.
type Project struct {
	Dir string
	// Config gives nil when there is no folder, or its settings do not load.
	Config   func() *config.Config
	Problems func() []diag.Problem
	// Servers is nil when there is no folder.
	Servers func() []servers.Health
}

type console struct{ Options }

// A handler returns its failure, for [console.route] to show.
type handler func(w http.ResponseWriter, r *http.Request) error

// Serves reports whether a path is the console's.
func Serves(path string) bool { return path == "/" || strings.HasPrefix(path+"/", prefix) }

// SignInLink signs in whoever opens it. The token is in the fragment, which reaches no proxy and no log.
func SignInLink(base, token string) string {
	return strings.TrimRight(base, "/") + prefix + "signin#" + token
}

// New returns the console. It does no work before its first request.
func New(options Options) http.Handler {
	routes := sync.OnceValue((&console{options}).routes)
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if origins.Check(r) != nil {
			fail(w, r, tool.Errorf(tool.Denied, "pages of another site may not send forms here"))
			return
		}
		routes().ServeHTTP(w, r)
	})
}

func (c *console) routes() *http.ServeMux {
	mux := http.NewServeMux()
	for _, path := range []string{"/{$}", "/console", prefix + "{$}"} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			// A browser must go to where its cookie is sent. One that brings its token is answered here.
			if strings.HasPrefix(r.Header.Get("Authorization"), "Bearer ") {
				r = r.Clone(r.Context())
				r.URL.Path = home
				mux.ServeHTTP(w, r)
				return
			}
			http.Redirect(w, r, home, http.StatusSeeOther)
		})
	}
	for pattern, h := range map[string]handler{
		"GET /console/assets/{name}":     serveAsset,
		"GET /console/signin":            c.signInPage,
		"POST /console/signin":           c.signIn,
		"POST /console/signout":          c.signOut,
		"GET /console/oidc":              c.leaveForProvider,
		"GET /console/oidc/callback":     c.returnFromProvider,
		"GET /console/oauth-client.json": c.clientDocument,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { run(h, maxSignInForm, w, r) })
	}
	for role, routes := range map[tool.Role]map[string]handler{
		tool.RoleCaller: {
			"GET /console/authorize":               c.consentPage,
			"POST /console/authorize":              c.consent,
			"GET /console/me/clients":              c.clientsPage,
			"POST /console/me/clients":             c.revokeClient,
			"GET /console/":                        noPage,
			"GET /console/chat":                    c.chatPage,
			"GET /console/chat/{id}":               c.chatPage,
			"POST /console/chat/{id}":              c.turn,
			"POST /console/chat/{id}/stop":         c.stopTurn,
			"POST /console/chat/{id}/rename":       c.renameConversation,
			"POST /console/chat/{id}/delete":       c.deleteConversation,
			"GET /console/changes":                 c.changes,
			"GET /console/tools":                   c.toolsPage,
			"GET /console/tools/{name}":            c.toolPage,
			"POST /console/tools/{name}":           c.tryTool,
			"POST /console/tools/{name}/input":     c.editInput,
			"GET /console/approvals":               c.approvalsPage,
			"GET /console/approvals/{id}":          c.approvalPage,
			"POST /console/approvals/{id}/approve": c.approveCall,
			"POST /console/approvals/{id}/deny":    c.denyCall,
			"GET /console/calls":                   c.callsPage,
			"GET /console/calls/{id}":              c.callPage,

			"GET /console/me/connections":               c.connectionsPage,
			"GET /console/me/connections/callback":      c.returnConnected,
			"GET /console/me/connections/{id}":          c.connectionPage,
			"POST /console/me/connections/{id}":         c.pasteValue,
			"POST /console/me/connections/{id}/connect": c.leaveToConnect,
			"POST /console/me/connections/{id}/remove":  c.removeConnection,
		},
		tool.RoleDeveloper: {
			"GET /console/review":                      c.reviewPage,
			"GET /console/review/{name}":               c.toolsetPage,
			"POST /console/review/{name}":              c.switchToolset,
			"GET /console/review/{name}/{n}":           c.versionPage,
			"POST /console/review/{name}/{n}/{action}": c.decide,
			"GET /console/servers":                     c.serversPage,
			"GET /console/new/{kind}":                  c.newPage,
			"POST /console/new/{kind}":                 c.submit,
		},
		tool.RoleManager: {
			"POST /console/review/{name}/recording":  c.switchRecording,
			"POST /console/review/{name}/{n}/replay": c.replay,
			"GET /console/settings/agents":           c.agentsPage,
			"POST /console/settings/agents":          c.changeAgent,
			"GET /console/settings/tokens":           c.tokensPage,
			"POST /console/settings/tokens":          c.changeToken,
			"GET /console/settings/rules":            c.rulesPage,
			"POST /console/settings/rules":           c.changeRule,
			"POST /console/settings/webhook":         c.changeWebhook,
			"GET /console/settings/secrets":          c.secretsPage,
			"POST /console/settings/secrets":         c.changeSecret,
		},
	} {
		for pattern, h := range routes {
			mux.Handle(pattern, c.route(role, h))
		}
	}
	return mux
}

// route is the only way to a handler that acts for someone, since a context without a caller is a manager's.
func (c *console) route(role tool.Role, h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, stop, err := c.Admit(r, c.tokenOf(r))
		if err != nil {
			c.refuse(w, r, err)
			return
		}
		defer stop()
		r = r.WithContext(context.WithValue(ctx, signedIn{}, c))
		if err := tool.CallerFrom(ctx).Require(role, "use this page"); err != nil {
			fail(w, r, err)
			return
		}
		run(h, maxForm, w, r)
	}
}

// signedIn is the key of the console in a context whose caller it has admitted.
type signedIn struct{}

func run(h handler, limit int64, w http.ResponseWriter, r *http.Request) {
	err := readForm(w, r, limit)
	if err == nil {
		err = h(w, r)
	}
	if err != nil {
		fail(w, r, err)
	}
}

func readForm(w http.ResponseWriter, r *http.Request, limit int64) error {
	r.Body = http.MaxBytesReader(w, r.Body, limit)
	err := r.ParseForm()
	if err == nil {
		err = r.ParseMultipartForm(limit)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return tool.Errorf(tool.InvalidInput, "this form may have at most %s", size(int(limit)))
	} else if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return tool.Errorf(tool.InvalidInput, "the form could not be read: %v", err)
	}
	return nil
}

// field undoes the line ends that browsers give to a form's text.
func field(r *http.Request, name string) string {
	return strings.ReplaceAll(r.PostFormValue(name), "\r\n", "\n")
}

func word(r *http.Request, name string) string { return strings.TrimSpace(r.FormValue(name)) }

// words reads a list with commas or spaces between its items. It is nil when the field is empty.
func words(r *http.Request, name string) []string {
	return append([]string(nil), strings.Fields(strings.ReplaceAll(r.FormValue(name), ",", " "))...)
}

func noPage(_ http.ResponseWriter, r *http.Request) error {
	return tool.Errorf(tool.NotFound, "there is no page at %.200s", r.URL.Path)
}

// goTo answers a form with the page to open next, unless it failed. The script follows it.
func goTo(w http.ResponseWriter, path string, err error) error {
	if err == nil {
		w.Header().Set("Location", path)
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
