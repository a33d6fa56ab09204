package access

import (
	"context"
	"strings"
)

const (
	// GrantPrefix starts the access token of an MCP client that has signed in here.
	GrantPrefix = "tra_"
	// AnyMCP is the [Identity.Endpoint] of a token for every MCP endpoint.
	AnyMCP = "*"
)

// AcceptGrants has identify look up the tokens that start with [GrantPrefix]. Call it before the first token is checked.
// Its answers are remembered until [TopicTokens] is announced for their tenant.
func (c *Control) AcceptGrants(identify func(ctx context.Context, token string) (_ Identity, found bool, _ error)) {
	c.granted = identify
}

// LooksIssued reports whether a token has the form of one that toolrack or an identity provider makes.
func LooksIssued(token string) bool {
	const random = 26 // the length of rand.Text
	if strings.HasPrefix(token, tokenPrefix) || strings.HasPrefix(token, GrantPrefix) {
		return len(token) >= len(tokenPrefix)+random
	}
	return strings.HasPrefix(token, "eyJ") && strings.Count(token, ".") == 2
}

// FromProvider reports whether the token is the identity provider's own.
func (i Identity) FromProvider() bool { return !i.revocable() && !i.Expires.IsZero() }

func (i Identity) revocable() bool { return i.TokenID != "" || !i.Stale.IsZero() }

// endpointFor says where a provider's token with these audiences is good. A client of an agent asks for
// that agent's address as the audience, and its token is good only there.
func (p *provider) endpointFor(audiences []string) (endpoint string, ok bool) {
	agents := strings.TrimSuffix(strings.TrimSuffix(p.Audience, "/"), "/mcp") + "/agents/"
	for _, audience := range audiences {
		if audience == p.Audience {
			return "", true
		}
		if rest, under := strings.CutPrefix(audience, agents); under && strings.HasSuffix(rest, "/mcp") {
			endpoint, ok = "/agents/"+rest, true
		}
	}
	return endpoint, ok
}
