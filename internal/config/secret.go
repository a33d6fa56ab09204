package config

import (
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// A Secret is a variable whose value is kept from the tool, unless Reveal is set.
type Secret struct {
	Hosts  []string
	Body   bool
	Reveal bool
	// PerUser gives each caller's calls that caller's own value.
	PerUser bool `json:",omitempty"`
	// OAuth is zero where people paste their value.
	OAuth OAuth `json:",omitzero"`
}

// OAuth says how a person connects an account.
type OAuth struct {
	Authorize string `json:"authorize"`
	Token     string `json:"token"`
	ClientID  string `json:"clientId"`
	// ClientSecret is the name of the variable, or in an upload of the stored secret, that holds it. It may be empty.
	ClientSecret string   `json:"clientSecret,omitempty"`
	Scopes       []string `json:"scopes,omitempty"`
}

// PerUser reports whether any of the toolset's secrets is each caller's own.
func (t Toolset) PerUser() bool {
	for _, secret := range t.Secrets {
		if secret.PerUser {
			return true
		}
	}
	return false
}

func (d *decoder) secret(n *node) Secret {
	if !isVariable(n.name) {
		d.fail(n, "a secret is named by its variable, such as API_KEY")
	}
	var secret Secret
	hosts := n
	switch n.value.(type) {
	case []any:
	case map[string]any:
		d.onlyKeys(n, "hosts", "body", "reveal", "per_user", "oauth")
		hosts, secret.Body, secret.Reveal = n.get("hosts"), d.boolean(n.get("body")), d.boolean(n.get("reveal"))
		secret.PerUser, secret.OAuth = d.boolean(n.get("per_user")), d.oauth(n.get("oauth"))
	default:
		d.wrongType(n, `the hosts that may receive it, such as ["api.example.com"] (its value goes in .env)`)
		return secret
	}
	secret.Hosts = d.list(hosts, `["api.example.com"]`, parseHost)
	switch nowhere := hosts == nil || isEmptyList(hosts); {
	case secret.PerUser && secret.Reveal:
		d.fail(n, "per_user does not go with reveal, since the tool could keep a person's value or send it anywhere. Take reveal out, and name its hosts")
	case secret.PerUser && (nowhere || slices.Contains(secret.Hosts, "*")):
		d.fail(n, `people must be told where their value goes. Name its hosts, such as ["api.example.com"]`)
	case nowhere && !secret.Reveal:
		d.fail(n, `it can go nowhere. Name its hosts, such as ["api.example.com"], or write { reveal = true }`)
	case !secret.PerUser && n.get("oauth") != nil:
		d.fail(n.get("oauth"), "it connects each person's own account, so it needs per_user = true")
	}
	return secret
}

func (d *decoder) oauth(n *node) OAuth {
	if !d.onlyKeys(n, "authorize", "token", "client_id", "client_secret", "scopes") {
		return OAuth{}
	}
	for _, key := range []string{"authorize", "token", "client_id"} {
		if n.get(key) == nil {
			d.fail(n, "it has no %s. It needs authorize, token and client_id", key)
		}
	}
	return OAuth{
		Authorize: d.text(n.get("authorize"), parseEndpoint), Token: d.text(n.get("token"), parseEndpoint),
		ClientID: d.text(n.get("client_id"), parseClientID), ClientSecret: d.text(n.get("client_secret"), parseReference),
		Scopes: d.list(n.get("scopes"), `["repo"]`, parseScope),
	}
}

// parseEndpoint permits plain HTTP only where nothing leaves the computer, since codes and tokens pass through it.
func parseEndpoint(text string) (string, error) {
	address, err := url.Parse(text)
	if _, hostErr := hostOfURL(text); err != nil || hostErr != nil || address.Fragment != "" || reference().MatchString(text) {
		return "", errors.New(`expected an address such as "https://login.example.com/oauth/token", written out, with no user, password or #`)
	}
	if ip, _ := netip.ParseAddr(address.Hostname()); address.Scheme != "https" && !ip.IsLoopback() && address.Hostname() != "localhost" {
		return "", errors.New("it must start with https://, unless it is on this computer")
	}
	return text, nil
}

func parseClientID(text string) (string, error) {
	if text == "" || reference().MatchString(text) {
		return "", errors.New("expected the id that the provider gave your application, written out. It is no secret")
	}
	return text, checkText(text)
}

// parseReference gives the NAME of "${NAME}".
func parseReference(text string) (string, error) {
	if text == "" || reference().FindString(text) != text {
		return "", errors.New(`the secret itself does not belong in this file. Write "${NAME}", and put NAME in .env, or for an upload among the tenant's secrets`)
	}
	return text[len("${") : len(text)-len("}")], nil
}

func parseScope(text string) (string, error) {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' }) {
		return "", errors.New(`expected one scope in each item, with no spaces, as in ["repo", "read:user"]`)
	}
	return text, nil
}
