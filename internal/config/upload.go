package config

import (
	"maps"
	"slices"
	"strings"
)

// maxUploadServers bounds the builds and requests that one upload causes.
const maxUploadServers = 10

// ParseUpload is [Parse] for the file of an upload. It permits only the keys that give nothing of the server away,
// so a key that is added to toolrack.toml is refused here until it is listed.
func ParseUpload(source []byte) (*Config, error) {
	doc, err := parseDocument(source)
	if err != nil {
		return nil, err
	}
	d := decoder{doc: doc}
	permit := func(table *node, keys ...string) {
		for _, entry := range d.table(table) {
			if !slices.Contains(keys, entry.name) {
				d.fail(entry, "an upload may not have this key. It may have %s here", strings.Join(keys, ", "))
			}
		}
	}
	permit(doc.root, "include", "engine", "allow", "secrets", "context", "limits", "tools", "sql", "servers")
	servers := d.table(doc.root.get("servers"))
	if len(servers) > maxUploadServers {
		d.fail(doc.root.get("servers"), "an upload may have at most %d servers", maxUploadServers)
	}
	for _, server := range servers {
		permit(server, "file", "package", "url", "openapi", "args", "env", "headers", "prefix", "tools", "allow", "secrets", "limits", "engine")
	}
	for _, toolset := range append([]*node{doc.root}, servers...) {
		permit(toolset.get("allow"), "net", "sql", "items")
		permit(toolset.get("limits"), "timeout", "cpu", "memory", "result")
	}
	for _, db := range d.table(doc.root.get("sql")) {
		permit(db, "url", "write", "superuser", "rows")
		if given := db.get("url"); given != nil {
			if address, _ := given.value.(string); strings.HasPrefix(address, "sqlite:") {
				d.fail(given, "an upload has no files, so it cannot use SQLite. Name a PostgreSQL or MySQL server")
			}
		}
	}
	for _, tool := range d.table(doc.root.get("tools")) {
		permit(tool, "context", "limits", "rate", "approval", "idempotent", "read_only")
	}
	include := doc.root.get("include")
	for _, pattern := range d.list(include, `["tools/**"]`, parseGlob) {
		if strings.HasPrefix(pattern, "/") || strings.Contains(pattern, "..") || strings.ContainsAny(pattern, `\:`) {
			d.fail(include, "%q must stay inside the upload", pattern)
		}
	}
	if len(d.problems) > 0 {
		return nil, joinProblems(d.problems)
	}
	return decode(doc)
}

// References lists, sorted, each NAME that some context of the file has as ${NAME}.
func (c *Config) References() []string {
	names := map[string]bool{}
	note := func(name string) (string, bool) {
		names[name] = true
		return "", false
	}
	Expand(c.Project.Context, note)
	for _, tool := range c.Tools {
		Expand(tool.Context, note)
	}
	return slices.Sorted(maps.Keys(names))
}

// Within returns l with no limit above its cap. One that is unset stays so.
func (l Limits) Within(caps Limits) Limits {
	return Limits{Timeout: min(l.Timeout, caps.Timeout), CPU: min(l.CPU, caps.CPU), Memory: min(l.Memory, caps.Memory), Result: min(l.Result, caps.Result)}
}
