package gate

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/toolrack/toolrack/internal/server/mcp"
	"github.com/toolrack/toolrack/internal/server/oauth"
	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/tool"
)

// metadataPath, followed by the path of an MCP endpoint, is where RFC 9728 has clients learn how to sign in.
const metadataPath = "/.well-known/oauth-protected-resource"

// signsClientsIn is false where people have accounts at a provider that the console cannot use. Their clients must go there.
func (g *Gate) signsClientsIn() bool {
	return g.OAuth != nil && (g.OIDC == nil || g.OAuth.Provider.ClientID != "")
}

func (g *Gate) challenge(w http.ResponseWriter, r *http.Request, parameters, detail string) {
	_, isMCP := mcp.Endpoint(r.URL.Path)
	if isMCP && g.signsClientsIn() {
		parameters += fmt.Sprintf(", resource_metadata=%q, scope=%q", g.Base(r)+metadataPath+r.URL.EscapedPath(), oauth.Scope)
	} else if g.OIDC != nil {
		address := g.Base(r) + metadataPath
		if isMCP {
			address += r.URL.EscapedPath()
		}
		parameters += fmt.Sprintf(", resource_metadata=%q", address)
	}
	w.Header().Set("WWW-Authenticate", `Bearer realm="toolrack"`+parameters)
	rest.NewProblem(http.StatusUnauthorized, rest.Unauthorized, detail).Write(w)
}

// describe answers alike for every agent, so that it tells nothing of which exist.
func (g *Gate) describe(w http.ResponseWriter, r *http.Request, resource string) {
	metadata := map[string]any{"resource": g.Base(r) + resource, "resource_name": "toolrack", "bearer_methods_supported": []string{"header"}}
	// Clients take the first.
	var issuers []string
	if g.signsClientsIn() {
		issuers, metadata["scopes_supported"] = append(issuers, g.Base(r)), []string{oauth.Scope}
	}
	if g.OIDC != nil {
		issuers = append(issuers, g.OIDC.Issuer)
	}
	if _, isMCP := mcp.Endpoint(resource); issuers == nil || resource != "" && !isMCP {
		rest.NewProblem(http.StatusNotFound, tool.NotFound, "there is no way to sign in for this address. Ask the operator for a token").Write(w)
		return
	}
	metadata["authorization_servers"] = issuers
	publish(w, metadata)
}

func publish(w http.ResponseWriter, metadata map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	json.NewEncoder(w).Encode(metadata) //nolint:errcheck // A client that has left cannot be told.
}
