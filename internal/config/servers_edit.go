package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// AddServer appends a table for s to the toolrack.toml of dir. It has s's name, source, arguments, variables and headers.
func AddServer(dir string, s Server, grants []Grant) error {
	table := serverTable(s, grants)
	return editTable(dir, "servers", s.Name, func(doc *document, _ *node) ([]byte, error) {
		return doc.with(doc.addSection(table)), nil
	})
}

// CheckServer says what [AddServer] would refuse in s itself.
func CheckServer(s Server, grants []Grant) error {
	_, err := Parse([]byte(serverTable(s, grants)))
	return err
}

func serverTable(s Server, grants []Grant) string {
	lines := []string{"[servers." + s.Name + "]"}
	for _, pair := range [][2]string{{"file", s.File}, {"package", s.Package}, {"openapi", s.OpenAPI}, {"url", s.URL}} {
		if pair[1] != "" {
			lines = append(lines, pair[0]+" = "+quote(pair[1]))
		}
	}
	list := func(key string, items []string) {
		var quoted []string
		for _, item := range items {
			quoted = append(quoted, quote(item))
		}
		if len(items) > 0 {
			lines = append(lines, key+" = ["+strings.Join(quoted, ", ")+"]")
		}
	}
	list("command", s.Command)
	list("args", s.Args)
	table := func(key string, values map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			lines = append(lines, key+"."+spellKey(name)+" = "+quote(values[name]))
		}
	}
	table("env", s.Env)
	table("headers", s.Headers)
	return strings.Join(append(lines, grantPairs(grants)...), "\n") + "\n"
}

// GrantServer adds grants that it lacks to a server's table. It only inserts, so the rest stays byte for byte.
func GrantServer(dir, name string, grants []Grant) error {
	return editTable(dir, "servers", name, func(doc *document, _ *node) (_ []byte, err error) {
		for _, g := range grants {
			if doc, err = parseDocument(doc.withGrant(doc.root.get("servers", name), g)); err != nil {
				return nil, fmt.Errorf("add %s by hand", grantPairs([]Grant{g})[0])
			}
		}
		return doc.text, nil
	})
}

func (d *document) withGrant(owner *node, g Grant) []byte {
	if slices.Contains(GrantKinds(), g.Kind) {
		return d.withGrants(owner, g.Kind, []string{g.Value})
	}
	secret := owner.get("secrets", g.Value)
	for _, hosts := range []*node{secret, secret.get("hosts")} {
		if hosts != nil && g.Kind == SecretToHost && len(hosts.items) > 0 {
			return d.with(d.addItems(hosts, []string{quote(g.Host)}))
		}
	}
	pair := grantPairs([]Grant{g})[0]
	for _, key := range []string{"secrets", g.Value} {
		if owner.get(key) == nil {
			break
		}
		owner, pair = owner.get(key), strings.TrimPrefix(pair, spellKey(key)+".")
	}
	if owner.home == nil {
		// The table is only implied by the headers of those inside it.
		return d.with(d.addSection("[" + owner.path() + "]\n" + pair + "\n"))
	}
	return d.with(d.addKey(owner, pair))
}

// RemoveServer takes the server name out of the toolrack.toml of dir.
func RemoveServer(dir, name string) error { return removeTable(dir, "servers", name) }

// spellKey spells one part of a dotted key.
func spellKey(name string) string {
	if isWord(name, "_-") {
		return name
	}
	return quote(name)
}
