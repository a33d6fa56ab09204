package connections

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/toolrack/toolrack/tool"
)

// ClientPath is where the console serves [ClientDocument]. Its address is toolrack's id at the providers that read it.
const ClientPath = "/console/oauth-client.json"

// discovered is what a remote MCP server's metadata says, as MCP's authorization specification has a client read it.
type discovered struct {
	*oauthex.AuthServerMeta
	resource string
}

func (k *Keeper) discover(ctx context.Context, need tool.Credential) (Provider, error) {
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	failed := func(err error) (Provider, error) {
		return Provider{}, tool.Errorf(tool.Unavailable, "%s did not say how to sign in: %s.", hostOf(need.Server), reason(err))
	}
	web, challenge := k.httpClient(need), bearerChallenge(need.Challenge)
	server, err := url.Parse(need.Server)
	if err != nil {
		return failed(err)
	}
	origin := server.Scheme + "://" + server.Host
	resource, resourceErr := readResource(ctx, web, challenge["resource_metadata"], origin, server)
	if resourceErr != nil {
		// A server of the revision 2025-03-26 has no such document, and is its own authorization server.
		resource = &oauthex.ProtectedResourceMetadata{Resource: need.Server, AuthorizationServers: []string{origin}}
	}
	meta, err := auth.GetAuthServerMetadata(ctx, resource.AuthorizationServers[0], web)
	switch {
	case meta == nil:
		return failed(cmp.Or(resourceErr, err, errors.New("its authorization server has no metadata")))
	case !isWebAddress(meta.AuthorizationEndpoint) || !isWebAddress(meta.TokenEndpoint):
		return failed(errors.New("its authorization server names no web addresses for signing in and for tokens"))
	case !slices.Contains(meta.CodeChallengeMethodsSupported, "S256"):
		return failed(errors.New("its authorization server does not offer PKCE with S256"))
	}
	scopes := strings.Fields(cmp.Or(challenge["scope"], strings.Join(resource.ScopesSupported, " ")))
	// Asked for alone, it would take the place of the provider's default scopes.
	if len(scopes) > 0 && slices.Contains(meta.ScopesSupported, "offline_access") && !slices.Contains(scopes, "offline_access") {
		scopes = append(scopes, "offline_access")
	}
	return Provider{Authorize: meta.AuthorizationEndpoint, Token: meta.TokenEndpoint, Scopes: scopes, discovered: &discovered{meta, resource.Resource}}, nil
}

func bearerChallenge(header string) map[string]string {
	challenges, _ := oauthex.ParseWWWAuthenticate([]string{header}) // Without one, the usual addresses are tried.
	for _, challenge := range challenges {
		if challenge.Scheme == "bearer" {
			return challenge.Params
		}
	}
	return nil
}

// readResource takes a document only if it is about this server, which therefore cannot ask for a token that is meant for another.
func readResource(ctx context.Context, web *http.Client, named, origin string, server *url.URL) (_ *oauthex.ProtectedResourceMetadata, failure error) {
	root, endpoint := origin+"/.well-known/oauth-protected-resource", origin+server.EscapedPath()
	for _, address := range slices.Compact([]string{named, root + strings.TrimSuffix(server.EscapedPath(), "/"), root}) {
		if address == "" {
			continue
		}
		// Servers call themselves by their endpoint or by their origin, and the library compares with one name at a time.
		for _, name := range slices.Compact([]string{server.String(), endpoint, origin, origin + "/"}) {
			resource, err := oauthex.GetProtectedResourceMetadata(ctx, address, name, web)
			if err == nil && len(resource.AuthorizationServers) > 0 {
				return resource, nil
			}
			failure = cmp.Or(failure, err, errors.New("its metadata names no authorization server"))
		}
	}
	return nil, failure
}

func isWebAddress(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Scheme == "https" || parsed.Scheme == "http") && parsed.Host != "" && parsed.User == nil
}

func clientMetadata(base string) oauthex.ClientRegistrationMetadata {
	kind := "web"
	if !strings.HasPrefix(base, "https://") {
		kind = "native"
	}
	return oauthex.ClientRegistrationMetadata{
		ClientName: "toolrack at " + hostOf(base), ClientURI: base, RedirectURIs: []string{base + CallbackPath}, ApplicationType: kind,
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"}, TokenEndpointAuthMethod: "none",
	}
}

// ClientDocument is the client ID metadata document of the server at base.
func ClientDocument(base string) *oauthex.ClientRegistrationResponse {
	return &oauthex.ClientRegistrationResponse{ClientID: base + ClientPath, ClientRegistrationMetadata: clientMetadata(base)}
}

// register prefers dynamic registration where a provider has both ways, since it cannot fetch a document from a server on a company's own network.
func (k *Keeper) register(ctx context.Context, need tool.Credential, found *discovered, base string) (client, error) {
	c := client{Token: found.TokenEndpoint, Resource: found.resource}
	why := "it registers no clients, and reads their documents only from a public https address, if at all"
	if found.RegistrationEndpoint != "" {
		wanted := clientMetadata(base)
		if offered := found.TokenEndpointAuthMethodsSupported; slices.Contains(offered, "none") {
			wanted.TokenEndpointAuthMethod = "none"
		} else if slices.Contains(offered, "client_secret_post") {
			wanted.TokenEndpointAuthMethod = "client_secret_post"
		} else {
			wanted.TokenEndpointAuthMethod = "client_secret_basic"
		}
		given, err := oauthex.RegisterClient(ctx, found.RegistrationEndpoint, &wanted, k.httpClient(need))
		if err == nil && len(given.ClientID)+len(given.ClientSecret) <= MaxValueBytes {
			c.ID, c.Secret, c.Registered = given.ClientID, given.ClientSecret, true
			c.Basic = c.Secret != "" && cmp.Or(given.TokenEndpointAuthMethod, wanted.TokenEndpointAuthMethod) == "client_secret_basic"
			return c, nil
		}
		why = reason(cmp.Or(err, errors.New("the id that it gave is too long")))
	}
	if found.ClientIDMetadataDocumentSupported && strings.HasPrefix(base, "https://") {
		c.ID = base + ClientPath
		return c, nil
	}
	return client{}, tool.Errorf(tool.Unavailable, "%s did not accept toolrack as a client: %s. "+
		"Whoever set the server up can register it there, and give the server a secret with per_user and oauth.", hostOf(found.Issuer), why)
}
