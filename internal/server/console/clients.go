package console

import (
	"net/http"

	"github.com/toolrack/toolrack/internal/server/oauth"
	"github.com/toolrack/toolrack/tool"
)

func (c *console) consentPage(w http.ResponseWriter, r *http.Request) error {
	request, err := c.OAuth.Review(r, c.Base(r), r.URL.Query())
	if err != nil {
		return err
	}
	status := http.StatusOK
	if request.Fault != nil {
		status = http.StatusBadRequest
	}
	return respond(w, r, status, "consent", view{"Title": "Allow a client", "Request": request, "Action": r.URL.RequestURI()})
}

// consent has the script take the browser away, since the page's policy lets no form lead to another site.
func (c *console) consent(w http.ResponseWriter, r *http.Request) error {
	ctx, token := r.Context(), c.tokenOf(r)
	request, err := c.OAuth.Review(r, c.Base(r), r.URL.Query())
	switch {
	case err != nil:
		return err
	case field(r, "decision") != "allow" || request.Fault != nil:
		return goTo(w, request.Refusal(), nil)
	case token == "":
		return tool.Errorf(tool.Denied, "this server runs with --no-auth, so a client on this machine need not sign in. To allow one anyway, sign in with a token")
	}
	// The session's token expires soon. Each client gets a refresh token of its own from the provider, to be checked by from then on.
	if who, _ := c.Access.Authenticate(ctx, token); who.FromProvider() && c.OAuth.Provider.ClientID != "" {
		address, err := c.startTrip(w, r, r.URL.RequestURI(), true)
		return goTo(w, address, err)
	}
	address, err := c.OAuth.Allow(ctx, request, oauth.Proof{Token: token})
	return goTo(w, address, err)
}

// allowAfterTrip ends a consent that went by way of the provider, where the person may have chosen another account.
func (c *console) allowAfterTrip(w http.ResponseWriter, r *http.Request, a attempt, proof oauth.Proof) error {
	ctx := r.Context()
	agreed, err := c.Access.Authenticate(ctx, c.tokenOf(r))
	if err != nil {
		return err
	}
	returned, err := c.Access.Authenticate(ctx, proof.Token)
	if err != nil {
		return err
	}
	if returned.Person != agreed.Person {
		return tool.Errorf(tool.Denied, "you allowed the client as %s, but the identity provider signed you in as %s. Start again from the client", agreed.User, returned.User)
	}
	request, err := c.OAuth.Review(r.WithContext(tool.WithCaller(ctx, agreed.Caller)), c.Base(r), a.query())
	if err != nil {
		return err
	}
	address, err := c.OAuth.Allow(ctx, request, proof)
	if err == nil {
		http.Redirect(w, r, address, http.StatusSeeOther)
	}
	return err
}

func (c *console) clientsPage(w http.ResponseWriter, r *http.Request) error {
	clients, err := c.OAuth.Clients(r.Context())
	if err != nil {
		return err
	}
	return show(w, r, "clients", view{"Title": "Clients", "Clients": clients, "Address": c.Base(r) + "/mcp"})
}

func (c *console) revokeClient(w http.ResponseWriter, r *http.Request) error {
	return goTo(w, r.URL.Path, c.OAuth.Revoke(r.Context(), word(r, "revoke")))
}
