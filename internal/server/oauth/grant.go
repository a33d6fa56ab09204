package oauth

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

// maxGrants is for each person. Those that have gone unused the longest make room.
const maxGrants = 100

// A Client is an MCP client that a person has allowed, or is asked to.
type Client struct {
	ID       string    `json:"id"`
	ClientID string    `json:"clientId" doc:"Its OAuth id, which may be the address of its metadata."`
	Name     string    `json:"name" doc:"What it calls itself. Nobody has checked that."`
	Redirect string    `json:"redirect" doc:"Where its sign-in was sent."`
	Endpoint string    `json:"endpoint" doc:"The path that its tokens are for, or * for every MCP endpoint."`
	Created  time.Time `json:"created"`
	Renewed  time.Time `json:"renewed" doc:"When it last got a token."`
	Expires  time.Time `json:"expires" doc:"When it must sign in again, unless it renews its token first."`
}

// Publisher is the host that the client's metadata came from, or "" if it registered itself.
func (c Client) Publisher() string {
	if address, err := url.Parse(c.ClientID); err == nil {
		return address.Host
	}
	return ""
}

// Local reports whether the client is a program on the person's own device.
func (c Client) Local() bool {
	address, loopback := op.HTTPLoopbackOrLocalhost(c.Redirect)
	return loopback || address == nil
}

// Destination is the part of the redirect address that says who receives the sign-in.
func (c Client) Destination() string {
	address, err := url.Parse(c.Redirect)
	switch {
	case err != nil:
		return c.Redirect
	case address.Scheme == "http" || address.Scheme == "https":
		return address.Host
	}
	return address.Scheme + ":"
}

// A storedCaller is a [tool.Caller] whose every field is written.
type storedCaller struct {
	Tenant, User, Agent string
	Namespaces          []string
	Role                tool.Role
	IssuedBy            []string
	Person              string
	Local               bool
}

// A grant is a row of oauth_grants, whose migration explains the columns.
type grant struct {
	Client
	caller                  storedCaller
	token, basis, challenge string
	secret, renewal         []byte
	ends                    time.Time
}

func (g *grant) fields() []any {
	return []any{
		&g.ID, store.JSON(&g.caller), &g.token, &g.basis, &g.ClientID, &g.Name, &g.Redirect, &g.Endpoint, &g.challenge, &g.secret, &g.renewal,
		store.Time(&g.Created), store.Time(&g.Renewed), store.Time(&g.Expires), store.Time(&g.ends),
	}
}

func (g *grant) act(action, reason string) audit.Act {
	detail := map[string]any{"name": g.Name, "clientId": g.ClientID, "redirect": g.Redirect, "endpoint": g.Endpoint}
	if reason != "" {
		detail["reason"] = reason
	}
	return audit.Act{Tenant: g.caller.Tenant, Action: action, Target: g.ID, Detail: detail}
}

func (s *Server) find(ctx context.Context, by, secret string) (g grant, found bool, err error) {
	return store.One(ctx, s.DB, queries.Get("select_grants", by), (*grant).fields, hash(secret))
}

// identify says who an access token stands for. [access.Control] remembers the answer until it hears of a revocation.
func (s *Server) identify(ctx context.Context, token string) (identity access.Identity, found bool, err error) {
	g, found, err := s.find(ctx, "by_access_token", token)
	if !found || !s.holds(g.basis) {
		return identity, false, err
	}
	return store.One(ctx, s.DB, queries.Get("token"), func(i *access.Identity) []any {
		*i = access.Identity{Caller: tool.Caller(g.caller), TokenID: g.token}
		return []any{&i.Endpoint, store.Time(&i.Stale), store.Time(&i.Expires)}
	}, hash(token))
}

// usable reports whether a grant can still be given tokens. The provider has the last word on one that it renews.
func (s *Server) usable(g *grant) bool {
	return time.Now().Before(g.Expires) && (s.holds(g.basis) || len(g.renewal) > 0 && s.Provider.ClientID != "")
}

func (s *Server) grantsOfCaller(ctx context.Context) ([]grant, error) {
	caller := tool.CallerFrom(ctx)
	grants, err := store.All(ctx, s.DB, queries.Get("select_grants", "by_person"), (*grant).fields, caller.Tenant, caller.Person, time.Now())
	return slices.DeleteFunc(grants, func(g grant) bool { return !s.usable(&g) }), err
}

// Clients lists those that the context's caller has allowed, newest first.
func (s *Server) Clients(ctx context.Context) ([]Client, error) {
	grants, err := s.grantsOfCaller(ctx)
	clients := make([]Client, len(grants))
	for i, g := range grants {
		clients[i] = g.Client
	}
	return clients, err
}

// Revoke signs out one of the caller's clients: in this process before it returns, and in others within a fraction of a second.
func (s *Server) Revoke(ctx context.Context, id string) error {
	grants, err := s.grantsOfCaller(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(grants, func(g grant) bool { return g.ID == id })
	if i < 0 {
		return tool.Errorf(tool.NotFound, "you have no client with that id")
	}
	return s.end(ctx, &grants[i], "")
}

// end goes through even if the client hangs up.
func (s *Server) end(ctx context.Context, g *grant, reason string) error {
	ctx = context.WithoutCancel(ctx)
	return s.DB.Write(ctx, func(tx *store.Tx) error { return deleteGrant(ctx, tx, g, reason) })
}

func deleteGrant(ctx context.Context, tx *store.Tx, g *grant, reason string) error {
	if deleted, err := tx.Exec(ctx, queries.Get("delete_grant"), g.ID); deleted == 0 {
		return err
	}
	tx.Announce(access.TopicTokens, g.caller.Tenant)
	return audit.RecordAct(tool.WithCaller(ctx, tool.Caller(g.caller)), tx, g.act("client.revoke", reason))
}

// tidy keeps the tables within their bounds once a grant has been added, so they need no work in the background.
func tidy(ctx context.Context, tx *store.Tx, added *grant) error {
	if err := tx.Lock(ctx, "oauth grants"); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, queries.Get("delete_expired_grants"), time.Now()); err != nil {
		return err
	}
	surplus, err := store.All(ctx, tx, queries.Get("select_grants", "past_the_most"), (*grant).fields,
		added.caller.Tenant, added.caller.Person, maxGrants-1, added.ID)
	if err != nil {
		return err
	}
	for _, g := range surplus {
		if err := deleteGrant(ctx, tx, &g, "the person has too many clients"); err != nil {
			return err
		}
	}
	if _, err := tx.Exec(ctx, queries.Get("allow_client"), added.ClientID, time.Now()); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, queries.Get("trim_clients"), true, maxIdleClients)
	return err
}

// earlier takes a zero limit for none.
func earlier(t, limit time.Time) time.Time {
	if !limit.IsZero() && limit.Before(t) {
		return limit
	}
	return t
}
