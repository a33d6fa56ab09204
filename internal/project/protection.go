package project

import (
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"
)

// A protection knows the files through which a tool could change what toolrack runs.
type protection struct {
	dir, cache string
	current    *atomic.Pointer[state]
	loading    places
}

// covers says whether an absolute path is a tool's source, could become one, or is imported by one.
func (p *protection) covers(path string) bool {
	if relative, err := filepath.Rel(p.cache, path); err == nil && filepath.IsLocal(relative) {
		return true
	}
	s := p.current.Load()
	if s == nil {
		return p.loading.covers(p.dir, path)
	}
	for _, t := range s.toolsets {
		if _, ok := t.Bundle.Inputs.Sources[path]; ok {
			return true
		}
	}
	return s.places.covers(p.dir, path)
}

func (p places) covers(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && slices.ContainsFunc(p.patterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated(strings.ToLower(pattern), strings.ToLower(filepath.ToSlash(relative)))
	})
}
