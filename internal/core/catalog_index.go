package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/tool"
)

// An index holds the sources of one audience. A change makes a new one, and that of an audience without sources is nil.
type index struct {
	sources []*Source
	// byName can hold several entries of one name. A name that a caller sees more than once is not served.
	byName map[string][]*Entry
	// latest is the last union made for the callers whose narrowest index this is.
	latest atomic.Pointer[union]
}

func (c *Catalog) index(audience tool.Audience) *index {
	if audience == (tool.Audience{}) {
		return c.everyone.Load()
	}
	value, _ := c.indexes.Load(audience)
	x, _ := value.(*index)
	return x
}

func (c *Catalog) setIndex(audience tool.Audience, x *index) {
	switch {
	case audience == (tool.Audience{}):
		c.everyone.Store(x)
	case x == nil:
		c.indexes.Delete(audience)
	default:
		c.indexes.Store(audience, x)
	}
}

func (x *index) all() []*Source {
	if x == nil {
		return nil
	}
	return x.sources
}

// with returns an index like x, in which source takes the place of its earlier self.
func (x *index) with(source Source) *index {
	order := func(a, b *Source) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) }
	sources := slices.DeleteFunc(slices.Clone(x.all()), func(s *Source) bool { return order(s, &source) == 0 })
	if !source.empty() {
		sources = append(sources, &source)
	}
	if len(sources) == 0 {
		return nil
	}
	if x != nil {
		for _, entry := range source.Tools {
			entry.inherit(x.byName[entry.Name])
		}
	}
	slices.SortFunc(sources, order)
	next := &index{sources: sources, byName: map[string][]*Entry{}}
	for _, s := range sources {
		for _, entry := range s.Tools {
			next.byName[entry.Name] = append(next.byName[entry.Name], entry)
		}
	}
	return next
}

// indexes are those of one caller: everyone's, its tenant's and its agent's. Any may be nil.
type indexes [3]*index

// A listing is the tools that are served to a caller, and the clashes that keep others from it.
type listing struct {
	entries  []*Entry
	problems []diag.Problem
}

func (l *listing) add(sameName []*Entry) {
	if len(sameName) == 1 {
		l.entries = append(l.entries, sameName[0])
	} else if len(sameName) > 1 {
		l.problems = append(l.problems, clash(sameName))
	}
}

// A union is all that one caller's indexes hold.
type union struct {
	of indexes
	// listing is that of a caller from whom nothing is hidden.
	listing
	names []string
	// namespaced says that some tool is in a namespace.
	namespaced bool
}

// union is made when it is first asked for, so that a change for everyone costs nothing for each tenant.
func (xs indexes) union() *union {
	narrowest := cmp.Or(xs[2], xs[1], xs[0])
	if narrowest == nil {
		return &union{}
	}
	if u := narrowest.latest.Load(); u != nil && u.of == xs {
		return u
	}
	byName := map[string][]*Entry{}
	for _, x := range xs {
		if x == nil {
			continue
		}
		for name, entries := range x.byName {
			byName[name] = append(byName[name], entries...)
		}
	}
	u := &union{of: xs, names: slices.Sorted(maps.Keys(byName))}
	for _, name := range u.names {
		u.add(byName[name])
		u.namespaced = u.namespaced || slices.ContainsFunc(byName[name], func(e *Entry) bool { return len(e.Namespaces) > 0 })
	}
	narrowest.latest.Store(u)
	return u
}

func placeOf(origin tool.Origin) string {
	if origin.File == config.FileName && origin.Version == 0 {
		return "the server " + origin.Toolset
	}
	return cmp.Or(origin.File, "Go")
}

func clash(sameName []*Entry) diag.Problem {
	places := ""
	for _, t := range sameName[1:] {
		places += " and in " + placeOf(t.Origin)
	}
	first := sameName[0]
	return diag.Problem{
		File: first.Origin.File,
		Line: first.Origin.Line,
		Message: fmt.Sprintf("different tools are named %q, in %s%s, so none of them is served. Give each a name of its own",
			first.Name, placeOf(first.Origin), places),
	}
}
