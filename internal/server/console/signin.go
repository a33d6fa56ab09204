package console

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/tool"
)

const (
	// The session's cookie holds the token itself. So every replica can read it, and it is worth nothing once the token is not.
	sessionCookie   = "toolrack"
	sessionLifetime = 30 * 24 * time.Hour

	// maxCookie is what browsers keep of a name and a value.
	maxCookie      = 4096
	maxDestination = 16 << 10
	maxSignInForm  = 64 << 10
)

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
	path, _, _ := strings.Cut(next, "?")
	if !strings.HasPrefix(path, prefix) || strings.Contains(path, "..") || strings.Contains(path, `\`) || len(next) > maxDestination {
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
	return view{"Title": "Sign in", "Next": destination(next), "Provider": c.OAuth.Provider.ClientID != ""}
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
