package npm

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
)

// frameworkRange returns the range of a package that a project may import without declaring it.
func frameworkRange(name string) (string, bool) {
	switch name {
	case "zod":
		return "^4.0.0", true
	case "ai":
		return "^7.0.0", true
	case "@langchain/core", "@opencode-ai/plugin":
		return "^1.0.0", true
	case "glob":
		return "^15.0.0", true
	}
	return "latest", strings.HasPrefix(name, "@ai-sdk/")
}

// manifest is the part of a package.json that resolving needs.
type manifest struct {
	Name         string            `json:"name"`
	Version      string            `json:"version"`
	Dependencies map[string]string `json:"dependencies"`
	Dev          map[string]string `json:"devDependencies"`
	Optional     map[string]string `json:"optionalDependencies"`
	Peers        map[string]string `json:"peerDependencies"`
	PeersMeta    map[string]struct {
		Optional bool `json:"optional"`
	} `json:"peerDependenciesMeta"`
	Workspaces json.RawMessage `json:"workspaces"`
	Exports    any             `json:"exports"`
	platform
}

// readManifest reads dir's package.json. A folder without one declares nothing.
func readManifest(dir string) (*manifest, error) {
	file := filepath.Join(dir, "package.json")
	data, err := readText(file)
	if errors.Is(err, fs.ErrNotExist) {
		return &manifest{}, nil
	} else if err != nil {
		return nil, err
	}
	var m manifest
	// Published packages have such fields as "dependencies": [], which npm accepts.
	var mistyped *json.UnmarshalTypeError
	if err := json.Unmarshal(data, &m); err != nil && (!errors.As(err, &mistyped) || !installed(dir)) {
		return nil, fmt.Errorf("%s is not valid: %w", file, err)
	}
	return &m, nil
}

// declares returns the range that a project gives name.
func (m *manifest) declares(name string) (string, bool) {
	return firstRange(name, m.Optional, m.Dependencies, m.Dev, m.Peers)
}

// needs returns the range that a published package gives name.
func (m *manifest) needs(name string) (string, bool) {
	return firstRange(name, m.Optional, m.Dependencies, m.Peers)
}

func (m *manifest) optionalPeer(name string) bool {
	_, dependency := firstRange(name, m.Optional, m.Dependencies)
	return !dependency && m.PeersMeta[name].Optional
}

func firstRange(name string, sections ...map[string]string) (string, bool) {
	for _, section := range sections {
		if text, ok := section[name]; ok {
			return text, true
		}
	}
	return "", false
}

// memberPatterns match the folders of the manifest's workspaces.
func (m *manifest) memberPatterns() []string {
	var field struct{ Packages []string }
	if json.Unmarshal(m.Workspaces, &field.Packages) != nil && json.Unmarshal(m.Workspaces, &field) != nil {
		return nil
	}
	return field.Packages
}

// hasMember reports whether the folder rel is one of the manifest's workspaces, or lies in one.
func (m *manifest) hasMember(rel string) bool {
	return slices.ContainsFunc(m.memberPatterns(), func(pattern string) bool {
		return doublestar.MatchUnvalidated(path.Join(pattern, "**"), rel)
	})
}

// installed reports whether dir is a package's own folder in a node_modules.
func installed(dir string) bool {
	parent := filepath.Dir(dir)
	if strings.HasPrefix(filepath.Base(parent), "@") {
		parent = filepath.Dir(parent)
	}
	return filepath.Base(parent) == "node_modules"
}

// project answers what the package.json files of a project declare.
type project struct {
	dir       string
	top       func() string            // the root of the workspace, or else dir
	members   func() map[string]string // the folders of the workspace's own packages, by name
	manifests sync.Map                 // folder to *manifest
}

func newProject(dir string) *project {
	p := &project{dir: dir}
	p.top = sync.OnceValue(func() string {
		for up := dir; filepath.Dir(up) != up; {
			up = filepath.Dir(up)
			parts, _ := below(up, dir)
			m, err := p.manifest(up)
			if err == nil && m.hasMember(path.Join(parts...)) || exists(filepath.Join(up, "pnpm-workspace.yaml")) {
				return up
			}
		}
		return dir
	})
	p.members = sync.OnceValue(p.findMembers)
	return p
}

func (p *project) findMembers() map[string]string {
	root, err := p.manifest(p.top())
	if err != nil {
		return nil
	}
	names := map[string]string{}
	for _, pattern := range root.memberPatterns() {
		files, _ := doublestar.Glob(os.DirFS(p.top()), path.Join(pattern, "package.json")) // a wrong pattern has no members
		for _, file := range files {
			dir := filepath.Join(p.top(), path.Dir(file))
			if m, err := p.manifest(dir); err == nil && !strings.Contains(file, "node_modules/") {
				names[m.Name] = dir
			}
		}
	}
	return names
}

// folderOf returns the folder in the workspace that a request is for, if it is for one.
func (p *project) folderOf(req request) string {
	for _, prefix := range []string{"file:", "link:"} {
		if relative, ok := strings.CutPrefix(req.text, prefix); ok {
			dir := realPath(filepath.Join(req.dir, relative))
			if _, inside := below(p.top(), dir); inside && exists(filepath.Join(dir, "package.json")) {
				return dir
			}
		}
	}
	return p.members()[req.name]
}

func (p *project) manifest(dir string) (*manifest, error) {
	if m, ok := p.manifests.Load(dir); ok {
		return m.(*manifest), nil
	}
	m, err := readManifest(dir)
	if err == nil {
		p.manifests.Store(dir, m)
	}
	return m, err
}

// upwards lists from and the folders above it, as far as the top of the project.
func (p *project) upwards(from string) []string {
	var dirs []string
	if _, ok := below(p.top(), from); ok {
		for ; from != p.top() && filepath.Dir(from) != from; from = filepath.Dir(from) {
			dirs = append(dirs, from)
		}
		dirs = append(dirs, from)
	}
	return dirs
}

// request is a package that a project asks for.
type request struct {
	dir      string // of the package.json that makes it
	name     string
	text     string
	optional bool
	implied  bool // a known framework that nothing declares
}

// request finds what entitles a file in the folder from to name.
func (p *project) request(from, name string) (request, bool, error) {
	for _, dir := range append(p.upwards(from), p.upwards(p.dir)...) {
		m, err := p.manifest(dir)
		if err != nil {
			return request{}, false, err
		}
		if text, ok := m.declares(name); ok {
			_, optional := m.Optional[name]
			return request{dir: dir, name: name, text: text, optional: optional}, true, nil
		}
	}
	text, ok := frameworkRange(name)
	return request{dir: p.dir, name: name, text: text, implied: true}, ok, nil
}

// installedPackage returns the folder of the package in a node_modules that from lies in, if any.
func (p *project) installedPackage(from string) (string, bool) {
	for dir := from; filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
		if _, holdsProject := below(dir, p.dir); holdsProject {
			break
		}
		if installed(dir) {
			return dir, true
		}
	}
	return "", false
}

// label is how the lock names a folder.
func (p *project) label(dir string) string {
	rel, err := filepath.Rel(p.dir, dir)
	if err != nil {
		rel = dir
	}
	return filepath.ToSlash(rel)
}

// stillWants reports whether the folder with this label asks for name in this range.
func (p *project) stillWants(label, name, text string) bool {
	if label == SettingsFile {
		return p.settingsName(name)
	}
	dir := filepath.Join(p.dir, filepath.FromSlash(label))
	m, err := p.manifest(dir)
	if err != nil {
		return true // a package.json in the middle of an edit must not cost the lock its entries
	}
	lookup := m.declares
	if dir != p.dir && installed(dir) {
		lookup = m.needs
	}
	if current, ok := lookup(name); ok {
		return current == text
	}
	current, ok := frameworkRange(name)
	return ok && dir == p.dir && current == text || m.leadsTo(text)
}

// LockNames are the names of npm's own lock. Where a folder has both, the first counts.
var LockNames = []string{"npm-shrinkwrap.json", "package-lock.json"}

// packageLock reads npm's own lock. It is empty where the project has none.
func (p *project) packageLock() (*packageLock, error) {
	for _, dir := range p.upwards(p.dir) {
		for _, name := range LockNames {
			file := filepath.Join(dir, name)
			data, err := readText(file)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return nil, err
			}
			lock, err := parsePackageLock(data)
			if err != nil {
				return nil, fmt.Errorf("%s is not valid: %w. Repair it with npm install, or delete it", file, err)
			}
			lock.file = file
			return lock, nil
		}
	}
	return &packageLock{}, nil
}
