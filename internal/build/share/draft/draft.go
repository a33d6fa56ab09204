// Package draft works out a [servers] table from what a person has: a client's mcp.json, a package, an address or an
// OpenAPI file. It reads files and changes none.
package draft

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/config"
)

// A Draft is a server that is not yet in toolrack.toml.
type Draft struct {
	config.Server
	// Given are the grants that follow from the person's own settings, and Wanted those that need consent.
	Given, Wanted []config.Grant
	// Values are the variables to add to .env.
	Values map[string]string
	// Folder is to be made for the server's data, if it is not empty.
	Folder string
	// Notes say what is left for the person to do.
	Notes []string

	// keys are the variables that hold its credentials, and hosts are those that its settings name.
	keys, hosts []string
}

func newDraft(name string) *Draft {
	d := &Draft{Values: map[string]string{}}
	d.Name = strings.Trim(regexp.MustCompile(`[^\w-]+`).ReplaceAllString(name, "_"), "_-")
	// The name starts those of its tools, which cannot start with a digit and have 64 characters.
	if d.Name = cmp.Or(d.Name[:min(len(d.Name), 40)], "server"); d.Name[0] <= '9' {
		d.Name = "_" + d.Name
	}
	return d
}

func (d *Draft) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(d.Notes, note) {
		d.Notes = append(d.Notes, note)
	}
}

// grant adds to a list what is a valid grant and is not there yet.
func grant(list *[]config.Grant, g config.Grant) {
	valid, err := config.Granting([]config.Grant{g})
	if err == nil && !slices.Contains(*list, valid.Grants()[0]) {
		*list = append(*list, valid.Grants()[0])
	}
}

// A Project is what drafts are made for. It keeps their variables from clashing with its own, and with one another.
type Project struct {
	dir string
	env *config.Env
	// used has the variables that something is granted or refers to, where a * stands for any ending.
	used []string
	// values are those of all drafts so far.
	values map[string]string
}

// Open reads the settings of the project in dir, which is absolute.
func Open(dir string) (*Project, error) {
	settings, settingsErr := config.Load(dir)
	env, err := config.LoadEnv(dir)
	if err := errors.Join(settingsErr, err); err != nil {
		return nil, err
	}
	p := &Project{dir: dir, env: env, values: map[string]string{}}
	for _, toolset := range settings.AllToolsets() {
		p.used = slices.AppendSeq(append(p.used, toolset.Allow.Env...), maps.Keys(toolset.Secrets))
	}
	return p, nil
}

// Remote drafts the server at an address. Each header is "Name: value". An empty name is taken from the host.
func (p *Project) Remote(name, address string, headers []string) (*Draft, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return nil, errors.New(`expected an address such as "https://mcp.example.com/mcp"`)
	}
	if IsDescription(parsed.Path) {
		return nil, errors.New("that looks like an OpenAPI file. Save it in the project, and add the file")
	}
	d := newDraft(cmp.Or(name, nameOfHost(parsed.Hostname())))
	d.Kind = config.ServerRemote
	return d, settings{p, d, p.dir, nil}.setRemote(address, headersOf(headers))
}

// File drafts a server whose entry file is in the project.
func (p *Project) File(name, file string) (*Draft, error) {
	file, err := p.local(file)
	if err != nil {
		return nil, err
	}
	d := newDraft(cmp.Or(name, nameOfFile(file)))
	d.Kind, d.File = config.ServerFile, file
	return d, nil
}

// local returns the path within the project of a file that is there.
func (p *Project) local(file string) (string, error) {
	if !filepath.IsAbs(file) {
		file = filepath.Join(p.dir, file)
	}
	file, err := filepath.EvalSymlinks(file)
	if err != nil {
		return "", errors.New("there is no such file")
	}
	return p.relative(file)
}

func (p *Project) relative(file string) (string, error) {
	inside, err := filepath.Rel(p.dir, file)
	if err != nil || !filepath.IsLocal(inside) {
		return "", errors.New("it is outside the project. Copy it in first")
	}
	return filepath.ToSlash(inside), nil
}

func headersOf(lines []string) map[string]string {
	headers := map[string]string{}
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ":")
		headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return headers
}

func nameOfHost(host string) string {
	labels := strings.Split(host, ".")
	if len(labels) == 1 || strings.Trim(host, "0123456789.") == "" {
		return "remote"
	}
	labels = labels[:len(labels)-1]
	return labels[max(0, slices.IndexFunc(labels, func(label string) bool { return !slices.Contains([]string{"mcp", "api", "www"}, label) }))]
}

func nameOfFile(file string) string {
	stem, _, _ := strings.Cut(path.Base(file), ".")
	if folder := path.Base(path.Dir(file)); slices.Contains([]string{"openapi", "index", "main", "server"}, stem) && folder != "." && folder != "src" {
		return folder
	}
	return stem
}

// nameOfPackage leaves out the words that every server has: @modelcontextprotocol/server-memory is memory, and @acme/mcp is acme.
func nameOfPackage(name string) string {
	for _, part := range slices.Backward(strings.Split(strings.TrimPrefix(name, "@"), "/")) {
		words := slices.DeleteFunc(strings.Split(part, "-"), func(word string) bool { return word == "mcp" || word == "server" })
		if len(words) > 0 {
			return strings.Join(words, "_")
		}
	}
	return ""
}
