package console

import (
	"net/http"
	"strconv"
	"time"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/tool"
)

func (c *console) agentsPage(w http.ResponseWriter, r *http.Request) error {
	agents, err := c.Registry.Agents(r.Context())
	var edited registry.Agent
	if name := word(r, "edit"); err == nil && name != "" {
		edited, err = c.Registry.Agent(r.Context(), name)
	}
	if err != nil {
		return err
	}
	return show(w, r, "agents", view{"Title": "Agents", "Agents": agents, "Edited": edited})
}

func (c *console) changeAgent(w http.ResponseWriter, r *http.Request) error {
	if name := word(r, "delete"); name != "" {
		return goTo(w, r.URL.Path, c.Registry.DeleteAgent(r.Context(), name))
	}
	_, err := c.Registry.PutAgent(r.Context(), registry.Agent{
		Name: word(r, "name"), Tools: words(r, "tools"), Functions: r.PostForm.Has("functions"),
		Instructions: field(r, "instructions"), Model: word(r, "model"), Mode: core.Mode(word(r, "mode")),
	})
	return goTo(w, r.URL.Path, err)
}

func (c *console) tokensPage(w http.ResponseWriter, r *http.Request) error {
	tokens, err := c.Access.Tokens(r.Context(), "")
	if err != nil {
		return err
	}
	return show(w, r, "tokens", view{"Title": "Tokens", "Tokens": tokens, "Operator": tool.CallerFrom(r.Context()).Role == tool.RoleOperator})
}

func (c *console) changeToken(w http.ResponseWriter, r *http.Request) error {
	if id := word(r, "revoke"); id != "" {
		return goTo(w, r.URL.Path, c.Access.RevokeToken(r.Context(), id))
	}
	token := access.Token{User: word(r, "user"), Role: tool.Role(word(r, "role")), Namespaces: words(r, "namespaces"), Agent: word(r, "agent")}
	if lifetime := word(r, "days"); lifetime != "" {
		days, err := strconv.ParseUint(lifetime, 10, 16)
		if err != nil {
			return tool.Errorf(tool.InvalidInput, "days: expected a whole number, not %.40q", lifetime)
		}
		token.Expires = time.Now().AddDate(0, 0, int(days))
	}
	token, secret, err := c.Access.CreateToken(r.Context(), token)
	if err != nil {
		return err
	}
	return show(w, r, "token", view{"Token": token, "Secret": secret, "Link": SignInLink(c.Base(r), secret)})
}

func (c *console) secretsPage(w http.ResponseWriter, r *http.Request) error {
	secrets, err := c.Registry.Secrets(r.Context())
	if err != nil {
		return err
	}
	return show(w, r, "secrets", view{"Title": "Secrets", "Secrets": secrets})
}

func (c *console) changeSecret(w http.ResponseWriter, r *http.Request) error {
	if name := word(r, "delete"); name != "" {
		return goTo(w, r.URL.Path, c.Registry.DeleteSecret(r.Context(), name))
	}
	return goTo(w, r.URL.Path, c.Registry.PutSecret(r.Context(), word(r, "name"), field(r, "value"), words(r, "hosts")))
}
