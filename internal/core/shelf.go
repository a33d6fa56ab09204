package core

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/tool"
)

// A shelf holds the tools of one audience. A change makes a new one, and an audience without tools has none.
type shelf struct {
	sources map[string][]*Entry
	// claims are the entries that want each name. A name that a caller sees more than once is not served.
	claims map[string][]*Entry
	// agents is set on a tenant's shelf alone.
	agents map[string]*Agent
	// latest is the last view made for the callers whose narrowest shelf this is.
	latest atomic.Pointer[view]
}

// entries makes entries of tools that are to go on s, which may be nil.
func (s *shelf) entries(tools []tool.Tool, group *Group) []*Entry {
	entries := make([]*Entry, len(tools))
	for i, t := range tools {
		t.Name = tool.ListedName(t.Name)
		entries[i] = newEntry(t)
		entries[i].group = group
		if s != nil {
			entries[i].inherit(s.claims[t.Name])
		}
	}
	return entries
}

// with returns a shelf like s, which may be nil, in which source has entries.
func (s *shelf) with(source string, entries []*Entry) *shelf {
	next := &shelf{sources: map[string][]*Entry{}, claims: map[string][]*Entry{}}
	if s != nil {
		maps.Copy(next.sources, s.sources)
		next.agents = s.agents
	}
	if next.sources[source] = entries; len(entries) == 0 {
		delete(next.sources, source)
	}
	for _, name := range slices.Sorted(maps.Keys(next.sources)) {
		for _, entry := range next.sources[name] {
			next.claims[entry.Name] = append(next.claims[entry.Name], entry)
		}
	}
	return next
}

// inherit takes over what an earlier entry of the same name has prepared, if its schemas are the same.
func (e *Entry) inherit(earlier []*Entry) {
	for _, old := range earlier {
		if bytes.Equal(old.FullSchema, e.FullSchema) && bytes.Equal(old.OutputSchema, e.OutputSchema) &&
			old.ChecksInput == e.ChecksInput && old.ChecksOutput == e.ChecksOutput {
			e.schemas = old.schemas
		}
	}
}

// A reach is the shelves that one caller sees: everyone's, its tenant's and its agent's. Any may be nil.
type reach [3]*shelf

// A listing is the tools that are served to a caller, and the clashes that keep others from it.
type listing struct {
	entries  []*Entry
	problems []diag.Problem
}

func (l *listing) add(rivals []*Entry) {
	if len(rivals) == 1 {
		l.entries = append(l.entries, rivals[0])
	} else if len(rivals) > 1 {
		l.problems = append(l.problems, clash(rivals))
	}
}

// A view is all that one reach holds.
type view struct {
	of reach
	// listing is that of a caller from whom nothing is hidden.
	listing
	names []string
	// namespaced says that some tool is in a namespace.
	namespaced bool
}

// view is made when it is first asked for, so that a change for everyone costs nothing for each tenant.
func (r reach) view() *view {
	narrowest := cmp.Or(r[2], r[1], r[0])
	if narrowest == nil {
		return &view{}
	}
	if v := narrowest.latest.Load(); v != nil && v.of == r {
		return v
	}
	claims := map[string][]*Entry{}
	for _, s := range r {
		if s == nil {
			continue
		}
		for name, entries := range s.claims {
			claims[name] = append(claims[name], entries...)
		}
	}
	v := &view{of: r, names: slices.Sorted(maps.Keys(claims))}
	for _, name := range v.names {
		v.add(claims[name])
		v.namespaced = v.namespaced || slices.ContainsFunc(claims[name], func(e *Entry) bool {
			return e.group != nil && len(e.group.Namespaces) > 0
		})
	}
	narrowest.latest.Store(v)
	return v
}

func clash(rivals []*Entry) diag.Problem {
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
