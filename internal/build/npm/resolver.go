// Package npm gives the bundler packages from an npm registry, without npm.
//
// A package is fetched only when something imports it. Each version is unpacked
// once, into a store that projects and processes share, and toolrack.lock
// records what a project was given.
package npm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
)

// ErrUndeclared is wrapped by Resolve when nothing entitles the importer to the package.
var ErrUndeclared = errors.New("undeclared package")

// ErrDamaged is wrapped by Resolve when a package in the store is damaged and cannot be fetched again.
var ErrDamaged = errors.New("its copy in the cache is damaged")

// Options says where a Resolver works.
type Options struct {
	// Dir is the project: it holds package.json, .npmrc and toolrack.lock.
	Dir string
	// Cache is the folder of the store.
	Cache string
	// Progress is nil, or a terminal for a line that Close erases.
	Progress io.Writer
	// Foreign marks a project that is not the user's own. No credential is sent for it, and npm's lock is not read.
	Foreign bool
}

// Package is one version of a package, unpacked.
type Package struct {
	// Name is the real name, also when the package was imported under an alias.
	Name    string
	Version string
	// Dir is <Cache>/<key>/node_modules/<Name>, with links resolved. It does not change.
	Dir string
	// Own is set for a package of the workspace. Its Dir is its own folder.
	Own bool
}

// A Resolver finds and fetches packages. It is safe for concurrent use. It reads
// each package.json and the lock once, so open a new one for each build.
type Resolver struct {
	work     *work
	progress *progress
	registry *registry
	store    *store

	lookedAhead sync.Map // importing files

	pinned *packageLock // set by OpenPinned, which leaves the fields below empty

	project *project
	lock    *lockFile // as Open found it, so that no choice depends on another's timing
	npmLock func() (*packageLock, error)
	// program is the package whose program is being built, if one is.
	program atomic.Pointer[release]

	mu      sync.Mutex
	choices map[choiceKey]choice
	// written is the lock as Close left it, if it could.
	written *lockFile
}

// Open returns the resolver of a project. It does not use the network.
func Open(o Options) (*Resolver, error) {
	r, dir, err := newResolver(o)
	if err != nil {
		return nil, err
	}
	if r.lock, err = readLock(dir); err != nil {
		return nil, err
	}
	r.project = newProject(dir)
	r.npmLock = sync.OnceValues(r.project.packageLock)
	if o.Foreign {
		r.project.top = func() string { return dir }
		r.npmLock = func() (*packageLock, error) { return &packageLock{}, nil }
	}
	r.choices = map[choiceKey]choice{}
	return r, nil
}

// OpenPinned returns a resolver for which an npm package-lock.json decides every
// version. The user's registry settings apply, and no lock is written.
func OpenPinned(o Options, packageLock []byte) (*Resolver, error) {
	r, _, err := newResolver(o)
	if err != nil {
		return nil, err
	}
	if r.pinned, err = parsePackageLock(packageLock); err != nil {
		return nil, err
	}
	return r, nil
}

// Fetch returns the folder of one release, without its dependencies. It fetches it if the store lacks it or has it damaged.
func Fetch(ctx context.Context, o Options, name, version, integrity string) (string, error) {
	r, _, err := newResolver(o)
	if err != nil {
		return "", err
	}
	r.pinned = new(packageLock)
	pkg, err := r.store.fetch(ctx, release{Name: name, Version: version, Integrity: integrity})
	return pkg.Dir, errors.Join(err, r.Close())
}

func newResolver(o Options) (r *Resolver, dir string, err error) {
	if o.Cache == "" {
		return nil, "", errors.New("no cache folder was given for packages")
	}
	dir, dirErr := filepath.Abs(o.Dir)
	cache, cacheErr := filepath.Abs(o.Cache)
	if err := errors.Join(dirErr, cacheErr); err != nil {
		return nil, "", err
	}
	dir, cache = realPath(dir), realPath(cache)
	r = &Resolver{work: newWork(), progress: &progress{w: o.Progress}}
	r.registry = newRegistry(dir, cache, r.work)
	r.registry.anonymous = o.Foreign
	r.store = &store{dir: cache, registry: r.registry, progress: r.progress, work: r.work}
	return r, dir, nil
}

// Resolve returns the package that the file importer means by name, and fetches
// it if the store lacks it or has it damaged. The name has no subpath.
func (r *Resolver) Resolve(ctx context.Context, importer, name string) (Package, error) {
	pkg, made, err := r.resolve(ctx, importer, name)
	// A package for other machines is locked too, so that the lock serves them.
	if _, absent := errors.AsType[absence](err); err == nil || absent {
		r.record(made)
	}
	return pkg, err
}

// ReadFile returns one file of a package, for a resolver from [OpenPinned]. Unlike Resolve it
// checks no other file, which suits a large package of data. The path has forward slashes.
func (r *Resolver) ReadFile(ctx context.Context, name, file string) ([]byte, error) {
	rel, err := r.pinned.resolve(nil, name)
	if err != nil {
		return nil, err
	}
	return r.store.read(ctx, rel, file)
}

// resolve is Resolve, but leaves it to the caller whether its choices enter the lock.
func (r *Resolver) resolve(ctx context.Context, importer, name string) (Package, []choice, error) {
	inSettings := r.pinned == nil && filepath.Base(importer) == SettingsFile
	if !validName(name) && !inSettings {
		return Package{}, nil, fmt.Errorf("%w: %q is not a valid package name", ErrUndeclared, name)
	}
	var from string
	if filepath.IsAbs(importer) {
		from = realPath(filepath.Dir(importer))
	}
	owner, err := r.store.owner(ctx, from)
	if err != nil {
		return Package{}, nil, err
	}
	if owner != nil {
		if pkg, ok := owner.bundled(from, name); ok {
			return pkg, nil, nil
		}
		r.lookAhead(owner, importer)
	}

	s := selection{Resolver: r}
	var rel release
	switch {
	case r.pinned != nil:
		rel, err = r.pinned.resolve(owner, name)
	case inSettings:
		if rel, err = s.forSettings(ctx, name); err == nil && rel.Version != "" {
			r.program.Store(new(rel))
		}
	case owner != nil:
		rel, err = s.forStorePackage(ctx, owner, name)
	default:
		rel, err = s.forFile(ctx, from, name)
	}
	switch {
	case err != nil && s.optional && !Unreachable(err) && ctx.Err() == nil:
		return Package{}, nil, absence{err}
	case err != nil:
		return Package{}, nil, err
	case rel.folder != "":
		return Package{Name: rel.Name, Dir: rel.folder, Own: true}, nil, nil
	case s.optional && !rel.platform.fits(thisMachine()):
		return Package{}, s.made, forOtherMachines(rel)
	}
	pkg, err := r.store.fetch(ctx, rel)
	if err == nil && s.optional {
		// Registries leave libc out of their lists of versions.
		if m, err := readManifest(pkg.Dir); err == nil && !m.fits(thisMachine()) {
			s.made[len(s.made)-1].release.platform = m.platform
			return Package{}, s.made, forOtherMachines(rel)
		}
	}
	return pkg, s.made, err
}

func (r *Resolver) record(made []choice) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range made {
		r.choices[c.choiceKey] = c
	}
}

// Close stops the downloads that are still running, erases the progress line,
// and writes toolrack.lock if it has changed and the project can be written to.
func (r *Resolver) Close() error {
	r.work.stop()
	r.registry.close()
	r.progress.erase()
	if r.pinned != nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.store.exclusive()()
	var err error
	r.written, err = updateLock(r.project.dir, r.choices)
	if readOnly(err) {
		return nil
	}
	return err
}

// realPath resolves the links in as much of an absolute path as exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(realPath(parent), filepath.Base(path))
}

// below returns the parts of path under dir, and whether it is dir or lies in it.
func below(dir, path string) ([]string, bool) {
	rel, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsLocal(rel) {
		return nil, false
	}
	return strings.Split(filepath.ToSlash(rel), "/"), true
}
