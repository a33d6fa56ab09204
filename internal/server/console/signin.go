package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/tool"
)

const (
	// The session's cookie holds the token itself. So every replica can read it, and it is worth nothing once the token is not.
	sessionCookie   = "toolrack"
	sessionLifetime = 30 * 24 * time.Hour
	// The cookie of an attempt holds what a sign-in at the provider must come back to.
	attemptCookie   = "toolrack-attempt"
	attemptLifetime = 10 * time.Minute

	// maxCookie is what browsers keep of a name and a value.
	maxCookie       = 4096
	maxSignInForm   = 64 << 10
	providerTimeout = 10 * time.Second
)

// A Provider is the OpenID Connect provider, and the console's registration with it.
type Provider struct {
	Issuer, Audience       string
	ClientID, ClientSecret string
	// Scopes are asked for beside openid, profile and email.
	Scopes []string
}

// cookie has the port in its name, since browsers do not tell two servers of one host apart.
func (c *console) cookie(r *http.Request, name string) *http.Cookie {
	cookie := &http.Cookie{Name: name, Path: prefix, HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if base, err := url.Parse(c.Base(r)); err == nil {
		cookie.Name, cookie.Secure = strings.TrimSuffix(name+"-"+base.Port(), "-"), base.Scheme == "https"
	}
	return cookie
}

func (c *console) remember(w http.ResponseWriter, r *http.Request, name, value string, lifetime time.Duration) error {
	cookie := c.cookie(r, name)
	cookie.Value, cookie.MaxAge = url.QueryEscape(value), int(lifetime.Seconds())
	if len(cookie.Name)+len(cookie.Value) > maxCookie {
		return tool.Errorf(tool.InvalidInput, "the token has %d bytes, and a browser keeps about %d. Have the provider put fewer claims in it", len(value), maxCookie)
	}
	http.SetCookie(w, cookie)
	return nil
}

func (c *console) recall(r *http.Request, name string) string {
	cookie, err := r.Cookie(c.cookie(r, name).Name)
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(cookie.Value) // A damaged one counts as none.
	return value
}

func (c *console) forget(w http.ResponseWriter, r *http.Request, name string) {
	cookie := c.cookie(r, name)
	cookie.MaxAge = -1
	http.SetCookie(w, cookie)
}

func (c *console) tokenOf(r *http.Request) string {
	bearer, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	return cmp.Or(c.recall(r, sessionCookie), bearer)
}

// destination keeps a sign-in from leading out of the console.
func destination(next string) string {
	if !strings.HasPrefix(next, prefix) || strings.Contains(next, "..") || strings.Contains(next, `\`) || len(next) > 1000 {
		return home
	}
	return next
}

// refuse offers to sign in at the address that was asked for, which then opens.
func (c *console) refuse(w http.ResponseWriter, r *http.Request, err error) {
	if !errors.Is(err, access.ErrBadToken) {
		fail(w, r, err)
		return
	}
	w.Header().Set("WWW-Authenticate", `Bearer realm="toolrack"`)
	if r.Method == http.MethodPost {
		http.Error(w, "you are no longer signed in. Sign in again in another tab, then send this again", http.StatusUnauthorized)
		return
	}
	if err := respond(w, r, http.StatusUnauthorized, "signin", c.signInView(r.URL.RequestURI())); err != nil {
		fail(w, r, err)
	}
}

func (c *console) signInView(next string) view {
	return view{"Title": "Sign in", "Next": destination(next), "Provider": c.Provider.ClientID != ""}
}

func (c *console) signInPage(w http.ResponseWriter, r *http.Request) error {
	v := c.signInView(home)
	// A link from someone else must not swap accounts unnoticed.
	if ctx, stop, err := c.Admit(r, c.tokenOf(r)); err == nil {
		v["Already"] = tool.CallerFrom(ctx).User
		stop()
	}
	return show(w, r, "signin", v)
}

func (c *console) signIn(w http.ResponseWriter, r *http.Request) error {
	return goTo(w, destination(field(r, "next")), c.startSession(w, r, strings.TrimSpace(field(r, "token"))))
}

func (c *console) startSession(w http.ResponseWriter, r *http.Request, token string) error {
	_, stop, err := c.Admit(r, token)
	if err != nil {
		return err
	}
	stop()
	return c.remember(w, r, sessionCookie, token, sessionLifetime)
}

func (c *console) signOut(w http.ResponseWriter, r *http.Request) error {
	c.forget(w, r, sessionCookie)
	return goTo(w, prefix+"signin", nil)
}

func (c *console) client(r *http.Request) (context.Context, *oauth2.Config, error) {
	p := c.Provider
	if p.ClientID == "" {
		return nil, nil, tool.Errorf(tool.NotFound, "this server has no identity provider for the console. Sign in with a token")
	}
	ctx := oidc.ClientContext(r.Context(), &http.Client{Timeout: providerTimeout})
	found, err := oidc.NewProvider(ctx, p.Issuer)
	if err != nil {
		return nil, nil, tool.Errorf(tool.Unavailable, "the identity provider %s did not describe itself. Try again", p.Issuer)
	}
	return ctx, &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: found.Endpoint(), RedirectURL: c.Base(r) + prefix + "oidc/callback",
		Scopes: append([]string{oidc.ScopeOpenID, "profile", "email"}, p.Scopes...),
	}, nil
}

// resource asks for an access token for the server's audience (RFC 8707). An ID token will do only when the client is that audience.
func (p Provider) resource() []oauth2.AuthCodeOption {
	if p.ClientID == p.Audience {
		return nil
	}
	return []oauth2.AuthCodeOption{oauth2.SetAuthURLParam("resource", p.Audience)}
}

func (c *console) leaveForProvider(w http.ResponseWriter, r *http.Request) error {
	_, client, err := c.client(r)
	if err != nil {
		return err
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	if err := c.remember(w, r, attemptCookie, state+" "+verifier+" "+destination(r.FormValue("next")), attemptLifetime); err != nil {
		return err
	}
	http.Redirect(w, r, client.AuthCodeURL(state, append(c.Provider.resource(), oauth2.S256ChallengeOption(verifier))...), http.StatusSeeOther)
	return nil
}

func (c *console) returnFromProvider(w http.ResponseWriter, r *http.Request) error {
	attempt := strings.SplitN(c.recall(r, attemptCookie), " ", 3)
	if len(attempt) != 3 || attempt[0] != r.FormValue("state") {
		return tool.Errorf(tool.Denied, "this sign-in did not start in this browser, or took too long. Sign in again")
	}
	verifier, next := attempt[1], attempt[2]
	c.forget(w, r, attemptCookie)
	if refusal := cmp.Or(r.FormValue("error_description"), r.FormValue("error")); refusal != "" {
		if code := r.FormValue("error"); code == "server_error" || code == "temporarily_unavailable" {
			return tool.Errorf(tool.Unavailable, "the identity provider failed: %.300s. Sign in again", refusal)
		}
		return tool.Errorf(tool.Denied, "the identity provider refused: %.300s", refusal)
	}
	ctx, client, err := c.client(r)
	if err != nil {
		return err
	}
	granted, err := client.Exchange(ctx, r.FormValue("code"), append(c.Provider.resource(), oauth2.VerifierOption(verifier))...)
	if err != nil {
		code := tool.Unavailable
		if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok && answer.Response.StatusCode < 500 && answer.Response.StatusCode != http.StatusTooManyRequests {
			code = tool.Denied
		}
		return tool.Errorf(code, "the identity provider gave no token: %.300s", err.Error())
	}
	token := granted.AccessToken
	if c.Provider.ClientID == c.Provider.Audience {
		token, _ = granted.Extra("id_token").(string)
	}
	if err := c.startSession(w, r, token); err != nil {
		return err
	}
	http.Redirect(w, r, destination(next), http.StatusSeeOther)
	return nil
}
