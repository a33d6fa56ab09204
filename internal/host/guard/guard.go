// Package guard decides what a toolset may do. It holds the toolset's grants and the values of its secrets.
package guard

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/config"
)

// Options say what a [Guard] guards.
type Options struct {
	// Dir is the project's folder.
	Dir     string
	Toolset config.Toolset
	// Env holds the values of variables and secrets. Nil means the process's environment alone.
	Env *config.Env
	// Protected knows the tools' sources, which no grant lets a tool write. It may be nil.
	Protected Sources
	Packages  Packages
	// Upload is set for a toolset whose grants were written by a tenant.
	Upload *Upload
}

// A Guard enforces the grants of one toolset. It is safe for concurrent use.
type Guard struct {
	options   Options
	variables map[string]string
	hosts     []hostPattern
	databases map[string]*Database
	// secrets are those that have a value, by name; hidden are the ones among them that have a placeholder.
	secrets, hidden []*secret
	// outward filters what goes to a caller or a log, and inward what goes into the worker.
	outward, inward func() filter
	files           func() *fileGrants
	// naming filters what goes into a recording, and namingValues the answers there before it.
	naming, namingValues func() filter
	// loan is nil unless the guard is one person's.
	loan *loan
}

// New returns the guard of a toolset. It reads the variables now, and makes new placeholders.
func New(options Options) *Guard {
	if options.Env == nil {
		options.Env = &config.Env{}
	}
	g := &Guard{options: options, variables: map[string]string{}, hosts: parseHosts(options.Toolset.Allow.Net)}
	if len(options.Toolset.Allow.Env) > 0 {
		for _, name := range options.Env.Names() {
			if g.grantsVariable(name) {
				g.variables[name], _ = options.Env.Lookup(name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(options.Toolset.Secrets)) {
		g.addSecret(name, options.Toolset.Secrets[name])
	}
	g.addDatabases()
	g.prepareFilters()
	g.files = sync.OnceValue(g.findFileGrants)
	return g
}

func (g *Guard) prepareFilters() {
	g.outward, g.inward = sync.OnceValue(g.outwardFilter), sync.OnceValue(g.inwardFilter)
	g.naming, g.namingValues = sync.OnceValue(g.namingFilter), sync.OnceValue(g.valueNamingFilter)
}

func (g *Guard) grantsVariable(name string) bool {
	return slices.ContainsFunc(g.options.Toolset.Allow.Env, func(grant string) bool {
		prefix, isPattern := strings.CutSuffix(grant, "*")
		return name == grant || isPattern && strings.HasPrefix(name, prefix)
	})
}

// Env returns what the tool's process.env holds: the granted variables, and for each secret that is set
// its placeholder, or its value if it is revealed.
func (g *Guard) Env() map[string]string { return maps.Clone(g.variables) }

// Limits returns the toolset's limits.
func (g *Guard) Limits() config.Limits { return g.options.Toolset.Limits.Over(config.DefaultLimits) }

// Withheld returns the names that .env sets and no grant allows, sorted.
func (g *Guard) Withheld() []string {
	return slices.DeleteFunc(g.options.Env.Names(), func(name string) bool { return !g.withholds(name) })
}

func (g *Guard) withholds(name string) bool {
	_, granted := g.variables[name]
	return !granted && g.options.Env.InFile(name)
}

// CheckVariable returns a [Denial] if .env sets the variable and no grant allows it.
func (g *Guard) CheckVariable(name string) *Denial {
	if !g.withholds(name) {
		return nil
	}
	return g.denyVariable(name)
}

func (g *Guard) denyVariable(name string) *Denial {
	denial := g.deny("read the variable "+name, "env", name)
	denial.Hint = "If it is a credential, list it under " + g.secretsTable() + " instead"
	// A package that reads a key which .env sets hardly does without it.
	denial.Probe = kindOfName([]byte(name)) == noCredential && !strings.HasSuffix(name, "KEY")
	return denial
}

// Fingerprint returns a digest of the grants and of the values behind them. It is the same in every process.
func (g *Guard) Fingerprint() string {
	values := g.Env()
	for _, s := range g.secrets {
		if values[s.name] = s.value; s.perUser {
			values[s.name] = ""
		}
	}
	for name, db := range g.databases {
		values["sql "+name] = db.URL
	}
	digest := sha256.New()
	// Go's syntax quotes every string and sorts maps, so that equal settings alone print alike.
	fmt.Fprintf(digest, "%#v %#v %#v", g.options.Toolset.Allow, g.options.Toolset.Secrets, values)
	return hex.EncodeToString(digest.Sum(nil))
}
