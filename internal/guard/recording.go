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

const markerStart = "{{secret:"

// marker stands for the secret in a recording.
func (s *secret) marker() string { return markerStart + s.name + "}}" }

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
			if n.encoded {
				replacement = redacted
			}
			f = append(f, rule{n, replacement})
		}
	}
	return f
}

var basicCredentials = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(?i:basic) [A-Za-z0-9+/]+=*`) })

// NameSecrets is [Guard.Redact] for a recording. It writes values and placeholders by name, so that the text
// is the same in every process.
func (g *Guard) NameSecrets(text []byte) []byte {
	if len(g.secrets) == 0 || len(text) == 0 {
		return text
	}
	// The characters at the ends of a secret's base64 vary with it, so credentials are written decoded.
	text = basicCredentials().ReplaceAllFunc(text, func(header []byte) []byte {
		scheme, encoded, _ := bytes.Cut(header, []byte(" "))
		plain, err := base64.RawStdEncoding.DecodeString(string(bytes.TrimRight(encoded, "=")))
		if named := g.naming().applyString(string(plain)); err == nil && named != string(plain) {
			return []byte(string(scheme) + " base64(" + escapeJSON(named) + ")")
		}
		return header
	})
	return g.naming().apply(text)
}

// RestoreSecrets turns the names that [Guard.NameSecrets] wrote into what the tool holds for them now.
func (g *Guard) RestoreSecrets(text []byte) []byte {
	if !bytes.Contains(text, []byte(markerStart)) {
		return text
	}
	escape := verbatim
	if json.Valid(text) {
		escape = escapeJSON
	}
	for _, s := range g.secrets {
		text = bytes.ReplaceAll(text, []byte(s.marker()), []byte(escape(cmp.Or(g.variables[s.name], s.marker()))))
	}
	return text
}
