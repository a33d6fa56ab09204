package npm

import (
	"context"
	"fmt"
	"path/filepath"
)

// release is one version of a package, with the hash of its archive.
type release struct {
	Name      string
	Version   string
	Integrity string
	tarball   string // empty for the registry's usual address
	file      string // set for an archive that the project holds
	folder    string // set for a package of the workspace, which has no archive
	platform  platform
}

func (r release) id() string { return r.Name + "@" + r.Version }

// choiceKey says who asked for which name: a folder of the project, or a package of the store.
type choiceKey struct {
	folder string
	parent string
	name   string
}

// choice is a decision for the lock.
type choice struct {
	choiceKey
	text    string // the range that was asked for
	release release
}

// selection decides the version for one import. It looks only at files and at
// the registry, never at what other imports were given, so their order is of no account.
type selection struct {
	*Resolver
	made []choice
	// optional is set if the importer can do without the package.
	optional bool
}

// forFile chooses for a file outside the store.
func (s *selection) forFile(ctx context.Context, from, name string) (release, error) {
	if dir, ok := s.project.installedPackage(from); ok {
		m, err := s.project.manifest(dir)
		if err != nil {
			return release{}, err
		}
		return s.forPackage(ctx, m, choiceKey{folder: s.project.label(dir), name: name})
	}
	req, ok, err := s.project.request(from, name)
	if err != nil {
		return release{}, err
	}
	if !ok && s.project.members()[name] == "" {
		if rel, ok := s.hoisted(ctx, from, name); ok {
			return rel, nil
		}
		return release{}, fmt.Errorf("%w: %s is not in package.json. To use it: toolrack add %s", ErrUndeclared, name, name)
	}
	s.optional = req.optional
	return s.forRequest(ctx, req)
}

func (s *selection) forStorePackage(ctx context.Context, owner *entry, name string) (release, error) {
	if _, ok := owner.manifest.needs(name); !ok && name == owner.Name {
		return owner.release, nil
	}
	return s.forPackage(ctx, owner.manifest, choiceKey{parent: owner.id(), name: name})
}

// forPackage chooses for a published package, whose package.json is m.
func (s *selection) forPackage(ctx context.Context, m *manifest, key choiceKey) (release, error) {
	name := key.name
	own, hasOwn, err := s.project.request(s.project.dir, name)
	if err != nil {
		return release{}, err
	}
	text, needed := m.needs(name)
	_, s.optional = m.Optional[name]
	declared := hasOwn && !own.implied
	switch {
	case !declared && (!needed || m.optionalPeer(name)):
		if rel, ok := s.hoistedInProgram(ctx, key); ok {
			return rel, nil
		}
		if rel, ok := s.inProject(ctx, key, own, hasOwn); ok {
			return rel, nil
		}
		return release{}, fmt.Errorf("%w: %s imports %s, which it leaves to the project to provide. To provide it: toolrack add %s",
			ErrUndeclared, m.Name, name, name)
	case !needed:
		return s.forRequest(ctx, own)
	}
	want, err := parseSpec(name, text)
	if err != nil {
		return release{}, fmt.Errorf("a dependency of %s: %w", m.Name, err)
	}

	if hasOwn && s.worthComparing(own, want, key, text) {
		// The project's version is only a preference: its faults are reported where the project imports it.
		if rel, err := s.forRequest(ctx, own); err == nil && want.fits(rel) {
			s.made = append(s.made, choice{key, text, rel})
			return rel, nil
		}
	}
	rel, err := s.choose(ctx, key, text, want)
	if err != nil {
		return release{}, fmt.Errorf("a dependency of %s: %w", m.Name, err)
	}
	return rel, nil
}

// inProject finds a package that the project has without declaring it: a framework, or one in npm's lock.
func (s *selection) inProject(ctx context.Context, key choiceKey, own request, isFramework bool) (release, bool) {
	if npmLock, err := s.npmLock(); err == nil {
		if rel, ok := npmLock.preferred(s.project.dir, key); ok && rel.valid() {
			return s.lock.vouch(rel), true
		}
	}
	// Of the frameworks, only zod is taken for granted: the others are large, and packages probe for them.
	if isFramework && own.name == "zod" {
		rel, err := s.forRequest(ctx, own)
		return rel, err == nil
	}
	return release{}, false
}

// worthComparing reports whether to find out the project's own version, which may take the network.
func (s *selection) worthComparing(own request, want spec, key choiceKey, text string) bool {
	if want.tag || validVersion(want.text) {
		return false
	}
	_, locked := s.lock.find(key, text)
	_, ownLocked := s.lock.find(s.keyOf(own), own.text)
	return !own.implied || ownLocked || !locked
}

func (s *selection) keyOf(req request) choiceKey {
	return choiceKey{folder: s.project.label(req.dir), name: req.name}
}

func (s *selection) forRequest(ctx context.Context, req request) (release, error) {
	// A registry's package of that name would be a stranger's.
	if folder := s.project.folderOf(req); folder != "" {
		return release{Name: req.name, folder: folder}, nil
	}
	if file, ok := s.localArchive(req); ok {
		return s.forArchive(req, file)
	}
	want, err := parseSpec(req.name, req.text)
	if err != nil {
		return release{}, fmt.Errorf("%s: %w", filepath.Join(req.dir, "package.json"), err)
	}
	return s.choose(ctx, s.keyOf(req), req.text, want)
}

// choose takes the version in npm's lock, or else in ours, or else the registry's best.
func (s *selection) choose(ctx context.Context, key choiceKey, text string, want spec) (release, error) {
	npmLock, err := s.npmLock()
	if err != nil {
		return release{}, err
	}
	rel, ok := npmLock.preferred(s.project.dir, key)
	if !ok || !want.keeps(rel) {
		rel, ok = s.lock.find(key, text)
	}
	if !ok || !want.keeps(rel) {
		if rel, err = s.registry.pick(ctx, want); err != nil {
			return release{}, err
		}
	}
	if rel = s.lock.vouch(rel); rel.Integrity == "" {
		if rel, err = s.registry.complete(ctx, rel); err != nil {
			return release{}, fmt.Errorf("the version in %s: %w", npmLock.file, err)
		}
	}
	s.made = append(s.made, choice{key, text, rel})
	return rel, nil
}
