package config

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// A ServerKind says where a server's tools come from. It is the key that makes the server one of that kind.
type ServerKind string

// The kinds of server.
const (
	ServerFile    ServerKind = "file"
	ServerPackage ServerKind = "package"
	ServerCommand ServerKind = "command"
	ServerOpenAPI ServerKind = "openapi"
	ServerRemote  ServerKind = "url"
)

// A Server is a [servers.NAME] table: a toolset whose tools come from an MCP server or an OpenAPI file.
// It inherits the project's Limits and Engine. Its net grants start with the host of its URL.
type Server struct {
	Toolset
	Kind ServerKind
	// Line is where the table stands in the file.
	Line int `json:"-"`

	// File and OpenAPI are relative to the project, with forward slashes.
	File, OpenAPI string
	Package       string
	Command       []string
	// URL may contain ${NAME} after its host. So may Args, and the values of Env and Headers.
	URL          string
	Args         []string
	Env, Headers map[string]string
	// Unconfined is set by confine = false.
	Unconfined bool

	// Prefix is the whole start of its tools' and prompts' names, such as "memory_". It may be empty.
	Prefix string
	// Tools holds names and patterns. Nil chooses every tool.
	Tools []string
}

// Host is the net grant that its URL needs, or empty without one.
func (s Server) Host() string {
	host, _ := hostOfURL(s.URL) // it was checked when it was read
	return host
}

// Chooses reports whether a tool is served. name is the server's own for it, without the prefix.
func (s Server) Chooses(name string) bool {
	return s.Tools == nil || slices.ContainsFunc(s.Tools, func(pattern string) bool { return MatchesTool(pattern, name) })
}

// MatchesTool reports whether an entry of [Server.Tools] covers a name.
func MatchesTool(pattern, name string) bool {
	// A slash is a letter like any other here, as in the operation repos/get.
	flat := strings.NewReplacer("/", "\x00").Replace
	matched, _ := path.Match(flat(pattern), flat(name)) // the pattern was checked when it was read
	return matched || pattern == name
}

// Expand returns the server with each ${NAME} replaced by its value in variables, or by nothing.
func (s Server) Expand(variables map[string]string) Server {
	return s.expand(func(name string) string { return variables[name] })
}

// References lists, sorted, each NAME that the server's settings have as ${NAME}.
func (s Server) References() []string {
	names := map[string]bool{}
	s.expand(func(name string) string {
		names[name] = true
		return ""
	})
	return slices.Sorted(maps.Keys(names))
}

func (s Server) expand(value func(name string) string) Server {
	fill := func(text string) string {
		return reference().ReplaceAllStringFunc(text, func(match string) string { return value(match[len("${") : len(match)-len("}")]) })
	}
	s.URL, s.Args, s.Env, s.Headers = fill(s.URL), slices.Clone(s.Args), maps.Clone(s.Env), maps.Clone(s.Headers)
	for i, arg := range s.Args {
		s.Args[i] = fill(arg)
	}
	for _, table := range []map[string]string{s.Env, s.Headers} {
		for name, text := range table {
			table[name] = fill(text)
		}
	}
	return s
}
