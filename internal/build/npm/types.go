package npm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	// typesMarker tells our copies from packages that npm installed, and holds their source.
	typesMarker    = ".toolrack"
	nodeTypes      = "@types/node"
	nodeTypesRange = "^22.0.0"
	maxTypesDepth  = 8
)

// typings is a package's declarations, and the place where TypeScript will find them.
type typings struct {
	name     string // as imported
	pkg      Package
	files    []string
	within   *typings // whose node_modules it is in
	children map[string]*typings
	dest     string
	depth    int
}

// InstallTypes gives an editor the types of the named packages, and of those that
// their declarations import. Declaration files go to node_modules/@types, where
// TypeScript looks and bundlers do not. Packages that node_modules has are skipped.
func (r *Resolver) InstallTypes(ctx context.Context, names []string) error {
	if r.pinned != nil {
		return errPinned
	}
	top := &typings{dest: r.project.dir, children: map[string]*typings{}}
	var level []*typings
	for _, specifier := range names {
		name := PackageOf(specifier)
		if r.hasInstalled(name) {
			continue
		}
		t, err := r.namedTypings(ctx, name)
		if err != nil {
			return err
		}
		if t != nil && top.adopt(t) {
			level = append(level, t)
		}
	}
	// Level by level, so that the versions nearest to the project get the places at the top.
	for named := true; len(level) > 0; named = false {
		imports := make([][]*typings, len(level))
		group, ctx := errgroup.WithContext(ctx)
		for i, t := range level {
			group.Go(func() (err error) {
				if err = r.copyTypings(t); err != nil {
					return fmt.Errorf("writing the types of %s: %w", t.name, err)
				}
				imports[i], err = r.importedTypings(ctx, t, named)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		var next []*typings
		for i, importer := range level {
			for _, t := range imports[i] {
				if importer.place(top, t) {
					next = append(next, t)
				}
			}
		}
		level = next
	}
	return nil
}

// typesName is the package in which TypeScript seeks name's types.
func typesName(name string) string {
	if strings.HasPrefix(name, "@types/") {
		return name
	}
	return "@types/" + strings.Replace(strings.TrimPrefix(name, "@"), "/", "__", 1)
}

// hasInstalled reports whether a package manager has installed name or its types.
func (r *Resolver) hasInstalled(name string) bool {
	for _, dir := range r.project.upwards(r.project.dir) {
		for _, candidate := range []string{packageDir(dir, name), packageDir(dir, typesName(name))} {
			if exists(candidate) && !exists(filepath.Join(candidate, typesMarker)) {
				return true
			}
		}
	}
	return false
}

// adopt puts child in t's node_modules, if the place is free.
func (t *typings) adopt(child *typings) bool {
	name := typesName(child.name)
	if t.children[name] != nil || t.depth == maxTypesDepth {
		return false
	}
	t.children[name] = child
	child.within, child.dest, child.depth = t, packageDir(t.dest, name), t.depth+1
	return true
}

// place makes imported what t finds under its name, and reports whether that takes a new copy.
func (t *typings) place(top, imported *typings) bool {
	for scope := t; scope != nil; scope = scope.within {
		if seen := scope.children[typesName(imported.name)]; seen != nil {
			return seen.pkg != imported.pkg && t.adopt(imported)
		}
	}
	return top.adopt(imported)
}

// namedTypings locks the version, so that the editor and the tool agree on it.
func (r *Resolver) namedTypings(ctx context.Context, name string) (*typings, error) {
	importer := filepath.Join(r.project.dir, "package.json")
	_, err := r.Resolve(ctx, importer, name)
	if errors.Is(err, ErrUndeclared) && name == nodeTypes {
		s := selection{Resolver: r}
		rel, err := s.forRequest(ctx, request{dir: r.project.dir, name: name, text: nodeTypesRange})
		if err != nil {
			return nil, err
		}
		pkg, err := r.store.fetch(ctx, rel)
		if err != nil {
			return nil, err
		}
		return readTypings(name, pkg)
	} else if err != nil {
		return nil, err
	}
	return r.findTypings(ctx, importer, name)
}

// findTypings returns name's own declarations, or those of its @types package, or nil.
func (r *Resolver) findTypings(ctx context.Context, importer, name string) (*typings, error) {
	for _, candidate := range []string{name, typesName(name)} {
		pkg, _, err := r.resolve(ctx, importer, candidate)
		if errors.Is(err, ErrUndeclared) {
			continue
		} else if err != nil {
			return nil, err
		}
		if t, err := readTypings(name, pkg); t != nil || err != nil {
			return t, err
		}
	}
	return nil, nil
}

func readTypings(name string, pkg Package) (*typings, error) {
	t := &typings{name: name, pkg: pkg, children: map[string]*typings{}}
	err := fs.WalkDir(os.DirFS(pkg.Dir), ".", func(file string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && d.Name() == "node_modules":
			return fs.SkipDir
		case !d.IsDir() && (isDeclaration(file) || d.Name() == "package.json"):
			t.files = append(t.files, file)
		}
		return nil
	})
	if err != nil || !slices.ContainsFunc(t.files, isDeclaration) {
		return nil, err
	}
	return t, nil
}

func (r *Resolver) importedTypings(ctx context.Context, t *typings, named bool) ([]*typings, error) {
	names, err := t.importedPackages(named)
	if err != nil {
		return nil, err
	}
	found := make([]*typings, len(names))
	group, ctx := errgroup.WithContext(ctx)
	for i, name := range names {
		if name != t.pkg.Name && !r.hasInstalled(name) {
			group.Go(func() (err error) {
				found[i], err = r.findTypings(ctx, filepath.Join(t.pkg.Dir, "package.json"), name)
				return err
			})
		}
	}
	err = group.Wait()
	return slices.DeleteFunc(found, func(t *typings) bool { return t == nil }), err
}

func (r *Resolver) copyTypings(t *typings) error {
	modules := filepath.Join(r.project.dir, "node_modules")
	if os.Mkdir(modules, 0o755) == nil {
		if err := os.WriteFile(filepath.Join(modules, ".gitignore"), []byte("*\n"), 0o644); err != nil {
			return err
		}
	}
	marker := filepath.Join(t.dest, typesMarker)
	if source, err := os.ReadFile(marker); err == nil && string(source) == t.pkg.Dir {
		// What is nested depends on the other packages, so it is laid out again.
		return os.RemoveAll(filepath.Join(t.dest, "node_modules"))
	}
	// The marker is empty until the copy is whole, so one that was cut short is known as ours and done again.
	if err := errors.Join(os.RemoveAll(t.dest), os.MkdirAll(t.dest, 0o755), os.WriteFile(marker, nil, 0o644)); err != nil {
		return err
	}
	for _, file := range t.files {
		data, err := os.ReadFile(filepath.Join(t.pkg.Dir, file))
		if err != nil {
			return err
		}
		if err := errors.Join(os.MkdirAll(filepath.Join(t.dest, path.Dir(file)), 0o755), os.WriteFile(filepath.Join(t.dest, file), data, 0o644)); err != nil {
			return err
		}
	}
	return os.WriteFile(marker, []byte(t.pkg.Dir), 0o644)
}
