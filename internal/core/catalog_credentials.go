package core

import (
	"cmp"
	"context"
	"slices"

	"github.com/toolrack/toolrack/tool"
)

// A Need is a credential of a caller's own, with what uses it.
type Need struct {
	tool.Credential
	// Toolsets are sorted. The project's own has the empty name.
	Toolsets []string
}

// Needs returns the credentials that the tools of the context's caller need, sorted by name.
// A name comes more than once where toolsets send it to different places.
func (c *Catalog) Needs(ctx context.Context) []Need {
	var needs []Need
	for _, entry := range c.List(ctx) {
		for _, credential := range entry.Credentials {
			at := slices.IndexFunc(needs, func(n Need) bool { return n.Same(credential) })
			if at < 0 {
				at, needs = len(needs), append(needs, Need{Credential: credential})
			}
			if i, known := slices.BinarySearch(needs[at].Toolsets, entry.Origin.Toolset); !known {
				needs[at].Toolsets = slices.Insert(needs[at].Toolsets, i, entry.Origin.Toolset)
			}
		}
	}
	slices.SortStableFunc(needs, func(a, b Need) int { return cmp.Compare(a.Name, b.Name) })
	return needs
}
