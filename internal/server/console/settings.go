package console

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

// maxOptions is the most that a picker lists. Others can be typed.
const maxOptions = 2000

// A picker has a checkbox for each name that exists, and a field for any other. They are sent as pick.NAME and NAME.
type picker struct {
	Name    string
	Options []option
	Others  []string
}

type option struct {
	Value, Description string
	Chosen             bool
}

// pickerOf takes names with their descriptions.
func pickerOf(name string, known map[string]string, chosen []string) picker {
	p := picker{Name: name, Others: slices.Clone(chosen)}
	for _, value := range slices.Sorted(maps.Keys(known))[:min(len(known), maxOptions)] {
		p.Options = append(p.Options, option{value, truncate.Runes(known[value], 120, "…"), slices.Contains(chosen, value)})
		p.Others = slices.DeleteFunc(p.Others, func(other string) bool { return other == value })
	}
	return p
}

func picked(r *http.Request, name string) []string {
	all := append(words(r, name), r.PostForm["pick."+name]...)
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

func (c *console) agentsPage(w http.ResponseWriter, r *http.Request) error {
	agents, err := c.Registry.Agents(r.Context())
	var edited registry.Agent
	if name := word(r, "edit"); err == nil && name != "" {
		edited, err = c.Registry.Agent(r.Context(), name)
	}
	if err != nil {
		return err
	}
	tools := map[string]string{}
	for _, entry := range c.Core.List(r.Context()) {
		tools[entry.Name] = entry.Description
	}
	return show(w, r, "agents", view{
		"Title": "Agents", "Agents": agents, "Edited": edited, "Tools": pickerOf("tools", tools, edited.Tools), "Base": strings.TrimRight(c.Base(r), "/"),
	})
}

func (c *console) changeAgent(w http.ResponseWriter, r *http.Request) error {
	if name := word(r, "delete"); name != "" {
		return goTo(w, r.URL.Path, c.Registry.DeleteAgent(r.Context(), name))
	}
	save := c.Registry.CreateAgent
	if r.PostForm.Has("replace") {
		save = c.Registry.PutAgent
	}
	_, err := save(r.Context(), registry.Agent{
		Name: word(r, "name"), Tools: picked(r, "tools"), Functions: r.PostForm.Has("functions"),
		Instructions: field(r, "instructions"), Model: word(r, "model"), Mode: core.Mode(word(r, "mode")),
	})
	return goTo(w, r.URL.Path+"?saved", err)
}

func (c *console) tokensPage(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	tokens, err := c.Access.Tokens(ctx, "")
	if err != nil {
		return err
	}
	agents, err := c.Registry.Agents(ctx)
	if err != nil {
		return err
	}
	users, namespaces := map[string]bool{}, map[string]string{}
	for _, token := range tokens {
		users[token.User] = true
	}
	for _, entry := range c.Core.List(ctx) {
		for _, namespace := range entry.Namespaces {
			namespaces[namespace] = ""
		}
	}
	return show(w, r, "tokens", view{
		"Title": "Tokens", "Tokens": tokens, "Now": time.Now(), "Users": users, "Agents": agents, "Namespaces": pickerOf("namespaces", namespaces, nil),
	})
}

func (c *console) changeToken(w http.ResponseWriter, r *http.Request) error {
	if id := word(r, "revoke"); id != "" {
		return goTo(w, r.URL.Path, c.Access.RevokeToken(r.Context(), id))
	}
	token := access.Token{
		User: word(r, "user"), Label: word(r, "label"), Role: tool.Role(word(r, "role")), Namespaces: picked(r, "namespaces"), Agent: word(r, "agent"),
	}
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
	var replaced registry.Secret
	if i := slices.IndexFunc(secrets, func(s registry.Secret) bool { return s.Name == word(r, "replace") }); i >= 0 {
		replaced = secrets[i]
	}
	return show(w, r, "secrets", view{"Title": "Secrets", "Secrets": secrets, "Replaced": replaced})
}

// changeSecret lifts a secret's limit only when the form says so. With no hosts, a secret keeps those that it has.
func (c *console) changeSecret(w http.ResponseWriter, r *http.Request) (err error) {
	if name := word(r, "delete"); name != "" {
		return goTo(w, r.URL.Path, c.Registry.DeleteSecret(r.Context(), name))
	}
	name, value, hosts := word(r, "name"), field(r, "value"), words(r, "hosts")
	switch unbound := r.PostForm.Has("unbound"); {
	case unbound && hosts != nil:
		err = tool.Errorf(tool.InvalidInput, "either name the hosts, or let each toolset choose them, but not both")
	case unbound || hosts != nil:
		err = c.Registry.PutSecret(r.Context(), name, value, hosts)
	default:
		err = c.Registry.ReplaceSecretValue(r.Context(), name, value)
	}
	return goTo(w, r.URL.Path+"?saved", err)
}
