package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/jsonvalue"
)

// The kinds of [Grant] that a secret's settings make.
const (
	SecretToHost   = "secret"
	SecretInBody   = "secret-body"
	SecretRevealed = "secret-reveal"
	SecretPerUser  = "secret-per-user"
)

// A Grant is the smallest thing that a toolset can be allowed.
type Grant struct {
	// Kind is one of [GrantKinds], or one of a secret's, whose Value is then the secret's name.
	Kind  string `json:"kind"`
	Value string `json:"value"`
	// Host is set for [SecretToHost].
	Host string `json:"host,omitempty"`
}

// AddedFolder holds the files that pass on the tools of added packages.
const AddedFolder = "added"

// Added says whether a toolset runs a package's tools. It is then given neither the project's context nor its services.
func (t Toolset) Added() bool {
	return t.Name != "" && slices.Contains(t.Include, AddedFolder+"/"+t.Name+".mjs")
}

// Grants lists all that a toolset's allow and secrets give it.
func (t Toolset) Grants() []Grant {
	var grants []Grant
	for _, kind := range grantKinds {
		for _, value := range *kind.in(&t.Allow) {
			grants = append(grants, Grant{Kind: kind.name, Value: value})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Secrets)) {
		secret := t.Secrets[name]
		for _, host := range secret.Hosts {
			grants = append(grants, Grant{SecretToHost, name, host})
		}
		if secret.Body {
			grants = append(grants, Grant{Kind: SecretInBody, Value: name})
		}
		if secret.PerUser {
			grants = append(grants, Grant{Kind: SecretPerUser, Value: name})
		}
		if secret.Reveal {
			grants = append(grants, Grant{Kind: SecretRevealed, Value: name})
		}
	}
	return grants
}

// Granting returns a toolset with these grants and the default limits, or what is wrong with the grants.
func Granting(grants []Grant) (Toolset, error) {
	for _, g := range grants {
		if !slices.Contains(append(GrantKinds(), SecretToHost, SecretInBody, SecretRevealed, SecretPerUser), g.Kind) {
			return Toolset{}, fmt.Errorf("there is no grant of the kind %q", g.Kind)
		}
	}
	config, err := Parse([]byte(strings.Join(grantPairs(grants), "\n")))
	if err != nil {
		return Toolset{}, err
	}
	return config.Project, nil
}

// grantPairs spells grants as the lines of a toolset's table.
func grantPairs(grants []Grant) []string {
	var keys []string
	lists := map[string][]string{}
	for _, g := range grants {
		secret := "secrets." + spellKey(g.Value)
		key, item := "allow."+g.Kind, quote(g.Value)
		switch g.Kind {
		case SecretToHost:
			key, item = secret+".hosts", quote(g.Host)
		case SecretInBody:
			key, item = secret+".body", ""
		case SecretPerUser:
			key, item = secret+".per_user", ""
		case SecretRevealed:
			key, item = secret+".reveal", ""
		}
		if lists[key] == nil {
			keys = append(keys, key)
		}
		if !slices.Contains(lists[key], item) {
			lists[key] = append(lists[key], item)
		}
	}
	for i, key := range keys {
		if keys[i] = key + " = true"; lists[key][0] != "" {
			keys[i] = key + " = [" + strings.Join(lists[key], ", ") + "]"
		}
	}
	return keys
}

// SetToolset gives the toolset name exactly these grants in the toolrack.toml of dir. One that is not there yet is
// made, for the files that include matches. The rest of the file stays as it is, and so does the oauth of a secret that is still per_user.
func SetToolset(dir, name, include string, grants []Grant) error {
	return editTable(dir, "toolsets", name, func(doc *document, table *node) ([]byte, error) {
		pairs := grantPairs(grants)
		if table == nil {
			lines := append([]string{"[toolsets." + name + "]", "include = [" + quote(include) + "]"}, pairs...)
			return doc.with(doc.addSection(strings.Join(lines, "\n") + "\n")), nil
		}
		for _, g := range grants {
			if client := table.get("secrets", g.Value, "oauth"); g.Kind == SecretPerUser && client != nil {
				pairs = append(pairs, "secrets."+spellKey(g.Value)+".oauth = "+spellOAuth(client))
			}
		}
		doc, err := parseDocument(doc.without(table.get("allow"), table.get("secrets")))
		if err != nil || doc.root.get("toolsets", name) == nil {
			return nil, errors.Join(err, errors.New("the table is written on one line"))
		}
		var insertions []insertion
		for _, pair := range pairs {
			insertions = append(insertions, doc.addKey(doc.root.get("toolsets", name), pair)...)
		}
		return doc.with(insertions), nil
	})
}

// spellOAuth writes a valid oauth table on one line.
func spellOAuth(client *node) string {
	var pairs []string
	for _, field := range client.children {
		pairs = append(pairs, field.name+" = "+jsonvalue.Compact(field.value)) // JSON spells these strings and lists as TOML does.
	}
	return "{ " + strings.Join(pairs, ", ") + " }"
}

// RemoveToolset takes the toolset name out of the toolrack.toml of dir.
func RemoveToolset(dir, name string) error { return removeTable(dir, "toolsets", name) }

func removeTable(dir, kind, name string) error {
	return editTable(dir, kind, name, func(doc *document, table *node) ([]byte, error) {
		edited := doc.without(table)
		if bytes.HasSuffix(edited, []byte("\n\n")) || bytes.HasSuffix(edited, []byte("\n\r\n")) {
			edited = bytes.TrimSuffix(edited[:len(edited)-1], []byte("\r"))
		}
		return edited, nil
	})
}

// editTable makes an edit, unless it would change anything but the toolset or server name. kind is "toolsets" or "servers".
func editTable(dir, kind, name string, edit func(doc *document, table *node) ([]byte, error)) error {
	return rewrite(dir, func(source []byte) ([]byte, error) {
		before, err := Parse(source)
		if err != nil {
			return nil, err
		}
		doc, _ := parseDocument(source) // it has just been parsed
		edited, editErr := edit(doc, doc.root.get(kind, name))
		after, err := Parse(edited)
		if err = cmp.Or(editErr, err); err != nil {
			return nil, fmt.Errorf("cannot change [%s.%s] in %s: %w", kind, name, FileName, err)
		}
		for _, config := range []*Config{before, after} {
			config.Toolsets = append([]Toolset{}, slices.DeleteFunc(config.Toolsets, func(t Toolset) bool { return t.Name == name })...)
			config.Servers = append([]Server{}, slices.DeleteFunc(config.Servers, func(s Server) bool { return s.Name == name })...)
		}
		if !sameSettings(before, after) {
			return nil, fmt.Errorf("cannot change [%s.%s] without changing something else in %s. Give it a table of its own", kind, name, FileName)
		}
		if bytes.HasPrefix(source, []byte(bom)) {
			edited = append([]byte(bom), edited...)
		}
		return edited, nil
	})
}

// without gives the document's text less the lines on which nodes, which may be nil, and all in them are written.
func (d *document) without(nodes ...*node) []byte {
	cut := map[int]bool{}
	for len(nodes) > 0 {
		n := nodes[0]
		if nodes = nodes[1:]; n != nil {
			for line := n.line; line <= max(n.line, d.lineAt(n.pair.end)); line++ {
				cut[line] = true
			}
			nodes = append(nodes, n.children...)
		}
	}
	var text []byte
	for i, line := range slices.Collect(bytes.Lines(d.text)) {
		if !cut[i+1] {
			text = append(text, line...)
		}
	}
	return text
}
