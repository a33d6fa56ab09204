// Package oauth is the authorization server at which MCP clients sign in.
//
// A client registers, or names itself by the address of its metadata (client.go, document.go). A person who is signed in to the
// console allows it (consent.go), which makes a grant (grant.go). The client then trades its code for tokens (token.go, redeem.go).
// The protocol's parsing, redirect matching and errors are those of zitadel/oidc.
package oauth

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"sync"

	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/toolrack/toolrack/internal/server/throttle"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/tool"
)

//go:embed oauth.sql
var queryFile string

var queries = store.Queries{File: queryFile}

const (
	// MetadataPath is where RFC 8414 has clients find the other paths.
	MetadataPath = "/.well-known/oauth-authorization-server"
	// ConsentPath is the console's page for an authorization request. Only there does the browser send its session.
	ConsentPath = "/console/authorize"
	// Scope is the only one. It opens the MCP endpoints and nothing else.
	Scope = "mcp"

	registerPath  = "/oauth/register"
	authorizePath = "/oauth/authorize"
	tokenPath     = "/oauth/token"
	revokePath    = "/oauth/revoke"

	maxBody = 16 << 10
)

// Options are what a [Server] is made of.
type Options struct {
	DB     *store.DB
	Access *access.Control
	// OperatorToken and OIDC are those of Access. A grant that rests on one ends when it changes.
	OperatorToken string
	OIDC          *access.OIDC
	Provider      Provider
	// PrivateHosts are the private hosts at which a client's metadata may be.
	PrivateHosts []string
}

// A Server is safe for concurrent use.
type Server struct {
	Options
	registrations, failedExchanges, fetches throttle.Limit

	exchanges                    func() http.Handler
	operatorBasis, providerBasis func() string
}

// New makes options.Access accept the server's tokens. It does no other work before the first request.
func New(options Options) *Server {
	s := &Server{
		Options:         options,
		registrations:   throttle.Limit{PerMinute: 60, What: "clients have registered from your address"},
		failedExchanges: throttle.Limit{PerMinute: 30, What: "requests for tokens have failed from your address"},
		fetches:         throttle.Limit{PerMinute: 60, What: "descriptions of clients were fetched for you", ByPerson: true},
	}
	s.exchanges = sync.OnceValue(func() http.Handler {
		paths := op.Endpoints{Token: op.NewEndpoint(tokenPath), Revocation: op.NewEndpoint(revokePath)}
		return op.RegisterServer(exchanges{s: s}, paths, op.WithServerCORSOptions(nil))
	})
	s.operatorBasis, s.providerBasis = sync.OnceValue(s.digestOperatorToken), sync.OnceValue(s.digestOIDC)
	options.Access.AcceptGrants(s.identify)
	return s
}

// Serves reports whether a path is one for [Server.ServeHTTP].
func Serves(path string) bool {
	return path == registerPath || path == authorizePath || path == tokenPath || path == revokePath
}

// ServeHTTP needs the server's address in the context, from core.WithBase.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	method := http.MethodPost
	if r.URL.Path == authorizePath {
		method = http.MethodGet
	}
	switch {
	case r.Method != method:
		w.Header().Set("Allow", method)
		writeJSON(w, http.StatusMethodNotAllowed, oidc.ErrInvalidRequest().WithDescription("%s takes only %s", r.URL.Path, method))
	case r.URL.Path == authorizePath:
		http.Redirect(w, r, ConsentPath+"?"+r.URL.RawQuery, http.StatusFound)
	case r.URL.Path == registerPath:
		s.register(w, r)
	default:
		s.exchange(w, r)
	}
}

// Metadata describes the server whose address is base.
func Metadata(base string) map[string]any {
	return map[string]any{
		"issuer":                                base,
		"authorization_endpoint":                base + authorizePath,
		"token_endpoint":                        base + tokenPath,
		"registration_endpoint":                 base + registerPath,
		"revocation_endpoint":                   base + revokePath,
		"scopes_supported":                      []string{Scope},
		"response_types_supported":              []oidc.ResponseType{oidc.ResponseTypeCode},
		"response_modes_supported":              []oidc.ResponseMode{oidc.ResponseModeQuery},
		"grant_types_supported":                 grantTypes,
		"code_challenge_methods_supported":      []oidc.CodeChallengeMethod{oidc.CodeChallengeMethodS256},
		"token_endpoint_auth_methods_supported": authMethods,
		"client_id_metadata_document_supported": true,

		"revocation_endpoint_auth_methods_supported":     authMethods,
		"authorization_response_iss_parameter_supported": true,
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	json.NewEncoder(w).Encode(body) //nolint:errcheck // A client that has left cannot be told.
}

func writeLimited(w http.ResponseWriter, limited *tool.Error) {
	throttle.SetRetryAfter(w, limited)
	writeJSON(w, http.StatusTooManyRequests, tryLater(limited.Message))
}

// tryLater is the error for a request that is not at fault.
func tryLater(description string) *oidc.Error {
	return &oidc.Error{ErrorType: "temporarily_unavailable", Description: description}
}
