package npm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// packageLock is npm's package-lock.json or npm-shrinkwrap.json: a picture of a node_modules tree. A release in it may lack its hash.
type packageLock struct {
	file     string
	releases map[string]release // by place in the tree
	places   map[string]string  // a release's id to its shallowest place
}

type placedPackage struct {
	Name, Version, Integrity, Resolved string
	platform
}

// nestedPackages is how format 1 holds the packages of one node_modules folder.
type nestedPackages map[string]struct {
	placedPackage
	Dependencies nestedPackages
}

// flatten enters each package under its place, as the later formats have it.
func (nested nestedPackages) flatten(parent string, into map[string]placedPackage) {
	for name, p := range nested {
		if target, ok := strings.CutPrefix(p.Version, "npm:"); ok {
			p.Name, p.Version = splitName(target)
		}
		place := path.Join(parent, "node_modules", name)
		into[place] = p.placedPackage
		p.Dependencies.flatten(place, into)
	}
}

func parsePackageLock(data []byte) (*packageLock, error) {
	var file struct {
		Packages     map[string]placedPackage
		Dependencies nestedPackages
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	if len(file.Packages) == 0 {
		file.Packages = map[string]placedPackage{}
		file.Dependencies.flatten("", file.Packages)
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
		rel := release{Name: cmp.Or(p.Name, place[i+len(folder):]), Version: p.Version, Integrity: strongestHash(p.Integrity), platform: p.platform}
		if !validName(rel.Name) || !validVersion(rel.Version) || strings.HasPrefix(p.Resolved, "git") || strings.HasPrefix(p.Resolved, "file:") {
			continue // a link, or a package that no registry has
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
	if !ok || !rel.valid() {
		return release{}, fmt.Errorf("%w: %s is not one of toolrack's own sandbox packages", ErrUndeclared, name)
	}
	return rel, nil
}

// FetchAll puts every package of the lock into the store, for a resolver from [OpenPinned].
func (r *Resolver) FetchAll(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, rel := range r.pinned.releases {
		group.Go(func() error {
			_, err := r.store.fetch(ctx, rel)
			return err
		})
	}
	return group.Wait()
}

// preferred returns what npm would have installed for the asker in key.
func (l *packageLock) preferred(projectDir string, key choiceKey) (release, bool) {
	if key.parent != "" {
		return l.lookup(l.places[key.parent], key.name)
	}
	parts, _ := below(filepath.Dir(l.file), projectDir)
	return l.lookup(path.Join(path.Join(parts...), key.folder), key.name)
}
