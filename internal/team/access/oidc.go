package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/toolrack/toolrack/tool"
)

const (
	providerTimeout = 10 * time.Second
	discoveryRetry  = time.Second
	// keysNotFetched starts the verifier's error when it could not get the provider's keys. It wraps no error to look for.
	keysNotFetched = "failed to verify signature: fetching keys"
)

// OIDC says whose tokens to accept, and how to read them. A claim's name may be a path, such as "realm_access.roles".
type OIDC struct {
	// Issuer and Audience are required.
	Issuer, Audience string
	// UserClaim is "sub" by default. With "email", an address that the provider calls unverified is refused.
	UserClaim string
	// TenantClaim names the tenant. Without it everyone belongs to Tenant, which is "default" by default.
	TenantClaim, Tenant string
	// RoleClaim holds one value or a list, and the highest role among them counts.
	RoleClaim string
	// Roles maps those values to roles. Without it, the values are the roles' own names.
	Roles map[string]tool.Role
	// DefaultRole is for those whom the claim gives none. Without it they are denied.
	DefaultRole tool.Role
	// NamespacesClaim holds one namespace or a list.
	NamespacesClaim string
}

type provider struct {
	OIDC

	mu       sync.Mutex
	verifier *oidc.IDTokenVerifier
	failure  error
	retryAt  time.Time
}

func newProvider(config OIDC) (*provider, error) {
	if config.Issuer == "" || config.Audience == "" {
		return nil, errors.New("OIDC needs both an issuer and an audience")
	}
	if config.RoleClaim == "" && config.DefaultRole == "" {
		return nil, errors.New("OIDC needs a role claim or a default role, or nobody could sign in")
	}
	roles := []tool.Role{cmp.Or(config.DefaultRole, tool.RoleCaller)}
	for _, role := range config.Roles {
		roles = append(roles, role)
	}
	for _, role := range roles {
		if !slices.Contains(tenantRoles, role) {
			return nil, fmt.Errorf("OIDC can give the role caller, developer or manager, not %q", role)
		}
	}
	return &provider{OIDC: config}, nil
}

// discover waits for the first token, so that a server starts while its provider is down.
func (p *provider) discover() (*oidc.IDTokenVerifier, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.verifier != nil {
		return p.verifier, nil
	}
	if time.Now().Before(p.retryAt) {
		return nil, p.failure
	}
	found, err := oidc.NewProvider(oidc.ClientContext(context.Background(), &http.Client{Timeout: providerTimeout}), p.Issuer)
	if err != nil {
		p.failure = &tool.Error{Code: tool.Unavailable, Message: "the identity provider " + p.Issuer + " did not describe itself. Try again", Cause: err}
		p.retryAt = time.Now().Add(discoveryRetry)
		return nil, p.failure
	}
	p.verifier = found.Verifier(&oidc.Config{SkipClientIDCheck: true}) // verify checks the audience.
	return p.verifier, nil
}

func (p *provider) verify(ctx context.Context, raw string) (Identity, error) {
	verifier, err := p.discover()
	if err != nil {
		return Identity{}, err
	}
	var claims map[string]any
	token, err := verifier.Verify(ctx, raw)
	if err == nil {
		err = token.Claims(&claims)
	} else if strings.HasPrefix(err.Error(), keysNotFetched) {
		// The token may well be good, and a client that is told otherwise throws it away.
		return Identity{}, &tool.Error{Code: tool.Unavailable, Message: "the identity provider " + p.Issuer + " did not give its keys. Try again", Cause: err}
	}
	if err != nil {
		return Identity{}, badToken("the token was not accepted: " + err.Error())
	}
	endpoint, ok := p.endpointFor(token.Audience)
	if !ok {
		return Identity{}, badToken(fmt.Sprintf("the token was not accepted: expected the audience %q, not %.200q", p.Audience, token.Audience))
	}
	caller, err := p.callerOf(claims)
	// Some providers leave the subject out of an access token, and those people must not all be one.
	caller.Person = subjectPerson(caller.Tenant, p.Issuer, cmp.Or(token.Subject, "\x00"+caller.User))
	return Identity{Caller: caller, Expires: token.Expiry, Endpoint: endpoint}, err
}

func (p *provider) callerOf(claims map[string]any) (tool.Caller, error) {
	userClaim := cmp.Or(p.UserClaim, "sub")
	users, tenants := claimValues(claims, userClaim), []string{cmp.Or(p.Tenant, tool.DefaultTenant)}
	if p.TenantClaim != "" {
		tenants = claimValues(claims, p.TenantClaim)
	}
	var best tool.Role
	for _, value := range claimValues(claims, p.RoleClaim) {
		role := tool.Role(value)
		if len(p.Roles) > 0 {
			role = p.Roles[value]
		}
		if slices.Contains(tenantRoles, role) && role.AtLeast(best) {
			best = role
		}
	}
	best = cmp.Or(best, p.DefaultRole)
	switch {
	case len(users) != 1 || !validUser(users[0]):
		return tool.Caller{}, tool.Errorf(tool.Denied, "the token's claim %q does not name one user", userClaim)
	case userClaim == "email" && fmt.Sprint(claims["email_verified"]) == "false":
		return tool.Caller{}, tool.Errorf(tool.Denied, "the identity provider has not verified %s", users[0])
	case len(tenants) != 1:
		return tool.Caller{}, tool.Errorf(tool.Denied, "the token's claim %q does not name one tenant", p.TenantClaim)
	case best == "":
		return tool.Caller{}, tool.Errorf(tool.Denied, "the token's claim %q gives %s no role", p.RoleClaim, users[0])
	}
	namespaces := slices.DeleteFunc(claimValues(claims, p.NamespacesClaim), func(name string) bool { return CheckName("", name) != nil })
	slices.Sort(namespaces)
	return tool.Caller{Tenant: tenants[0], User: users[0], Role: best, Namespaces: slices.Compact(namespaces)}, nil
}

// claimValues tries the whole name before the path, since some providers name their claims with URLs.
func claimValues(claims map[string]any, name string) (values []string) {
	switch claim := claims[name].(type) {
	case string:
		return []string{claim}
	case []any:
		for _, item := range claim {
			if text, ok := item.(string); ok {
				values = append(values, text)
			}
		}
	case nil:
		first, rest, _ := strings.Cut(name, ".")
		if inner, ok := claims[first].(map[string]any); ok {
			return claimValues(inner, rest)
		}
	}
	return values
}
