package npm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// packageLock is npm's package-lock.json: a picture of a node_modules tree.
type packageLock struct {
	dir      string
	releases map[string]release // by place in the tree
	places   map[string]string  // a release's id to its shallowest place
}

func parsePackageLock(data []byte) (*packageLock, error) {
	var file struct {
		Packages map[string]struct{ Name, Version, Integrity string }
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, fmt.Errorf("package-lock.json is not valid: %w", err)
	}
	l := &packageLock{releases: map[string]release{}, places: map[string]string{}}
	shallowFirst := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
	for _, place := range slices.SortedFunc(maps.Keys(file.Packages), shallowFirst) {
		const folder = "node_modules/"
		i := strings.LastIndex(place, folder)
		if i < 0 {
			continue
		}
		p := file.Packages[place]
		rel := release{Name: cmp.Or(p.Name, place[i+len(folder):]), Version: p.Version, Integrity: strongestHash(p.Integrity)}
		if !rel.valid() {
			continue // a link, a bundled package or one from git
		}
		l.releases[place] = rel
		if _, ok := l.places[rel.id()]; !ok {
			l.places[rel.id()] = place
		}
	}
	return l, nil
}

// lookup finds name as Node would from a place in the tree.
func (l *packageLock) lookup(place, name string) (release, bool) {
	for {
		if rel, ok := l.releases[path.Join(place, "node_modules", name)]; ok {
			return rel, true
		}
		parent := path.Dir(place)
		if parent == place {
			return release{}, false
		}
		place = parent
	}
}

// resolve decides for a pinned resolver. An importer that the lock lacks counts as its root.
func (l *packageLock) resolve(owner *entry, name string) (release, error) {
	var place string
	if owner != nil {
		place = l.places[owner.id()]
		if _, ok := owner.manifest.needs(name); !ok && place != "" && name == owner.Name {
			return owner.release, nil
		}
	}
	rel, ok := l.lookup(place, name)
	if !ok {
		return release{}, fmt.Errorf("%w: %s is not one of toolrack's own sandbox packages", ErrUndeclared, name)
	}
	return rel, nil
}

// preferred returns what npm would have installed for the asker in key.
func (l *packageLock) preferred(projectDir string, key choiceKey) (release, bool) {
	if key.parent != "" {
		return l.lookup(l.places[key.parent], key.name)
	}
	parts, _ := below(l.dir, projectDir)
	return l.lookup(path.Join(path.Join(parts...), key.folder), key.name)
}
