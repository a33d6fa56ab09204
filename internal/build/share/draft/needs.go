package draft

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/config"
)

// nowhere stands for the hosts of a key until they are known. The server then starts, with a placeholder that it cannot use.
const nowhere = "nowhere.invalid"

// maxCode is how much of a package is searched, and maxHosts how many hosts are still a guess worth showing.
const (
	maxCode  = 32 << 20
	maxHosts = 8
)

var (
	codeFile    = pattern(`\.[cm]?js$`)
	testFile    = pattern(`^(node_modules|tests?|__tests__|examples?|docs)$|\.(test|spec)\.`)
	hostInCode  = pattern("[\"'`]https://([a-z0-9-]+(?:\\.[a-z0-9-]+)*\\.[a-z]{2,})[/\"'`?$]")
	readingHost = pattern(`^(www|docs?|developers?|help|support)\.|(^|\.)(example\.\w+|json-schema\.org|w3\.org|modelcontextprotocol\.io|npmjs\.\w+|mozilla\.org|githubusercontent\.com)$|^github\.com$`)
	envInCode   = pattern(`\benv(?:\.|\[["'])([A-Z][A-Z0-9_]+)\b`)
	keyInCode   = pattern(`(KEY|TOKEN|SECRET|PASSWORD|_PAT)$`)
	ambientName = pattern(`^(NODE|NPM|XDG|OTEL|DEBUG)_|(PROXY|DEPRECATION)$|^(DEBUG|HOME|PATH|PORT|HOST|CI|TERM|NO_COLOR|FORCE_COLOR|USERPROFILE|(LOCAL)?APPDATA)$`)
	storageName = pattern(`(^|_)(MEMORY|DATA|STORAGE|STORE|STATE|CACHE)_(FILE_PATH|FILE|PATH|DIR)$`)
	fileInCode  = pattern(`["'](\w+)(\.jsonl?)["']`)
)

// A Manifest is what a package says of itself.
type Manifest struct {
	Name, MCPName      string
	Bin, Main, Exports json.RawMessage
	Dependencies       map[string]string
}

// IsServer says whether a package has a program that appears to be an MCP server. Kits for writing servers have programs too.
func (m Manifest) IsServer() bool {
	if m.Bin == nil || slices.Contains([]string{"fastmcp", "xmcp", "mcp-framework", "@modelcontextprotocol/inspector"}, m.Name) {
		return false
	}
	usesSDK := slices.ContainsFunc([]string{"@modelcontextprotocol/sdk", "@modelcontextprotocol/server", "fastmcp"}, func(name string) bool { return m.Dependencies[name] != "" })
	return m.MCPName != "" || usesSDK || strings.Contains(m.Name+string(m.Bin), "mcp") || strings.HasPrefix(m.Name, "@modelcontextprotocol/server-")
}

// code is what a package's own files mention.
type code struct {
	hosts, variables []string
	// keys are the variables that seem to hold its credentials.
	keys []string
	// extensions has the ending of each JSON file by its stem.
	extensions map[string]string
}

func readCode(dir, name string) code {
	c, size := code{extensions: map[string]string{}}, int64(0)
	_ = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error { // what cannot be read gives no clue
		if err != nil || file != dir && testFile().MatchString(entry.Name()) {
			if entry != nil && entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if info, _ := entry.Info(); info != nil && info.Mode().IsRegular() && codeFile().MatchString(file) && size+info.Size() <= maxCode {
			size += info.Size()
			source, _ := os.ReadFile(file)
			c.search(source)
		}
		return nil
	})
	c.variables = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(c.variables))), ambientName().MatchString)
	c.hosts = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(c.hosts))), func(host string) bool {
		return readingHost().MatchString(host) && host != "www.googleapis.com"
	})
	// Bundled libraries bring links and keys of their own, so the likeliest stand for all.
	word, _, _ := strings.Cut(nameOfPackage(name), "_")
	c.hosts = preferring(preferring(c.hosts, word), "api")
	c.keys = preferring(slices.DeleteFunc(slices.Clone(c.variables), func(name string) bool { return !keyInCode().MatchString(name) }), strings.ToUpper(word))
	if len(c.hosts) > maxHosts {
		c.hosts = nil
	}
	return c
}

// preferring returns the names that have clue in them, or all if none has.
func preferring(names []string, clue string) []string {
	if likely := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.Contains(name, clue) }); len(likely) > 0 {
		return likely
	}
	return names
}

func (c *code) search(source []byte) {
	for _, match := range hostInCode().FindAllSubmatch(source, -1) {
		c.hosts = append(c.hosts, string(match[1]))
	}
	for _, match := range envInCode().FindAllSubmatch(source, -1) {
		c.variables = append(c.variables, string(match[1]))
	}
	for _, match := range fileInCode().FindAllSubmatch(source, -1) {
		c.extensions[string(match[1])] = max(c.extensions[string(match[1])], string(match[2]))
	}
}

// Package drafts the server of the package in dir. All that its code asks for needs consent. An empty name is taken from the package's.
func (p *Project) Package(name, pkg, dir string) *Draft {
	d := newDraft(cmp.Or(name, nameOfPackage(pkg)))
	d.Kind, d.Package, d.Env = config.ServerPackage, pkg, map[string]string{}
	c := readCode(dir, pkg)
	p.giveStorage(d, c)
	d.wantHosts(c)
	var others []string
	for _, variable := range c.variables {
		if slices.Contains(c.keys, variable) && len(c.hosts) > 0 {
			for _, host := range c.hosts {
				grant(&d.Wanted, config.Grant{Kind: config.SecretToHost, Value: variable, Host: host})
			}
			if _, isSet := p.env.Lookup(variable); !isSet {
				d.notef("set %s in %s, if you have such a key", variable, config.EnvFileName)
			}
		} else if d.Env[variable] == "" {
			others = append(others, variable)
		}
	}
	if len(others) > 0 {
		d.notef("its code also reads variables such as %s. Set those that you need under env, and keys under secrets", strings.Join(others[:min(len(others), 8)], ", "))
	}
	return d
}

// Examine completes the draft of a client's entry from its package's code in dir, which is empty if that cannot be had.
// A key goes to the hosts that the entry names. Those in the code are a guess, so they need consent.
func (p *Project) Examine(d *Draft, dir string) {
	var c code
	if dir != "" {
		c = readCode(dir, packageSpec().FindStringSubmatch(d.Package)[1])
	}
	p.giveStorage(d, c)
	hosts, list := d.hosts, &d.Given
	if len(hosts) == 0 {
		hosts, list = c.hosts, &d.Wanted
	}
	for _, key := range d.keys {
		for _, host := range hosts {
			grant(list, config.Grant{Kind: config.SecretToHost, Value: key, Host: host})
		}
		if !slices.ContainsFunc(slices.Concat(d.Given, d.Wanted), func(g config.Grant) bool { return g.Value == key }) {
			grant(&d.Given, config.Grant{Kind: config.SecretToHost, Value: key, Host: nowhere})
			d.notef("no host was found for %s. In its secrets, put the host that may receive it in place of %s", key, nowhere)
		}
	}
	if len(d.keys) == 0 || len(d.hosts) > 0 {
		d.wantHosts(c)
	}
}

func (d *Draft) wantHosts(c code) {
	for _, host := range c.hosts {
		if !slices.Contains(d.hosts, host) {
			grant(&d.Wanted, config.Grant{Kind: "net", Value: host})
		}
	}
}

// giveStorage gives a folder to a server that would keep its data among its own files, which it cannot write.
// A new folder needs no consent, since there is nothing in it.
func (p *Project) giveStorage(d *Draft, c code) {
	folder := "data/" + d.Name
	for _, variable := range c.variables {
		match := storageName().FindStringSubmatch(variable)
		if match == nil || d.Env[variable] != "" {
			continue
		}
		d.Folder = filepath.Join(p.dir, folder)
		d.Env[variable] = d.Folder
		if stem := strings.ToLower(match[2]); strings.HasPrefix(match[3], "FILE") || match[3] == "PATH" && c.extensions[stem] != "" {
			d.Env[variable] = filepath.Join(d.Folder, stem+cmp.Or(c.extensions[stem], ".json"))
		}
		if _, err := os.Lstat(d.Folder); err == nil {
			grant(&d.Wanted, config.Grant{Kind: "write", Value: folder})
		} else {
			grant(&d.Given, config.Grant{Kind: "write", Value: folder})
		}
	}
}

// grantPaths goes by the files and folders that a server's settings name. Only a folder for its own data, inside the
// project, needs no consent.
func (s settings) grantPaths() {
	home, _ := os.UserHomeDir()
	consider := func(name, value string) {
		if value = s.filled(value); !pathValue().MatchString(value) || strings.Contains(value, "${") || name == "PATH" {
			return
		}
		file := filepath.Clean(value)
		if rest, ok := strings.CutPrefix(value, "~"); ok {
			file = filepath.Join(home, rest)
		} else if !filepath.IsAbs(file) {
			file = filepath.Join(s.dir, file)
		}
		info, err := os.Stat(file)
		isFolder := err == nil && info.IsDir()
		switch {
		case storageName().MatchString(name):
			// A file is saved by way of another beside it.
			if !isFolder && filepath.Ext(file) != "" {
				file = filepath.Dir(file)
			}
			list := &s.Wanted
			if inside, err := s.relative(file); err == nil && inside != "." {
				list, s.Folder = &s.Given, file
			}
			grant(list, config.Grant{Kind: "write", Value: s.shown(file)})
		case isFolder:
			grant(&s.Wanted, config.Grant{Kind: "write", Value: s.shown(file)})
		case err == nil:
			grant(&s.Wanted, config.Grant{Kind: "read", Value: s.shown(file)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		// Some servers take a relative path to start from their own code, where nothing can be written.
		if value := s.Env[name]; storageName().MatchString(name) && filepath.IsLocal(value) && !strings.ContainsAny(value, "$~") {
			if filepath.Dir(value) == "." && filepath.Ext(value) != "" {
				value = filepath.Join("data", s.Name, value)
			}
			s.Env[name] = filepath.Join(s.dir, value)
		}
		consider(name, s.Env[name])
	}
	for _, arg := range s.Args {
		if _, value, ok := strings.Cut(arg, "="); ok {
			arg = value
		}
		// A program may read its own script.
		if s.Kind != config.ServerCommand || !slices.Contains([]string{".py", ".js", ".mjs", ".ts"}, path.Ext(arg)) {
			consider("", arg)
		}
	}
}

func (p *Project) shown(file string) string {
	if inside, err := p.relative(file); err == nil {
		return inside
	}
	return file
}
