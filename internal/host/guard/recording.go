package guard

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"sync"

	"github.com/toolrack/toolrack/internal/config"
)

const (
	markerStart      = "{{secret:"
	valueMarkerStart = "{{value:"
)

// marker stands for the secret in a recording.
func (s *secret) marker() string { return markerStart + s.name + "}}" }

// valueMarker stands for a short value that reached the worker as it is, and not as its placeholder.
func (s *secret) valueMarker() string { return valueMarkerStart + s.name + "}}" }

// SecretNames returns the names of the secrets that the tools hold, as a value or a placeholder.
func (g *Guard) SecretNames() (names []string) {
	for _, s := range g.secrets {
		if _, held := g.variables[s.name]; held {
			names = append(names, s.name)
		}
	}
	return names
}

// WithStandIns returns a guard like g, in which each of the named secrets that has no value has a random one.
func (g *Guard) WithStandIns(names []string) *Guard {
	options, values := g.options, map[string]string{}
	for _, name := range options.Env.Names() {
		values[name], _ = options.Env.Lookup(name)
	}
	lacking := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, declared := options.Toolset.Secrets[name]
		return !declared || values[name] != ""
	})
	if len(lacking) == 0 {
		return g
	}
	for _, name := range lacking {
		values[name] = rand.Text()
	}
	options.Env = config.FixedEnv(values)
	return New(options)
}

func (g *Guard) namingFilter() (f filter) {
	for _, s := range g.secrets {
		for _, n := range slices.Concat(needlesFor(s.value), s.placeholders()) {
			replacement := s.marker()
			if n.filler != "" {
				replacement = redacted
			}
			f = append(f, rule{n, replacement})
		}
	}
	return f
}

func (g *Guard) valueNamingFilter() (f filter) {
	for _, s := range g.hidden {
		if isShort(s.value) {
			n := newNeedle(s.value, false)
			n.bound = wholeWord
			f = append(f, rule{n, s.valueMarker()})
		}
	}
	return f
}

var basicCredentials = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(?i:basic) [A-Za-z0-9+/]+=*`) })

// inBasic passes the credentials of each Basic authentication through a filter, and spells those that it changes.
func inBasic(text []byte, f filter, spell func(plain string) string) []byte {
	return basicCredentials().ReplaceAllFunc(text, func(header []byte) []byte {
		scheme, encoded, _ := bytes.Cut(header, []byte(" "))
		plain, err := base64.RawStdEncoding.DecodeString(string(bytes.TrimRight(encoded, "=")))
		if changed := f.applyString(string(plain)); err == nil && changed != string(plain) {
			return []byte(string(scheme) + " " + spell(changed))
		}
		return header
	})
}

// NameSecrets is [Guard.Redact] for a recording. It writes values and placeholders by name, so that the text
// is the same in every process.
func (g *Guard) NameSecrets(text []byte) []byte {
	if len(g.secrets) == 0 || len(text) == 0 {
		return text
	}
	// The characters at the ends of a secret's base64 vary with it, so credentials are written decoded.
	return g.naming().apply(inBasic(text, g.naming(), func(plain string) string { return "base64(" + escapeJSON(plain) + ")" }))
}

// NameValues comes before [Guard.NameSecrets] for an answer, so that a replay gets a short value where the call did.
func (g *Guard) NameValues(answer []byte) []byte { return g.namingValues().apply(answer) }

// RestoreSecrets turns the names that [Guard.NameSecrets] wrote into what the tool holds for them now.
func (g *Guard) RestoreSecrets(text []byte) []byte {
	if !bytes.Contains(text, []byte(markerStart)) && !bytes.Contains(text, []byte(valueMarkerStart)) {
		return text
	}
	escape := verbatim
	if json.Valid(text) {
		escape = escapeJSON
	}
	for _, s := range g.secrets {
		held := []byte(escape(cmp.Or(g.variables[s.name], s.marker())))
		text = bytes.ReplaceAll(text, []byte(s.marker()), held)
		if isShort(s.value) {
			held = []byte(escape(s.value))
		}
		text = bytes.ReplaceAll(text, []byte(s.valueMarker()), held)
	}
	return text
}
