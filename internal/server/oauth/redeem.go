package oauth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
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
	// raceWindow is how long after a refresh a second use of its token is taken for the client's own, as from another window.
	raceWindow = 30 * time.Second
	// maxAccessTokens is for each grant. A refresh leaves the last ones alone, since calls may be using them.
	maxAccessTokens = 8

	// A refresh token is its family, which starts with this prefix, the time of its issue and a random part, with dots between.
	// So a spent one is recognised without being stored.
	refreshPrefix = "trr_"
)

func familyOf(refreshToken string) string {
	family, _, _ := strings.Cut(refreshToken, ".")
	return family
}

// redeem spends a code or refresh token on new tokens.
func (s *Server) redeem(ctx context.Context, g *grant, spent, family string, resources []string) (*op.Response, error) {
	base := core.BaseFrom(ctx)
	switch endpoint, fault := endpointOf(base, resources); {
	case !bytes.Equal(g.secret, hash(spent)):
		return nil, s.refuseReuse(ctx, g, spent)
	case !s.usable(g):
		return nil, badGrant("the sign-in has expired")
	case fault != nil:
		return nil, fault
	case endpoint != g.Endpoint && endpoint != access.AnyMCP && g.Endpoint != access.AnyMCP:
		return nil, oidc.ErrInvalidTarget().WithDescription("the person allowed only the resource %s", base+g.Endpoint)
	case g.Endpoint == access.AnyMCP:
		g.Endpoint = endpoint
	}
	renewal, err := unseal(g.renewal, spent)
	if err != nil {
		return nil, err
	}

	// It is spent before the provider is asked, which may take two uses of its own refresh token for theft.
	// From here on, a client that hangs up must not leave the grant half changed.
	request, ctx, now := ctx, context.WithoutCancel(ctx), time.Now()
	accessToken, refreshToken := access.GrantPrefix+rand.Text(), fmt.Sprintf("%s.%d.%s", family, now.UnixMicro(), rand.Text())
	if taken, err := s.DB.ExecUnsynced(ctx, queries.Get("swap_secret"), g.ID, g.secret, hash(refreshToken), g.renewal, now); err != nil {
		return nil, err
	} else if taken == 0 {
		g.Renewed = now
		return nil, s.refuseReuse(ctx, g, spent)
	}
	ends := g.ends
	if renewal != "" {
		if renewal, ends, err = s.confirm(ctx, g, renewal); err != nil && tool.AsError(err).Code == tool.Denied {
			return nil, s.signOut(ctx, g, tool.AsError(err).Message)
		}
	}
	stale := earlier(now.Add(accessLifetime), ends)
	if err = cmp.Or(err, request.Err()); err == nil {
		err = s.issue(ctx, g, accessToken, refreshToken, renewal, now, stale)
	}
	if err != nil {
		// The client gets nothing new, so what it has must work again, with the provider's latest refresh token.
		_, _ = s.DB.ExecUnsynced(ctx, queries.Get("swap_secret"), g.ID, hash(refreshToken), g.secret, seal(renewal, spent), g.Renewed) // Otherwise it signs in again.
		return nil, err
	}
	return op.NewResponse(&oidc.AccessTokenResponse{
		AccessToken: accessToken, TokenType: oidc.BearerToken, RefreshToken: refreshToken, Scope: []string{Scope},
		ExpiresIn: uint64(max(time.Until(stale)/time.Second, 1)),
	}), nil
}

func (s *Server) issue(ctx context.Context, g *grant, accessToken, refreshToken, renewal string, now, stale time.Time) error {
	return s.DB.Write(ctx, func(tx *store.Tx) error {
		if rotated, err := tx.Exec(ctx, queries.Get("rotate"), g.ID, hash(familyOf(refreshToken)), seal(renewal, refreshToken),
			store.JSON(g.caller), g.basis, time.Now(), earlier(now.Add(idleLifetime), g.ends)); rotated == 0 {
			return cmp.Or(err, badGrant("the client has been signed out"))
		}
		if _, err := tx.Exec(ctx, queries.Get("insert_token"), hash(accessToken), g.ID, g.Endpoint, now, stale, earlier(stale.Add(callGrace), g.ends)); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, queries.Get("trim_tokens"), g.ID, maxAccessTokens)
		return err
	})
}

// refuseReuse ends the grant, since a thief may have either copy. Only a race with the latest refresh leaves it alone.
func (s *Server) refuseReuse(ctx context.Context, g *grant, spent string) error {
	if parts := strings.Split(spent, "."); len(parts) == 3 && time.Since(g.Renewed) < raceWindow {
		issued, _ := strconv.ParseInt(parts[1], 10, 64) // A false time gains nothing but this refusal.
		later, _, err := store.One(ctx, s.DB, queries.Get("tokens_since"), store.Column[int], g.ID, time.UnixMicro(issued))
		if err != nil || later <= 1 {
			return cmp.Or[error](err, oidc.ErrInvalidGrant().WithDescription("the refresh token has just been used. Use the tokens that it gave, or sign in again"))
		}
	}
	return s.signOut(ctx, g, "a code or refresh token was used twice, so the client has been signed out")
}

func (s *Server) signOut(ctx context.Context, g *grant, reason string) error {
	return cmp.Or(s.end(ctx, g, reason), badGrant(reason))
}

// confirm asks the identity provider whether the person may still come in, and gives the grant their present role and namespaces.
// It returns the provider's latest refresh token, with an error too, and until when its word holds.
func (s *Server) confirm(ctx context.Context, g *grant, renewal string) (next string, until time.Time, err error) {
	proof, err := s.Provider.renew(ctx, renewal)
	if next = cmp.Or(proof.renewal, renewal); err != nil {
		return next, until, err
	}
	who, err := s.Access.Authenticate(ctx, proof.Token)
	if err != nil {
		return next, until, err
	}
	if who.Tenant != g.caller.Tenant || who.Person != g.caller.Person {
		return next, until, tool.Errorf(tool.Denied, "the identity provider now names another person or tenant")
	}
	g.caller, g.basis = storedCaller(who.Caller), s.providerBasis()
	return next, who.Expires, nil
}
