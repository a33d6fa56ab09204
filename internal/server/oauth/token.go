package oauth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/tool"
)

const (
	accessLifetime = time.Hour
	// callGrace lets a call finish that began just before its access token expired.
	callGrace = 10 * time.Minute
	// idleLifetime is how long a grant lasts without a refresh.
	idleLifetime = 30 * 24 * time.Hour
	// maxAccessTokens is for each grant. A refresh leaves the last ones alone, since calls may be using them.
	maxAccessTokens = 8

	// A refresh token is this prefix, its family, a dot and a part of its own. So a spent one is recognised without being stored.
	refreshPrefix = "trr_"
)

// exchange serves the token and revocation endpoints. Many people share the address of a hosted client,
// so failures from there hold up only the requests that name no grant.
func (s *Server) exchange(w http.ResponseWriter, r *http.Request) {
	if err := r.ParseForm(); err != nil {
		writeJSON(w, http.StatusBadRequest, oidc.ErrInvalidRequest().WithDescription("expected a form of at most %d KB", maxBody>>10))
		return
	}
	if limited := s.failedExchanges.Check(w, r); limited != nil {
		if _, found, _ := s.grantOf(r.Context(), cmp.Or(r.Form.Get("code"), r.Form.Get("refresh_token"), r.Form.Get("token"))); !found {
			writeJSON(w, http.StatusTooManyRequests, tryLater(tool.AsError(limited).Message))
			return
		}
		w.Header().Del("Retry-After")
	}
	s.exchanges().ServeHTTP(statusWatcher{w, func(status int) {
		if status == http.StatusBadRequest || status == http.StatusUnauthorized {
			s.failedExchanges.Count(r)
		}
	}}, r)
}

type statusWatcher struct {
	http.ResponseWriter
	see func(status int)
}

func (w statusWatcher) WriteHeader(status int) {
	w.see(status)
	w.ResponseWriter.WriteHeader(status)
}

func familyOf(refreshToken string) string {
	family, _, _ := strings.Cut(refreshToken, ".")
	return family
}

// grantOf finds the grant of a code or token, even of one that is spent.
func (s *Server) grantOf(ctx context.Context, secret string) (g grant, found bool, err error) {
	switch {
	case strings.HasPrefix(secret, refreshPrefix):
		return s.find(ctx, "by_family", familyOf(secret))
	case strings.HasPrefix(secret, access.GrantPrefix):
		return s.find(ctx, "by_access_token", secret)
	}
	return s.find(ctx, "by_code", secret)
}

// forClient keeps a fault of the server's from looking like a refusal, at which a client would throw its tokens away.
func forClient(err error) error {
	if _, refusal := errors.AsType[*oidc.Error](err); refusal || err == nil {
		return err
	}
	message := "the request failed. Try again"
	if failure, ok := errors.AsType[*tool.Error](err); ok {
		message = failure.Message
	}
	return op.NewStatusError(tryLater(message).WithParent(err), http.StatusServiceUnavailable)
}

func badGrant(reason string) error {
	return oidc.ErrInvalidGrant().WithDescription("%s. Sign in again", reason)
}

// exchanges is the part of the library's server that is in use.
type exchanges struct {
	op.UnimplementedServer
	s *Server
}

func (e exchanges) VerifyClient(ctx context.Context, r *op.Request[op.ClientCredentials]) (op.Client, error) {
	// Its document was read when the grant was made, and allowed it to be a public client.
	if id := r.Data.ClientID; namesDocument(id) {
		return &client{id: id}, nil
	}
	c, found, err := e.s.registered(ctx, r.Data.ClientID)
	if err != nil {
		return nil, forClient(err)
	}
	if !found || len(c.secret) > 0 && !bytes.Equal(c.secret, hash(r.Data.ClientSecret)) {
		return nil, op.NewStatusError(oidc.ErrInvalidClient().WithDescription("the client is unknown, or its secret is wrong. Register again"), http.StatusUnauthorized)
	}
	return c, nil
}

func (e exchanges) CodeExchange(ctx context.Context, r *op.ClientRequest[oidc.AccessTokenRequest]) (*op.Response, error) {
	g, found, err := e.s.find(ctx, "by_code", r.Data.Code)
	switch {
	case err != nil:
		return nil, forClient(err)
	case !found || g.ClientID != r.Client.GetID():
		return nil, badGrant("the code is unknown, has expired, or is another client's")
	case g.Redirect != r.Data.RedirectURI:
		return nil, badGrant("redirect_uri is not the address that the code was sent to")
	case !oidc.VerifyCodeChallenge(&oidc.CodeChallenge{Challenge: g.challenge, Method: oidc.CodeChallengeMethodS256}, r.Data.CodeVerifier):
		return nil, badGrant("code_verifier does not match the code_challenge")
	}
	response, err := e.s.redeem(ctx, &g, r.Data.Code, refreshPrefix+rand.Text(), r.Data.Resource)
	return response, forClient(err)
}

func (e exchanges) RefreshToken(ctx context.Context, r *op.ClientRequest[oidc.RefreshTokenRequest]) (*op.Response, error) {
	family := familyOf(r.Data.RefreshToken)
	g, found, err := e.s.find(ctx, "by_family", family)
	if err != nil {
		return nil, forClient(err)
	} else if !found || g.ClientID != r.Client.GetID() {
		return nil, badGrant("the refresh token is unknown, has been revoked, or is another client's")
	}
	response, err := e.s.redeem(ctx, &g, r.Data.RefreshToken, family, r.Data.Resource)
	return response, forClient(err)
}

// Revocation answers alike whether or not the token was known, as RFC 7009 asks.
func (e exchanges) Revocation(ctx context.Context, r *op.ClientRequest[oidc.RevocationRequest]) (*op.Response, error) {
	g, found, err := e.s.grantOf(ctx, r.Data.Token)
	if found && g.ClientID == r.Client.GetID() {
		err = e.s.end(ctx, &g, "the client signed out")
	}
	return op.NewResponse(nil), forClient(err)
}

// redeem spends a code or refresh token on new tokens. If one comes twice, a thief may have either copy, so the grant ends.
func (s *Server) redeem(ctx context.Context, g *grant, spent, family string, resources []string) (*op.Response, error) {
	refuse := func(reason string) (*op.Response, error) { return nil, cmp.Or(s.end(ctx, g, reason), badGrant(reason)) }
	const reused = "a code or refresh token was used twice, so the client has been signed out"
	base := core.BaseFrom(ctx)
	switch endpoint, fault := endpointOf(base, resources); {
	case !bytes.Equal(g.secret, hash(spent)):
		return refuse(reused)
	case !s.usable(g):
		return nil, badGrant("the sign-in has expired")
	case fault != nil:
		return nil, fault
	case endpoint != g.Endpoint && endpoint != access.AnyMCP && g.Endpoint != access.AnyMCP:
		return nil, oidc.ErrInvalidTarget().WithDescription("the person allowed only the resource %s", base+g.Endpoint)
	case g.Endpoint == access.AnyMCP:
		g.Endpoint = endpoint
	}

	renewal, ends := "", g.ends
	if len(g.renewal) > 0 {
		var err error
		if renewal, ends, err = s.confirm(ctx, g, spent); err != nil {
			if failure := tool.AsError(err); failure.Code == tool.Denied {
				return refuse(failure.Message)
			}
			return nil, err
		}
	}

	now := time.Now()
	accessToken, refreshToken := access.GrantPrefix+rand.Text(), family+"."+rand.Text()
	stale := earlier(now.Add(accessLifetime), ends)
	var rotated int64
	err := s.DB.Write(ctx, func(tx *store.Tx) (err error) {
		if rotated, err = tx.Exec(ctx, queries.Get("rotate"), g.ID, g.secret, hash(family), hash(refreshToken), seal(renewal, refreshToken),
			store.JSON(g.caller), g.basis, now, earlier(now.Add(idleLifetime), g.ends)); rotated == 0 {
			return err
		}
		if _, err := tx.Exec(ctx, queries.Get("insert_token"), hash(accessToken), g.ID, g.Endpoint, now, stale, earlier(stale.Add(callGrace), g.ends)); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, queries.Get("trim_tokens"), g.ID, maxAccessTokens)
		return err
	})
	if err != nil {
		return nil, err
	} else if rotated == 0 {
		return refuse(reused)
	}
	return op.NewResponse(&oidc.AccessTokenResponse{
		AccessToken: accessToken, TokenType: oidc.BearerToken, RefreshToken: refreshToken, Scope: []string{Scope},
		ExpiresIn: uint64(max(stale.Sub(now)/time.Second, 1)),
	}), nil
}

// confirm asks the identity provider whether the person may still come in, and gives the grant their present role and namespaces.
// It returns the provider's next refresh token, and until when its word holds.
func (s *Server) confirm(ctx context.Context, g *grant, spent string) (renewal string, until time.Time, err error) {
	if renewal, err = unseal(g.renewal, spent); err != nil {
		return "", until, err
	}
	proof, err := s.Provider.renew(ctx, renewal)
	if err != nil {
		return "", until, err
	}
	who, err := s.Access.Authenticate(ctx, proof.Token)
	if err != nil {
		return "", until, err
	}
	if who.Tenant != g.caller.Tenant || who.Person != g.caller.Person {
		return "", until, tool.Errorf(tool.Denied, "the identity provider now names another person or tenant")
	}
	g.caller, g.basis = storedCaller(who.Caller), s.providerBasis()
	return proof.renewal, who.Expires, nil
}
