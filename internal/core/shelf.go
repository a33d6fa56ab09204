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
	// latest is the last view made for the callers whose narrowest shelf this is.
	latest atomic.Pointer[view]
}

// with returns a shelf like s, which may be nil, in which source has tools.
func (s *shelf) with(source string, tools []tool.Tool) *shelf {
	next := &shelf{sources: map[string][]*Entry{}, claims: map[string][]*Entry{}}
	if s != nil {
		maps.Copy(next.sources, s.sources)
	}
	delete(next.sources, source)
	for _, t := range tools {
		t.Name = tool.ListedName(t.Name)
		entry := newEntry(t)
		if s != nil {
			entry.inherit(s.claims[t.Name])
		}
		next.sources[source] = append(next.sources[source], entry)
	}
	if len(next.sources) == 0 {
		return nil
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

func (r reach) find(name string) *Entry {
	var found []*Entry
	for _, s := range r {
		if s == nil {
			continue
		}
		if claims := s.claims[name]; claims != nil {
			if found != nil || len(claims) > 1 {
				return nil
			}
			found = claims
		}
	}
	if found == nil {
		return nil
	}
	return found[0]
}

// A view is the list of one reach.
type view struct {
	of       reach
	entries  []*Entry
	problems []diag.Problem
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
	v := &view{of: r, entries: make([]*Entry, 0, len(claims))}
	for _, name := range slices.Sorted(maps.Keys(claims)) {
		if rivals := claims[name]; len(rivals) > 1 {
			v.problems = append(v.problems, clash(rivals))
		} else {
			v.entries = append(v.entries, rivals[0])
		}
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
