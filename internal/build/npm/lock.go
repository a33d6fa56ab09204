package npm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"

	"github.com/toolrack/toolrack/internal/jsonvalue"
)

const (
	lockName    = "toolrack.lock"
	lockVersion = 1
)

// lockFile is toolrack.lock. Packages are named by id: name@version.
type lockFile struct {
	LockVersion int `json:"lockVersion"`
	// Project is keyed by the folder of a package.json, then by the name imported.
	Project  map[string]map[string]lockedRequest `json:"project"`
	Packages map[string]lockedPackage            `json:"packages"`
}

type lockedRequest struct {
	Range   string `json:"range"`
	Package string `json:"package"`
}

type lockedPackage struct {
	Integrity string `json:"integrity"`
	platform
	Imports map[string]string `json:"imports,omitempty"`
}

// readLock reads a project's lock, which is empty if there is none.
func readLock(dir string) (*lockFile, error) {
	file := filepath.Join(dir, lockName)
	data, err := readText(file)
	if errors.Is(err, fs.ErrNotExist) {
		return &lockFile{LockVersion: lockVersion}, nil
	} else if err != nil {
		return nil, err
	}
	const remedy = "or delete the file to choose versions afresh"
	if i := bytes.Index(append([]byte("\n"), data...), []byte("\n<<<<<<<")); i >= 0 {
		line := 1 + bytes.Count(data[:i], []byte("\n"))
		return nil, fmt.Errorf("%s:%d has a merge conflict. Keep either side, %s", file, line, remedy)
	}
	var l lockFile
	err = json.Unmarshal(data, &l)
	if l.LockVersion > lockVersion {
		return nil, fmt.Errorf("%s has format %d, and this toolrack reads format %d. Use a newer toolrack", file, l.LockVersion, lockVersion)
	}
	if err == nil {
		err = l.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w. Restore it from version control, %s", file, err, remedy)
	}
	return &l, nil
}

func (l *lockFile) check() error {
	if l.LockVersion != lockVersion {
		return errors.New("it has no lockVersion")
	}
	var ids []string
	for _, requests := range l.Project {
		for _, req := range requests {
			ids = append(ids, req.Package)
		}
	}
	for id, p := range l.Packages {
		ids = append(ids, id)
		for _, imported := range p.Imports {
			ids = append(ids, imported)
		}
	}
	for _, id := range ids {
		if !l.release(id).valid() {
			return fmt.Errorf("%q lacks a valid name, version or integrity hash", id)
		}
	}
	return nil
}

func (l *lockFile) release(id string) release {
	name, version := splitName(id)
	return release{Name: name, Version: version, Integrity: l.Packages[id].Integrity, platform: l.Packages[id].platform}
}

// find returns what was chosen for key, unless it was chosen for another range.
func (l *lockFile) find(key choiceKey, text string) (release, bool) {
	if key.parent != "" {
		id, ok := l.Packages[key.parent].Imports[key.name]
		return l.release(id), ok
	}
	req, ok := l.Project[key.folder][key.name]
	return l.release(req.Package), ok && req.Range == text
}

// vouch gives a locked version the lock's hash, whatever anyone else says it is. An archive in the project is its own authority.
func (l *lockFile) vouch(rel release) release {
	if p, ok := l.Packages[rel.id()]; ok && rel.file == "" {
		rel.Integrity = p.Integrity
	}
	return rel
}

// updateLock lays choices over the lock as it is on disk now, and drops what
// the project no longer leads to. It returns the lock as it then is.
func updateLock(dir string, choices map[choiceKey]choice) (*lockFile, error) {
	old, err := readLock(dir)
	if err != nil {
		return nil, err
	}
	next := old.merged(newProject(dir), choices)
	data := jsonvalue.Indented(next)
	if len(old.Packages)+len(next.Packages) == 0 || bytes.Equal(data, jsonvalue.Indented(old)) {
		return next, nil
	}
	if err := replaceFile(filepath.Join(dir, lockName), data, 0o644); err != nil {
		return nil, fmt.Errorf("writing %s: %w", lockName, err)
	}
	return next, nil
}

func (l *lockFile) merged(p *project, choices map[choiceKey]choice) *lockFile {
	releases, imports := map[string]release{}, map[string]map[string]string{}
	for id, pkg := range l.Packages {
		releases[id], imports[id] = l.release(id), maps.Clone(pkg.Imports)
	}
	next := &lockFile{lockVersion, map[string]map[string]lockedRequest{}, map[string]lockedPackage{}}
	addRequest := func(folder, name string, req lockedRequest) {
		if p.stillWants(folder, name, req.Range) {
			put(next.Project, folder, name, req)
		}
	}
	for folder, requests := range l.Project {
		for name, req := range requests {
			addRequest(folder, name, req)
		}
	}
	for _, c := range choices {
		id := c.release.id()
		releases[id] = l.vouch(c.release)
		if c.parent != "" {
			put(imports, c.parent, c.name, id)
		} else {
			addRequest(c.folder, c.name, lockedRequest{c.text, id})
		}
	}

	var keep func(id string)
	keep = func(id string) {
		if _, done := next.Packages[id]; done {
			return
		}
		next.Packages[id] = lockedPackage{releases[id].Integrity, releases[id].platform, imports[id]}
		for _, imported := range imports[id] {
			keep(imported)
		}
	}
	for _, requests := range next.Project {
		for _, req := range requests {
			keep(req.Package)
		}
	}
	return next
}

func put[V any](m map[string]map[string]V, outer, inner string, v V) {
	if m[outer] == nil {
		m[outer] = map[string]V{}
	}
	m[outer][inner] = v
}
