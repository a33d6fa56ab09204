package console

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/toolrack/toolrack/internal/server/oauth"
	"github.com/toolrack/toolrack/tool"
)

const (
	attemptCookie   = "toolrack-attempt"
	attemptLifetime = 10 * time.Minute
)

// An attempt is what a trip to the identity provider must come back to. A cookie holds it.
type attempt struct {
	state, verifier, next string
	// consent is set if the person has allowed the client that next names.
	consent string
}

// signedBy ties a consent to the session that gave it, since a neighbouring site can set cookies for this one.
func (a attempt) signedBy(session string) string {
	mac := hmac.New(sha256.New, []byte(session))
	mac.Write([]byte(a.state + " " + a.next))
	return hex.EncodeToString(mac.Sum(nil))
}

func (a attempt) query() url.Values {
	_, text, _ := strings.Cut(a.next, "?")
	query, _ := url.ParseQuery(text) // The consent page skipped what is malformed in the same way.
	return query
}

func (c *console) trip(r *http.Request, a attempt) oauth.Trip {
	return oauth.Trip{Callback: c.Base(r) + prefix + "oidc/callback", State: a.state, Verifier: a.verifier, Lasting: a.consent != ""}
}

// startTrip gives the provider's address.
func (c *console) startTrip(w http.ResponseWriter, r *http.Request, next string, consented bool) (string, error) {
	a := attempt{state: rand.Text(), verifier: oauth2.GenerateVerifier(), next: next}
	if consented {
		a.consent = a.signedBy(c.tokenOf(r))
	}
	address, err := c.OAuth.Provider.Leave(r.Context(), c.trip(r, a))
	if err != nil {
		return "", err
	}
	if c.remember(w, r, attemptCookie, strings.Join([]string{a.state, a.verifier, a.consent, a.next}, " "), attemptLifetime) != nil {
		return "", tool.Errorf(tool.InvalidInput, "the address that you came from has %d bytes, which is more than a browser can keep during single sign-on", len(next))
	}
	return address, nil
}

func (c *console) leaveForProvider(w http.ResponseWriter, r *http.Request) error {
	address, err := c.startTrip(w, r, destination(r.FormValue("next")), false)
	if err == nil {
		http.Redirect(w, r, address, http.StatusSeeOther)
	}
	return err
}

func (c *console) returnFromProvider(w http.ResponseWriter, r *http.Request) error {
	var a attempt
	if parts := strings.SplitN(c.recall(r, attemptCookie), " ", 4); len(parts) == 4 {
		a = attempt{state: parts[0], verifier: parts[1], consent: parts[2], next: parts[3]}
	}
	if a.state == "" || a.state != r.FormValue("state") || a.consent != "" && !hmac.Equal([]byte(a.consent), []byte(a.signedBy(c.tokenOf(r)))) {
		return tool.Errorf(tool.Denied, "this sign-in did not start in this browser, or took too long. Sign in again")
	}
	c.forget(w, r, attemptCookie)
	refusal := cmp.Or(r.FormValue("error_description"), r.FormValue("error"))
	switch code := r.FormValue("error"); {
	case code == "invalid_scope" && a.consent != "":
		// The provider gives this client no refresh tokens, so the grant rests on the session's token.
		return c.allowAfterTrip(w, r, a, oauth.Proof{Token: c.tokenOf(r)})
	case code == "server_error" || code == "temporarily_unavailable":
		return tool.Errorf(tool.Unavailable, "the identity provider failed: %.300s. Sign in again", refusal)
	case refusal != "":
		return tool.Errorf(tool.Denied, "the identity provider refused: %.300s", refusal)
	}
	proof, err := c.OAuth.Provider.Return(r.Context(), c.trip(r, a), r.FormValue("code"))
	if err != nil {
		return err
	}
	if a.consent != "" {
		return c.allowAfterTrip(w, r, a, proof)
	}
	if err := c.startSession(w, r, proof.Token); err != nil {
		return err
	}
	http.Redirect(w, r, destination(a.next), http.StatusSeeOther)
	return nil
}
