package connections

import (
	"context"
	"crypto/rand"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

const (
	// CallbackPath is where a provider sends the person back to.
	CallbackPath = PagePath + "/callback"
	// AttemptLifetime is how long a person has to sign in at the provider.
	AttemptLifetime = 15 * time.Minute
)

// A Provider is where an account is connected.
type Provider struct {
	Authorize, Token string
	Scopes           []string

	// discovered is nil unless a remote server's metadata named the provider.
	discovered *discovered
}

// Digest stands for what the person is shown of the provider.
func (p Provider) Digest() string { return digest(p.Authorize, p.Token, p.Scopes) }

// An attempt is what a sign-in at a provider must come back to.
type attempt struct {
	ID       string `json:"id"`
	Client   client `json:"client"`
	Callback string `json:"callback"`
	// Issuer is known for a provider that was discovered, which may also promise to name itself in its answer (RFC 9207).
	Issuer      string `json:"issuer,omitempty"`
	NamesIssuer bool   `json:"namesIssuer,omitempty"`
}

// Provider says where the account behind a connection is connected. For a remote server it reads that server's metadata.
func (k *Keeper) Provider(ctx context.Context, id string) (Provider, error) {
	need, err := k.need(ctx, id)
	if err != nil {
		return Provider{}, err
	}
	return k.provider(ctx, need)
}

func (k *Keeper) provider(ctx context.Context, need tool.Credential) (Provider, error) {
	switch {
	case need.OAuth != nil:
		return Provider{Authorize: need.OAuth.Authorize, Token: need.OAuth.Token, Scopes: need.OAuth.Scopes}, nil
	case need.Server != "":
		return k.discover(ctx, need)
	}
	return Provider{}, tool.Errorf(tool.InvalidInput, "%s has no account to connect. Paste its value instead.", need.Name)
}

// Begin returns the provider's page to send the context's caller to, and a key for their browser to bring to [Keeper.Finish].
// shown is the [Provider.Digest] of what they agreed to, and base the server's address. An earlier attempt of theirs ends.
func (k *Keeper) Begin(ctx context.Context, id, shown, base string) (address, browserKey string, err error) {
	need, err := k.need(ctx, id)
	if err != nil {
		return "", "", err
	}
	p, err := k.provider(ctx, need)
	if err != nil {
		return "", "", err
	}
	if p.Digest() != shown {
		return "", "", tool.Errorf(tool.Conflict, "The place to sign in has changed since this page was opened. Load the page again, and check it.")
	}
	// The key is PKCE's verifier, so what is stored here is not enough to redeem a code.
	state, browserKey := rand.Text(), oauth2.GenerateVerifier()
	a, options := attempt{ID: id, Callback: base + CallbackPath}, []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(browserKey)}
	if found := p.discovered; found == nil {
		a.Client = client{Token: p.Token, ID: need.OAuth.ClientID, Basic: need.OAuth.ClientSecret != nil}
	} else {
		if a.Client, err = k.register(ctx, need, found, base); err != nil {
			return "", "", err
		}
		a.Issuer, a.NamesIssuer = found.Issuer, found.AuthorizationResponseIssParameterSupported
		options = append(options, oauth2.SetAuthURLParam("resource", found.resource))
	}
	request := oauth2.Config{ClientID: a.Client.ID, Endpoint: oauth2.Endpoint{AuthURL: p.Authorize}, RedirectURL: a.Callback, Scopes: p.Scopes}
	return request.AuthCodeURL(state, options...), browserKey, k.keepAttempt(ctx, digest(state, browserKey), a)
}

func (k *Keeper) keepAttempt(ctx context.Context, proof string, a attempt) error {
	who, now := ownerOf(tool.CallerFrom(ctx)), time.Now()
	return k.options.DB.Write(ctx, func(tx *store.Tx) error {
		s, err := k.seal(ctx, tx, who.tenant, "attempt-"+proof, a)
		if err == nil {
			_, err = tx.Exec(ctx, queries.Get("prune_attempts"), now)
		}
		if err == nil {
			_, err = tx.Exec(ctx, queries.Get("put_attempt"), who.tenant, who.person, proof, s.keyID, s.bytes, now.Add(AttemptLifetime))
		}
		return err
	})
}

// takeAttempt finds an attempt only once, and only for the person and the browser that began it.
func (k *Keeper) takeAttempt(ctx context.Context, proof string) (a attempt, err error) {
	who := ownerOf(tool.CallerFrom(ctx))
	err = k.options.DB.Write(ctx, func(tx *store.Tx) error {
		s, found, err := store.One(ctx, tx, queries.Get("take_attempt"), func(s *sealed) []any { return []any{&s.keyID, &s.bytes} }, who.tenant, who.person, proof, time.Now())
		if err != nil {
			return err
		} else if !found {
			return tool.Errorf(tool.Denied, "Nothing was connected: this sign-in was not started by you in this browser, took too long, or is already over. Start again from your connections.")
		}
		return k.open(who.tenant, "attempt-"+proof, s, &a)
	})
	return a, err
}

// Finish takes the query with which the provider sent the context's caller back, and stores their account.
// It returns the id of the connection, with an error too, once that is known.
func (k *Keeper) Finish(ctx context.Context, answer url.Values, browserKey string) (id string, err error) {
	a, err := k.takeAttempt(ctx, digest(answer.Get("state"), browserKey))
	if err != nil {
		return "", err
	}
	need, err := k.need(ctx, a.ID)
	if err != nil {
		return "", err
	}
	if err := a.check(answer); err != nil {
		return a.ID, err
	}
	// The code can be used once, so a browser that leaves now must not end its use.
	ctx = context.WithoutCancel(ctx)
	form := url.Values{"grant_type": {"authorization_code"}, "code": {answer.Get("code")}, "redirect_uri": {a.Callback}, "code_verifier": {browserKey}}
	g, err := k.requestToken(ctx, need, a.Client, form)
	if first, refused := refusal(err); refused && need.OAuth != nil && a.Client.Basic && first.ErrorCode != "invalid_grant" {
		// Nothing says where this provider wants the secret. The way that works is kept for refreshes.
		a.Client.Basic = false
		g, err = k.requestToken(ctx, need, a.Client, form)
	}
	if err != nil {
		code := tool.Unavailable
		if _, refused := refusal(err); refused {
			code = tool.Denied
		}
		return a.ID, tool.Errorf(code, "Nothing was connected, because %s gave no token: %s.", hostOf(a.Client.Token), reason(err))
	}
	return a.ID, k.save(ctx, g, destinationOf(need))
}

func (a attempt) check(answer url.Values) error {
	switch refusal := answer.Get("error"); {
	case a.Issuer != "" && (a.NamesIssuer || answer.Has("iss")) && answer.Get("iss") != a.Issuer:
		// The code is another provider's, and would be handed to this one.
		return tool.Errorf(tool.Denied, "Nothing was connected, because the answer did not come from %s.", a.Issuer)
	case refusal == "access_denied":
		return tool.Errorf(tool.Denied, "Nothing was connected, because you or the provider declined.")
	case slices.Contains([]string{"server_error", "temporarily_unavailable"}, refusal):
		return tool.Errorf(tool.Unavailable, "Nothing was connected, because the provider is not working just now. Try again later.")
	case refusal != "":
		return tool.Errorf(tool.Denied, "Nothing was connected, because the provider answered %.60q. %.300s", refusal, answer.Get("error_description"))
	case answer.Get("code") == "":
		return tool.Errorf(tool.InvalidInput, "Nothing was connected, because the provider's answer has no code.")
	}
	return nil
}
