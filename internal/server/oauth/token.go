package oauth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/tool"
)

// exchange serves the token and revocation endpoints. Many people share the address of a hosted client,
// so failures from there hold up only the requests that name no grant.
func (s *Server) exchange(w http.ResponseWriter, r *http.Request) {
	if err := r.ParseForm(); err != nil {
		writeJSON(w, http.StatusBadRequest, oidc.ErrInvalidRequest().WithDescription("expected a form of at most %d KB", maxBody>>10))
		return
	}
	if limited := s.failedExchanges.Check(r); limited != nil {
		if _, found, _ := s.grantOf(r.Context(), cmp.Or(r.Form.Get("code"), r.Form.Get("refresh_token"), r.Form.Get("token"))); !found {
			writeLimited(w, limited)
			return
		}
	}
	s.exchanges().ServeHTTP(statusWatcher{w, func(status int) {
		if status == http.StatusBadRequest || status == http.StatusUnauthorized {
			_ = s.failedExchanges.Take(r) // The request has failed anyway.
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
	if !errors.Is(err, context.Canceled) {
		slog.Warn("an MCP client could not sign in or renew its token", "error", err)
	}
	return op.NewStatusError(tryLater(message), http.StatusServiceUnavailable)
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
