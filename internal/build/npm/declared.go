package npm

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
)

// A Declaration is what entitles a project to a package.
type Declaration struct {
	Range string
	// Implied is set for a framework that no package.json names, and Peer for one of the peerDependencies.
	Implied, Peer bool
}

// Declared says how the project declares name for the file importer, if it does.
func (r *Resolver) Declared(importer, name string) (Declaration, bool, error) {
	req, ok, err := r.project.request(realPath(filepath.Dir(importer)), name)
	if !ok || err != nil {
		return Declaration{}, false, err
	}
	m, err := r.project.manifest(req.dir)
	if err != nil {
		return Declaration{}, false, err
	}
	if text, ok := m.Peers[name]; ok {
		return Declaration{Range: text, Peer: true}, true, nil
	}
	return Declaration{Range: req.text, Implied: req.implied}, true, nil
}

// IsFramework says whether a project may import name without declaring it.
func IsFramework(name string) bool {
	_, ok := frameworkRange(name)
	return ok
}

// FromRegistry says whether a line of package.json asks a registry, and not for git, a file or a workspace.
func FromRegistry(name, text string) bool {
	_, err := parseSpec(name, text)
	return err == nil
}

// Refresh asks the registry for name's versions, though a recent list of them is cached.
func (r *Resolver) Refresh(ctx context.Context, name string) error {
	if !validName(name) {
		return nil
	}
	_, err := r.registry.index(ctx, name, true)
	return err
}

// Remove takes name out of the project's package.json. [Resolver.Close] then takes it out of the lock.
func (r *Resolver) Remove(name string) error {
	defer r.store.exclusive()()
	defer r.project.manifests.Delete(r.project.dir)
	file := filepath.Join(r.project.dir, "package.json")
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	for _, section := range []string{"dependencies", "devDependencies", "optionalDependencies", "peerDependencies"} {
		if data, err = withoutDependency(data, section, name); err != nil {
			return err
		}
	}
	return replaceFile(file, data, 0o644)
}

func withoutDependency(data []byte, section, name string) ([]byte, error) {
	top, err := scanObject(data, max(0, bytes.IndexByte(data, '{')))
	i := top.index(section)
	if err != nil || i < 0 || data[top.members[i].value] != '{' {
		return data, err
	}
	deps, err := scanObject(data, top.members[i].value)
	switch at := deps.index(name); {
	case err != nil || at < 0:
		return data, err
	case len(deps.members) == 1:
		return top.without(data, i), nil
	default:
		return deps.without(data, at), nil
	}
}

// without cuts a member from the text, with the comma that parts it from a neighbour.
func (o object) without(data []byte, i int) []byte {
	from, to := o.open+1, o.close
	if i > 0 {
		from, to = o.members[i-1].end, o.members[i].end
	} else if len(o.members) > 1 {
		from, to = o.members[0].key, o.members[1].key
	}
	return slices.Concat(data[:from], data[to:])
}
