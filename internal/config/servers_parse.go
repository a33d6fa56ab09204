package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// AllToolsets returns the project's own toolset, the named ones, and those of the servers.
func (c *Config) AllToolsets() []Toolset {
	var all []Toolset
	for _, toolset := range c.toolsets() {
		all = append(all, *toolset)
	}
	return all
}

func (c *Config) toolsets() []*Toolset {
	all := []*Toolset{&c.Project}
	for i := range c.Toolsets {
		all = append(all, &c.Toolsets[i])
	}
	for i := range c.Servers {
		all = append(all, &c.Servers[i].Toolset)
	}
	return all
}

// Table is the key under which a named toolset's table stands.
func (t Toolset) Table() string {
	if t.IsServer {
		return "servers"
	}
	return "toolsets"
}

// serverKinds has the keys that only some kinds take. An OpenAPI file may have a url, so it is looked for first.
var serverKinds = []struct {
	kind ServerKind
	keys []string
}{
	{ServerFile, []string{"file", "args", "env"}},
	{ServerPackage, []string{"package", "args", "env"}},
	{ServerCommand, []string{"command", "args", "env", "confine"}},
	{ServerOpenAPI, []string{"openapi", "url", "headers"}},
	{ServerRemote, []string{"url", "headers"}},
}

var (
	kindKeys   = []string{"file", "package", "command", "url", "openapi", "args", "env", "headers", "confine"}
	serverKeys = append([]string{"prefix", "tools", "allow", "secrets", "limits", "engine"}, kindKeys...)
)

func (d *decoder) servers(n *node, config *Config) {
	for _, entry := range d.table(n) {
		if !isWord(entry.name, "_-") || len(entry.name) > 64 {
			d.fail(entry, "a server's name is up to 64 letters, digits, _ and -")
		}
		if other := d.doc.root.get("toolsets", entry.name); other != nil {
			d.fail(entry, "the toolset on line %d has the same name. Rename one of the two", other.line)
		}
		if d.onlyKeys(entry, serverKeys...) {
			config.Servers = append(config.Servers, d.server(entry, config.Project))
		}
	}
	slices.SortFunc(config.Servers, func(a, b Server) int { return cmp.Compare(a.Name, b.Name) })
}

func (d *decoder) server(n *node, project Toolset) Server {
	asItIs := func(text string) (string, error) { return text, nil }
	s := Server{
		Toolset: d.toolset(n, Toolset{Limits: project.Limits, Engine: project.Engine}), Kind: d.serverKind(n), Line: n.line,
		File: d.text(n.get("file"), parseProjectFile), OpenAPI: d.text(n.get("openapi"), parseProjectFile),
		Package:    d.text(n.get("package"), parseCommand),
		Command:    d.list(n.get("command"), `["python3", "server.py"]`, asItIs),
		Args:       d.list(n.get("args"), `["--verbose"]`, asItIs),
		Env:        d.texts(n.get("env"), "a variable", func(name, _ string) bool { return isVariable(name) }),
		Headers:    d.texts(n.get("headers"), "a header", isHeader),
		Unconfined: n.get("confine") != nil && !d.boolean(n.get("confine")),
		Prefix:     n.name + "_",
		Tools:      d.list(n.get("tools"), `["get*", "search"]`, parseToolPattern),
	}
	s.Name, s.IsServer = n.name, true
	if s.Command != nil && (len(s.Command) == 0 || s.Command[0] == "") {
		d.fail(n.get("command"), `it must name a program, as in ["python3", "server.py"]`)
	}
	if s.Kind == ServerCommand && s.PerUser() {
		d.fail(n.get("secrets"), "per_user does not go with a command, which is handed the real value and could keep it. "+
			"Run the server in the sandbox, with file or package")
	}
	if prefix := n.get("prefix"); prefix != nil {
		s.Prefix = d.text(prefix, parsePrefix)
	}
	s.URL = d.text(n.get("url"), func(address string) (string, error) {
		host, err := hostOfURL(address)
		s.Allow.Net = append([]string{host}, s.Allow.Net...)
		return address, err
	})
	return s
}

func (d *decoder) serverKind(n *node) ServerKind {
	for _, k := range serverKinds {
		if n.get(string(k.kind)) == nil {
			continue
		}
		for _, entry := range n.children {
			if slices.Contains(kindKeys, entry.name) && !slices.Contains(k.keys, entry.name) {
				d.fail(entry, "it does not go with %s, which takes %s", k.kind, strings.Join(k.keys[1:], ", "))
			}
		}
		return k.kind
	}
	d.fail(n, "a server needs one of file, package, command, url and openapi")
	return ""
}

// text reads a string as parse gives it back. Unlike scalar, it leaves the value out of its message.
func (d *decoder) text(n *node, parse func(string) (string, error)) string {
	if n == nil {
		return ""
	}
	text, ok := n.value.(string)
	if !ok {
		d.wrongType(n, "a string")
		return ""
	}
	text, err := parse(text)
	if err != nil {
		d.fail(n, "%v", err)
	}
	return text
}

// texts reads a table of strings.
func (d *decoder) texts(n *node, what string, valid func(name, value string) bool) map[string]string {
	var table map[string]string
	for _, entry := range d.table(n) {
		if table == nil {
			table = map[string]string{}
		}
		if table[entry.name] = d.text(entry, func(text string) (string, error) { return text, nil }); !valid(entry.name, table[entry.name]) {
			d.fail(entry, "it has a character that %s cannot have", what)
		}
	}
	return table
}

func isHeader(name, value string) bool {
	return httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value)
}

func parseProjectFile(text string) (string, error) {
	if !filepath.IsLocal(text) || strings.ContainsAny(text, `\:`) {
		return "", errors.New(`expected a file inside the project, with forward slashes, such as "src/main.ts"`)
	}
	return path.Clean(text), checkText(text)
}

func parsePrefix(text string) (string, error) {
	switch {
	case text != "" && !isWord(text, "_-"):
		return "", fmt.Errorf(`expected letters, digits, _ and -, or "" for none, but found %q`, text)
	case text == "" || strings.HasSuffix(text, "_") || strings.HasSuffix(text, "-"):
		return text, nil
	}
	return text + "_", nil
}

func parseToolPattern(text string) (string, error) {
	if _, err := path.Match(text, ""); err != nil {
		return "", fmt.Errorf("%q is not a valid pattern. Close each [", text)
	}
	return text, checkText(text)
}

// hostOfURL gives the net grant that an address needs. Its errors leave the address out, as it may hold a key.
func hostOfURL(address string) (string, error) {
	parsed, err := url.Parse(address)
	switch {
	case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || strings.Contains(parsed.Host, "*") || !isHostGrant(strings.ToLower(parsed.Host)):
		return "", errors.New(`expected an address such as "https://mcp.example.com/mcp", with its host written out`)
	case parsed.User != nil:
		return "", errors.New("an address cannot hold a user or a password. Put them in headers, as a secret")
	}
	return strings.ToLower(parsed.Host), nil
}
