package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/toolrack/toolrack/internal/server/mcp"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

const codeLifetime = 5 * time.Minute

// A Request is an authorization request whose client and redirect address are known to belong together.
type Request struct {
	Client
	// Fault, if set, is why it cannot be allowed. The client is told only if the person chooses to go back to it,
	// since anyone can register an address.
	Fault *oidc.Error

	issuer, state, challenge string
}

// Review checks the query of an authorization request to the server at base. The context of r has the person who is signed in.
func (s *Server) Review(r *http.Request, base string, query url.Values) (*Request, error) {
	c, err := s.clientOf(r, query.Get("client_id"))
	if err != nil {
		return nil, err
	}
	redirect := query.Get("redirect_uri")
	if redirectProblem(redirect) != "" || op.ValidateAuthReqRedirectURI(c, redirect, oidc.ResponseTypeCode) != nil {
		return nil, tool.Errorf(tool.InvalidInput, "the client asks to send you to %.200q, which is not one of its own addresses. Nothing was shared with it", redirect)
	}
	request := &Request{
		Client: Client{ClientID: c.id, Name: c.name, Redirect: redirect},
		issuer: base, state: query.Get("state"), challenge: query.Get("code_challenge"),
	}
	request.Endpoint, request.Fault = endpointOf(base, query["resource"])
	request.Fault = cmp.Or(faultOf(query), request.Fault)
	return request, nil
}

func (s *Server) clientOf(r *http.Request, id string) (*client, error) {
	if !namesDocument(id) {
		c, found, err := s.registered(r.Context(), id)
		if err == nil && !found {
			err = tool.Errorf(tool.InvalidInput, "this server does not know the client that sent you here. Remove the server from that client, and add it again")
		}
		return c, err
	}
	if limited := s.fetches.Take(r); limited != nil {
		return nil, limited
	}
	c, err := s.described(r.Context(), id)
	if err != nil {
		return nil, tool.Errorf(tool.InvalidInput, "the client's description at %.200q cannot be used: %.300s", id, err.Error())
	}
	return c, nil
}

// faultOf ignores scopes, since clients ask for many of their own. The answer to a request for tokens names the one that they get.
func faultOf(query url.Values) *oidc.Error {
	for name, values := range query {
		if len(values) > 1 && name != "resource" {
			return oidc.ErrInvalidRequest().WithDescription("a parameter is given more than once")
		}
	}
	challenge, err := base64.RawURLEncoding.DecodeString(query.Get("code_challenge"))
	switch {
	case query.Get("response_type") != string(oidc.ResponseTypeCode):
		return &oidc.Error{ErrorType: "unsupported_response_type", Description: "response_type must be code"}
	case query.Get("code_challenge_method") != string(oidc.CodeChallengeMethodS256) || err != nil || len(challenge) != sha256.Size:
		return oidc.ErrInvalidRequest().WithDescription("PKCE is required: send a code_challenge, with the code_challenge_method S256")
	}
	return nil
}

// endpointOf reads a resource indicator (RFC 8707). None, or the server's own address, stands for all its MCP endpoints.
func endpointOf(base string, resources []string) (string, *oidc.Error) {
	if len(resources) == 0 {
		return access.AnyMCP, nil
	}
	resource, _, _ := strings.Cut(resources[0], "?")
	if len(resources) == 1 && len(resource) >= len(base) && len(resource) <= maxAddress && strings.EqualFold(resource[:len(base)], base) {
		path := strings.TrimSuffix(resource[len(base):], "/")
		if agent, isMCP := mcp.Endpoint(path); path == "" || isMCP && (agent == "" || access.CheckName("agent", agent) == nil) {
			return cmp.Or(path, access.AnyMCP), nil
		}
	}
	return "", oidc.ErrInvalidTarget().WithDescription("resource must be one MCP address of this server, such as %s/mcp", base)
}

// Agent is the one whose endpoint the client is for, if any.
func (c Client) Agent() string {
	agent, _ := mcp.Endpoint(c.Endpoint)
	return agent
}

// Refusal is the address that tells the client of the request's fault, or else that the person declined.
func (r *Request) Refusal() string {
	fault := cmp.Or(r.Fault, oidc.ErrAccessDenied().WithDescription("the person declined"))
	return r.answer(url.Values{"error": {string(fault.ErrorType)}, "error_description": {fault.Description}})
}

func (r *Request) answer(parameters url.Values) string {
	address, _ := url.Parse(r.Redirect) // Review has parsed it.
	query := address.Query()
	for name, values := range parameters {
		query[name] = values
	}
	if query.Set("iss", r.issuer); r.state != "" {
		query.Set("state", r.state)
	}
	address.RawQuery = query.Encode()
	return address.String()
}

// Allow makes a grant for the person whom the proof stands for, and returns the address that gives the client its code.
func (s *Server) Allow(ctx context.Context, request *Request, proof Proof) (address string, err error) {
	who, err := s.Access.Authenticate(ctx, proof.Token)
	switch {
	case err != nil:
		return "", err
	case who.Endpoint != "":
		return "", tool.Errorf(tool.Denied, "a client's token cannot allow another client")
	case request.Fault != nil:
		return "", tool.Errorf(tool.InvalidInput, "%s", request.Fault.Description)
	}
	code, now := rand.Text(), time.Now()
	g := grant{Client: request.Client, caller: storedCaller(who.Caller), ends: who.Expires}
	if g.ID = audit.NewID(); proof.renewal != "" {
		g.ends = time.Time{}
	}
	ctx = tool.WithCaller(ctx, who.Caller)
	basis := s.basisOf(who)
	err = s.DB.Write(ctx, func(tx *store.Tx) error {
		if _, err := tx.Exec(ctx, queries.Get("insert_grant"),
			g.ID, who.Tenant, who.Person, store.JSON(g.caller), who.TokenID, basis, g.ClientID, g.Name, g.Redirect, g.Endpoint,
			request.challenge, hash(code), seal(proof.renewal, code), now, earlier(now.Add(codeLifetime), g.ends), g.ends); err != nil {
			return err
		}
		if err := audit.RecordAct(ctx, tx, g.act("client.allow", "")); err != nil {
			return err
		}
		return tidy(ctx, tx, &g)
	})
	if err != nil {
		return "", err
	}
	return request.answer(url.Values{"code": {code}}), nil
}
