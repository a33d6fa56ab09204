package oauth

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/toolrack/toolrack/tool"
)

const (
	providerTimeout = 10 * time.Second
	googleIssuer    = "https://accounts.google.com"
)

// A Provider is the OpenID Connect provider, and the console's registration with it.
type Provider struct {
	Issuer, Audience       string
	ClientID, ClientSecret string
	// Scopes are asked for beside openid, profile and email.
	Scopes []string
}

// A Proof is what a person signed in with.
type Proof struct {
	Token string
	// renewal is the provider's refresh token. Without one, a grant ends when Token expires.
	renewal string
}

// A Trip is one visit of a browser to the provider.
type Trip struct {
	Callback, State, Verifier string
	// Lasting asks for a refresh token.
	Lasting bool
}

func (p Provider) client(ctx context.Context, trip Trip) (context.Context, *oauth2.Config, error) {
	if p.ClientID == "" {
		return nil, nil, tool.Errorf(tool.NotFound, "this server has no identity provider for the console. Sign in with a token")
	}
	ctx = oidc.ClientContext(ctx, &http.Client{Timeout: providerTimeout})
	found, err := oidc.NewProvider(ctx, p.Issuer)
	if err != nil {
		return nil, nil, tool.Errorf(tool.Unavailable, "the identity provider %s did not describe itself. Try again", p.Issuer)
	}
	scopes := append([]string{oidc.ScopeOpenID, "profile", "email"}, p.Scopes...)
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	if trip.Lasting && found.Claims(&offered) == nil && slices.Contains(offered.Scopes, oidc.ScopeOfflineAccess) && !slices.Contains(scopes, oidc.ScopeOfflineAccess) {
		scopes = append(scopes, oidc.ScopeOfflineAccess)
	}
	return ctx, &oauth2.Config{ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: found.Endpoint(), RedirectURL: trip.Callback, Scopes: scopes}, nil
}

// resource asks for an access token for the server's audience (RFC 8707). An ID token will do only when the client is that audience.
func (p Provider) resource() []oauth2.AuthCodeOption {
	if p.ClientID == p.Audience {
		return nil
	}
	return []oauth2.AuthCodeOption{oauth2.SetAuthURLParam("resource", p.Audience)}
}

// Leave gives the address at which a trip starts.
func (p Provider) Leave(ctx context.Context, trip Trip) (string, error) {
	_, client, err := p.client(ctx, trip)
	if err != nil {
		return "", err
	}
	options := append(p.resource(), oauth2.S256ChallengeOption(trip.Verifier))
	// Google has no scope for a refresh token, and gives one only when it has asked for consent.
	if trip.Lasting && p.Issuer == googleIssuer {
		options = append(options, oauth2.AccessTypeOffline, oauth2.ApprovalForce)
	}
	return client.AuthCodeURL(trip.State, options...), nil
}

// Return redeems the code that a trip came back with.
func (p Provider) Return(ctx context.Context, trip Trip, code string) (Proof, error) {
	ctx, client, err := p.client(ctx, trip)
	if err != nil {
		return Proof{}, err
	}
	return p.proof(client.Exchange(ctx, code, append(p.resource(), oauth2.VerifierOption(trip.Verifier))...))
}

func (p Provider) renew(ctx context.Context, renewal string) (Proof, error) {
	ctx, client, err := p.client(ctx, Trip{})
	if err != nil {
		return Proof{}, err
	}
	form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {renewal}}
	if p.ClientID != p.Audience {
		form.Set("resource", p.Audience)
	}
	// Of the library's flows this one alone takes any form.
	request := clientcredentials.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, TokenURL: client.Endpoint.TokenURL, EndpointParams: form, AuthStyle: oauth2.AuthStyleInParams,
	}
	granted, err := request.Token(ctx)
	// Nothing says where the provider wants the secret. The library would try both ways too, but hide a verdict behind the second failure.
	if first, ok := errors.AsType[*oauth2.RetrieveError](err); ok && p.ClientSecret != "" && first.ErrorCode != "invalid_grant" && first.Response.StatusCode < 500 {
		request.AuthStyle = oauth2.AuthStyleInHeader
		granted, err = request.Token(ctx)
		if second, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusesClient(second) {
			err = first
		}
	}
	return p.proof(granted, err)
}

// refusesClient reports whether the provider objects to toolrack's own registration, such as a secret that has expired.
// The operator can put that right, so it signs nobody out.
func refusesClient(answer *oauth2.RetrieveError) bool {
	return answer.ErrorCode == "invalid_client" || answer.Response.StatusCode == http.StatusUnauthorized && answer.ErrorCode != "invalid_grant"
}

func (p Provider) proof(granted *oauth2.Token, err error) (Proof, error) {
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		code := tool.Unavailable
		if status := answer.Response.StatusCode; status < 500 && status != http.StatusTooManyRequests && !refusesClient(answer) {
			code = tool.Denied
		}
		// The rest of its answer may repeat the refresh token, which no client may see.
		return Proof{}, &tool.Error{Code: code, Message: "the identity provider gave no token: " + plainName(answer.Response.Status+" "+answer.ErrorCode)}
	} else if err != nil {
		return Proof{}, tool.Errorf(tool.Unavailable, "the identity provider gave no token: %.300s", err.Error())
	}
	proof := Proof{Token: granted.AccessToken, renewal: granted.RefreshToken}
	if p.ClientID == p.Audience {
		if proof.Token, _ = granted.Extra("id_token").(string); proof.Token == "" {
			return Proof{}, tool.Errorf(tool.Denied, "the identity provider gave no ID token")
		}
	}
	return proof, nil
}
