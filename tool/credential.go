package tool

import (
	"context"
	"slices"
)

// A Credential is something that each caller of a tool has to give for themselves.
type Credential struct {
	// Name is that of the secret. A remote server that asks for a sign-in has one made from its own name and address.
	Name string `json:"name"`
	// Hosts are where the value may be sent, as net grants, sorted.
	Hosts []string `json:"hosts"`
	// Body lets the value go into the body of a request too, by which a tool could store it at its host.
	Body bool `json:"body,omitempty"`
	// OAuth, if set, says how the value is obtained. With neither it nor Server, the person pastes one.
	OAuth *OAuth `json:"oauth,omitempty"`
	// Server is the URL of a remote MCP server, whose metadata says how the value is obtained.
	Server string `json:"server,omitempty"`
	// Challenge is the WWW-Authenticate header with which Server asked for a sign-in.
	Challenge string `json:"challenge,omitempty"`
	// Net are the net grants of Server, which name any private host that its metadata may lead to.
	Net []string `json:"net,omitempty"`
	// Uploaded says that a tenant wrote these addresses, so the operator's bounds on uploads hold for them.
	Uploaded bool `json:"-"`
}

// OAuth is a client of an authorization server.
type OAuth struct {
	// Authorize and Token are the addresses of the two endpoints.
	Authorize string `json:"authorize"`
	Token     string `json:"token"`
	ClientID  string `json:"clientId"`
	// ClientSecretName is the variable or stored secret that ClientSecret reads.
	ClientSecretName string `json:"clientSecretName,omitempty"`
	// ClientSecret gives the client's secret as it is now, for the Token address alone. It is nil for a public client.
	ClientSecret func(context.Context) (string, error) `json:"-"`
	Scopes       []string                              `json:"scopes,omitempty"`
}

// Same reports whether two credentials have one name, go to the same places, and are obtained in the same way.
func (c Credential) Same(other Credential) bool {
	if c.Name != other.Name || c.Server != other.Server || c.Body != other.Body || !slices.Equal(c.Hosts, other.Hosts) {
		return false
	}
	a, b := c.OAuth, other.OAuth
	if a == nil || b == nil {
		return a == b
	}
	return a.Authorize == b.Authorize && a.Token == b.Token && a.ClientID == b.ClientID && slices.Equal(a.Scopes, b.Scopes)
}
