// Package core holds the catalogue of tools and the one path that every call takes.
package core

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/tool"
)

// Core lists tools and calls them. It is safe for concurrent use.
type Core struct {
	current atomic.Pointer[catalogue]

	mu        sync.Mutex
	sources   map[string][]tool.Tool
	listeners map[*func()]struct{}
}

// An Entry is a tool as it is listed: its name is one that every model accepts.
type Entry struct {
	tool.Tool
	schemas
}

// A catalogue never changes once it is made, so calls read it without a lock.
type catalogue struct {
	sorted   []*Entry
	byName   map[string]*Entry
	problems []diag.Problem
}

// New returns a Core with no tools.
func New() *Core {
	c := &Core{sources: map[string][]tool.Tool{}, listeners: map[*func()]struct{}{}}
	c.current.Store(&catalogue{})
	return c
}

// Replace sets all the tools that come from source, and tells the subscribers.
// Calls that are running finish on the tool they began with.
func (c *Core) Replace(source string, tools []tool.Tool) {
	c.mu.Lock()
	c.sources[source] = tools
	c.current.Store(newCatalogue(c.sources))
	listeners := slices.Collect(maps.Keys(c.listeners))
	c.mu.Unlock()
	for _, changed := range listeners {
		(*changed)()
	}
}

// Subscribe has changed called after each change of the tools, until stop is called.
func (c *Core) Subscribe(changed func()) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners[&changed] = struct{}{}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.listeners, &changed)
	}
}

// List returns the tools that the context's caller may call, sorted by name. The slice is shared: do not change it.
func (c *Core) List(context.Context) []*Entry {
	return c.current.Load().sorted
}

// Lookup returns the named tool, or a [tool.NotFound] error.
func (c *Core) Lookup(_ context.Context, name string) (*Entry, error) {
	if entry, ok := c.current.Load().byName[name]; ok {
		return entry, nil
	}
	return nil, tool.Errorf(tool.NotFound, "there is no tool named %q", name)
}

// Problems says which tools were left out of the catalogue, and why.
func (c *Core) Problems() []diag.Problem {
	return c.current.Load().problems
}

func newCatalogue(sources map[string][]tool.Tool) *catalogue {
	claims := map[string][]tool.Tool{}
	for _, source := range slices.Sorted(maps.Keys(sources)) {
		for _, t := range sources[source] {
			t.Name = tool.ListedName(t.Name)
			claims[t.Name] = append(claims[t.Name], t)
		}
	}
	c := &catalogue{byName: make(map[string]*Entry, len(claims))}
	for _, name := range slices.Sorted(maps.Keys(claims)) {
		if rivals := claims[name]; len(rivals) > 1 {
			c.problems = append(c.problems, clash(rivals))
			continue
		}
		entry := newEntry(claims[name][0])
		c.byName[name] = entry
		c.sorted = append(c.sorted, entry)
	}
	return c
}

func clash(rivals []tool.Tool) diag.Problem {
	places := ""
	for _, t := range rivals[1:] {
		places += " and in " + cmp.Or(t.Origin.File, "Go")
	}
	first := rivals[0]
	return diag.Problem{
		File: first.Origin.File,
		Line: first.Origin.Line,
		Message: fmt.Sprintf("different tools are named %q, in %s%s, so none of them is served. Give each a name of its own",
			first.Name, cmp.Or(first.Origin.File, "Go"), places),
	}
}
