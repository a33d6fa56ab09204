package guard

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolrack/toolrack/internal/config"
)

// LongestPlaceholder is the most bytes that a placeholder takes, in base64 too.
const LongestPlaceholder = 64

type secret struct {
	name, value string
	// placeholder is empty if the value is revealed.
	placeholder  string
	placeholders func() []needle
	hosts        []hostPattern
	body         bool
	// perUser is set for one whose value is a stand-in, except in a guard from [Guard.For].
	perUser bool
	// inward finds the value in what goes into the worker.
	inward func() filter
	// inWord is set once the value has been sent as a part of a word, and so may come back as one.
	inWord atomic.Bool
}

func (g *Guard) addSecret(name string, settings config.Secret) {
	s := &secret{name: name, hosts: parseHosts(settings.Hosts), body: settings.Body, placeholders: func() []needle { return nil }}
	g.hosts = append(g.hosts, s.hosts...)
	if settings.PerUser {
		g.addPerUser(s)
		return
	}
	value, set := g.options.Env.Lookup(name)
	if !set {
		return
	}
	s.value, g.variables[name] = value, value
	// An empty value hides nothing, and a tool must be able to tell that it has no key.
	if value == "" {
		return
	}
	if settings.Reveal {
		g.secrets = append(g.secrets, s)
	} else {
		g.variables[name] = g.hide(s)
	}
}

// hide adds a secret whose value the tools may not see, and returns its placeholder.
func (g *Guard) hide(s *secret) string {
	// Letters and digits alone pass unchanged through every encoder of URLs, forms and JSON.
	s.placeholder = "secret" + strings.ToLower(rand.Text())
	s.prepare()
	g.secrets, g.hidden = append(g.secrets, s), append(g.hidden, s)
	return s.placeholder
}

func (s *secret) prepare() {
	s.placeholders = sync.OnceValue(func() []needle { return append(base64Needles(s.placeholder), newNeedle(s.placeholder, false)) })
	s.inward = sync.OnceValue(s.inwardFilter)
}

// in reports whether text holds the secret's placeholder, as it is or in base64.
func (s *secret) in(text []byte) bool {
	return slices.ContainsFunc(s.placeholders(), func(n needle) bool { return n.in(text) })
}

func (g *Guard) secretIn(text []byte) *secret {
	if index := slices.IndexFunc(g.hidden, func(s *secret) bool { return s.in(text) }); index >= 0 {
		return g.hidden[index]
	}
	return nil
}

// HoldsPlaceholder reports whether text has a secret's placeholder in it.
func (g *Guard) HoldsPlaceholder(text string) bool {
	return g.HidesSecrets() && g.secretIn([]byte(text)) != nil
}

// CheckUnswapped returns a [Denial] if text, bound for a place where no value is put in, holds a placeholder.
// where completes "may not send the secret NAME", as in "to a program".
func (g *Guard) CheckUnswapped(text []byte, where string) error {
	if s := g.secretIn(text); s != nil && s.perUser {
		return s.deny(where, "It is each caller's own, and goes only into HTTP requests to its hosts")
	} else if s != nil {
		return s.deny(where, "The tool holds only a placeholder. To give it the value, set reveal = true for %s under %s", s.name, g.secretsTable())
	}
	return nil
}

func (g *Guard) checkHostForSecrets(e Endpoint) error {
	if !g.HidesSecrets() {
		return nil
	}
	return g.CheckUnswapped([]byte(e.host), "in a host's name")
}

func (s *secret) deny(where, hint string, args ...any) *Denial {
	return &Denial{Action: "send the secret " + s.name + " " + where, Hint: fmt.Sprintf(hint, args...), PerUser: s.perUser}
}

func (g *Guard) secretsTable() string {
	if name := g.options.Toolset.Name; name != "" {
		return "[" + g.options.Toolset.Table() + "." + name + ".secrets] in " + config.FileName
	}
	return "[secrets] in " + config.FileName
}

// SecretURL serves a secret that is itself a URL, such as a webhook's. If address starts with the placeholder
// of one, it returns the address with the value, and a check that the endpoint it leads to must pass.
func (g *Guard) SecretURL(address string) (string, func(Endpoint) error) {
	for _, s := range g.hidden {
		if rest, ok := strings.CutPrefix(address, s.placeholder); ok && strings.Contains(s.value, "://") {
			return s.value + rest, func(e Endpoint) error {
				if e.matchedBy(s.hosts) {
					return g.checkLent(s)
				}
				// The host is part of the value, and is not to be shown.
				return s.deny("to the host in its URL", "Add that host to those of %s under %s", s.name, g.secretsTable())
			}
		}
	}
	return address, nil
}

// A Swap puts the values of secrets in place of their placeholders, in the parts of one HTTP request.
// Each of its methods returns a [Denial] where a placeholder would be left.
type Swap struct {
	Guard *Guard
	To    Endpoint
	// Diverted, if set, rules out every swap. It says how the request left its course, as in "after a redirect".
	Diverted string
	// Dry is set where nothing will be sent, so that nobody's own value is needed.
	Dry bool
}

func (w Swap) text(text string, escape func(string) string, isBody bool) (string, error) {
	g, to := w.Guard, w.To.String()
	for _, s := range g.hidden {
		switch {
		case !s.in([]byte(text)):
			continue
		case w.Diverted != "":
			return "", s.deny("to "+to+" "+w.Diverted, "A secret goes only to the host in the URL that the tool asks for")
		case !w.To.matchedBy(s.hosts) && g.options.Upload != nil:
			return "", s.deny("to "+to, "The host must be among those of %s under %s, and among those that the secret is stored with", s.name, g.secretsTable())
		case !w.To.matchedBy(s.hosts):
			return "", s.deny("to "+to, "To allow it, add %q to the hosts of %s under %s", to, s.name, g.secretsTable())
		case isBody && !s.body && s.perUser:
			return "", s.deny("in the body of a request", "To allow it, add body = true to %s under %s", s.name, g.secretsTable())
		case isBody && !s.body:
			return "", s.deny("in the body of a request", "To allow it, write %s = { hosts = [%s], body = true } under %s",
				s.name, quoteAll(g.options.Toolset.Secrets[s.name].Hosts), g.secretsTable())
		}
		if err := g.checkLent(s); err != nil && !w.Dry {
			return "", err
		}
		text = s.putInto(text, escape(s.value))
	}
	return text, g.CheckUnswapped([]byte(text), "in base64, outside Basic authentication")
}

// putInto replaces the placeholder by a spelling of the value.
func (s *secret) putInto(text, spelled string) string {
	parts := strings.Split(text, s.placeholder)
	for i := 1; i < len(parts) && isShort(s.value); i++ {
		touchesItself := parts[i] == "" && i+1 < len(parts)
		if touchesItself || !wholeWord([]byte(parts[i-1]), []byte(spelled), []byte(parts[i])) {
			s.inWord.Store(true)
		}
	}
	return strings.Join(parts, spelled)
}

func quoteAll(hosts []string) string { return `"` + strings.Join(hosts, `", "`) + `"` }

func verbatim(value string) string { return value }

func escapeQuery(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }

// escapePath keeps slashes, since a secret in a path is often several of its segments.
func escapePath(value string) string { return strings.ReplaceAll(url.PathEscape(value), "%2F", "/") }

// Target swaps in a URL's path and query.
func (w Swap) Target(path, query string) (string, string, error) {
	path, err := w.text(path, escapePath, false)
	if err != nil {
		return "", "", err
	}
	query, err = w.text(query, escapeQuery, false)
	return path, query, err
}

// Header swaps in a header's value, and inside the credentials of Basic authentication.
func (w Swap) Header(name, value string) (string, error) {
	if err := w.Guard.CheckUnswapped([]byte(name), "in a header's name"); err != nil {
		return "", err
	}
	if scheme, encoded, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Basic") {
		credentials, err := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " ="))
		if err == nil && w.Guard.secretIn(credentials) != nil {
			swapped, err := w.text(string(credentials), verbatim, false)
			return scheme + " " + base64.StdEncoding.EncodeToString([]byte(swapped)), err
		}
	}
	return w.text(value, verbatim, false)
}

// Body swaps in a request's body, and escapes values as its type requires.
func (w Swap) Body(body []byte, contentType string) ([]byte, error) {
	if w.Guard.secretIn(body) == nil {
		return body, nil
	}
	escape := verbatim
	switch contentType = strings.ToLower(contentType); {
	case strings.Contains(contentType, "x-www-form-urlencoded"):
		escape = escapeQuery
	case strings.HasPrefix(contentType, "multipart/"):
	case strings.Contains(contentType, "json"), json.Valid(body):
		escape = escapeJSON
	case strings.Contains(contentType, "xml"):
		escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&apos;").Replace
	}
	swapped, err := w.text(string(body), escape, true)
	return []byte(swapped), err
}

// ChangesBody reports whether a value may go into the body, whose length is then not known beforehand.
func (w Swap) ChangesBody() bool {
	return slices.ContainsFunc(w.Guard.hidden, func(s *secret) bool { return s.body && w.To.matchedBy(s.hosts) })
}

// BodyInPieces returns [Swap.Body] for a body that is streamed. It keeps back what may be the start of a placeholder.
func (w Swap) BodyInPieces(contentType string) func(piece []byte, last bool) ([]byte, error) {
	var placeholders filter
	for _, s := range w.Guard.hidden {
		for _, n := range s.placeholders() {
			placeholders = append(placeholders, rule{needle: n})
		}
	}
	var held []byte
	return func(piece []byte, last bool) ([]byte, error) {
		text := slices.Concat(held, piece)
		_, cut := placeholders.settle(text, 0, len(text), !last)
		held = bytes.Clone(text[cut:])
		return w.Body(text[:cut], contentType)
	}
}
