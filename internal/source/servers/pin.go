package servers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/source/openapi"
)

// Uploaded is what a server of an upload has in place of its source and of its own word. It is zero in a project.
type Uploaded struct {
	// Built is nil for a remote server.
	Built *Built
	// Pinned, if set, is served whatever the server lists.
	Pinned *Listing
	// Drifted, if set, is given a pinned remote server as it would be served now, when that differs.
	Drifted func(*Server) error
}

// Built is enough to run a server without its source. It can be cached as JSON.
type Built struct {
	Bundle *bundle.Bundle `json:",omitempty"`
	API    *openapi.API   `json:",omitempty"`
}

// Pin returns the definitions that the server is served with, in an order that is not the server's to change.
// It is nil if no MCP server has listed any.
func (s *Server) Pin() *Listing {
	if s.listing == nil {
		return nil
	}
	l, server := s.listing, s.mount.spec.Server
	views := viewsOf(server, l.Tools)
	return &Listing{
		Tools:   chosen(l.Tools, func(t *mcp.Tool) (string, bool) { return t.Name, server.Chooses(t.Name) }),
		Prompts: chosen(l.Prompts, func(p *mcp.Prompt) (string, bool) { return p.Name, server.Chooses(p.Name) }),
		Resources: chosen(l.Resources, func(r *mcp.Resource) (string, bool) {
			return r.URI, server.Chooses(r.Name) || views[r.URI] != nil
		}),
		Templates: chosen(l.Templates, func(t *mcp.ResourceTemplate) (string, bool) { return t.URITemplate, server.Chooses(t.Name) }),
		Completes: l.Completes, SignIn: l.SignIn, Prefix: server.Prefix, Chosen: server.Tools,
	}
}

// chosen returns the items that judge keeps, sorted by the key that it gives them.
func chosen[T any](all []T, judge func(T) (key string, keep bool)) (kept []T) {
	for _, item := range all {
		if _, keep := judge(item); keep {
			kept = append(kept, item)
		}
	}
	slices.SortStableFunc(kept, func(a, b T) int {
		first, _ := judge(a)
		second, _ := judge(b)
		return cmp.Compare(first, second)
	})
	return kept
}

// Equal says whether two listings, which may be nil, say the same.
func (l *Listing) Equal(other *Listing) bool {
	ours, _ := json.Marshal(l) // both came as JSON
	theirs, _ := json.Marshal(other)
	return bytes.Equal(ours, theirs)
}

// compare holds what a pinned server lists now against its pin, and reports a difference.
func (m *mount) compare(listing *Listing) {
	now := &Server{mount: &mount{backend: m.backend, spec: m.spec, version: m.version, listing: listing}}
	now.describe(m.spec)
	pin := now.Pin()
	m.reporting.Lock()
	defer m.reporting.Unlock()
	if pin.Equal(m.spec.Pinned) || pin.Equal(m.reported) {
		return
	}
	if err := m.spec.Drifted(now); err != nil {
		m.spec.Log.Warn("a remote server has changed its definitions, and they could not be put up for review", "server", m.spec.Server.Name, "error", err)
		return
	}
	m.reported = pin
}
