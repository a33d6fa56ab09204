package npm

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// PruneTypes deletes the copies that InstallTypes made, but for those of the packages that the project
// may still import and of what they depend on. It does not use the network.
func (r *Resolver) PruneTypes() error {
	if r.pinned != nil {
		return errPinned
	}
	unneeded := typesCopies(r.project.dir)
	var needed []string
	for name, dir := range unneeded {
		wanted, err := r.wantsTypes(name, dir)
		if err != nil {
			return err
		}
		if wanted {
			needed = append(needed, dir)
			delete(unneeded, name)
		}
	}
	for ; len(needed) > 0; needed = needed[1:] {
		m, err := readManifest(needed[0])
		if err != nil {
			return err
		}
		for _, nested := range typesCopies(needed[0]) {
			needed = append(needed, nested)
		}
		for name, dir := range unneeded {
			_, types := m.needs(name)
			if _, plain := m.needs(typedName(name)); plain || types {
				needed = append(needed, dir)
				delete(unneeded, name)
			}
		}
	}
	var errs []error
	for _, dir := range unneeded {
		errs = append(errs, os.RemoveAll(dir))
	}
	return errors.Join(errs...)
}

// typesCopies returns the folders of our copies in dir's node_modules, by their @types names.
func typesCopies(dir string) map[string]string {
	copies := map[string]string{}
	entries, _ := os.ReadDir(packageDir(dir, "@types")) // most have none
	for _, entry := range entries {
		name := "@types/" + entry.Name()
		if folder := packageDir(dir, name); exists(filepath.Join(folder, typesMarker)) {
			copies[name] = folder
		}
	}
	return copies
}

// typedName undoes typesName.
func typedName(name string) string {
	name = strings.TrimPrefix(name, "@types/")
	if scope, rest, ok := strings.Cut(name, "__"); ok {
		return "@" + scope + "/" + rest
	}
	return name
}

// wantsTypes reports whether the project may import the package that the copy in dir was made from.
func (r *Resolver) wantsTypes(name, dir string) (bool, error) {
	m, err := readManifest(dir)
	if err != nil || name == nodeTypes {
		return true, err
	}
	if m.Name != name {
		name = typedName(name)
	}
	_, ok, err := r.project.request(r.project.dir, name)
	return ok, err
}
