package bundle

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/host/guard"
)

// Inputs are the files and folders that a bundle depends on, by absolute path, each with a stamp of how it was.
type Inputs struct {
	// Sources are the project's own files and settings, stamped by content.
	Sources map[string]string
	// Installed are files in the project's node_modules, stamped by size and time.
	Installed map[string]string
	// Folders are stamped by the names in them that could change what an import means.
	Folders map[string]string
	// Packages are the folders of those that it imports or resolves, whose files it may read. Their package.json stamps them.
	Packages map[string]string
	// Store is set for a sealed bundle, whose code is told that its packages lie elsewhere.
	Store string
	// Own are the files of the project that a program may read, as [guard.Packages] has them.
	Own map[string]string `json:",omitempty"`
	// Locked keeps the bundle current while the project's lock file only grows, as it does when other toolsets are built.
	Locked npm.Locked `json:",omitempty"`
}

// settingFiles decide how the files beside and below them are resolved.
var settingFiles = []string{"package.json", "tsconfig.json", "jsconfig.json"}

const lockFile = "toolrack.lock"

func newInputs() Inputs {
	return Inputs{Sources: map[string]string{}, Installed: map[string]string{}, Folders: map[string]string{}, Packages: map[string]string{}}
}

// settings returns the stamps of the sources that decide which packages are imported.
func (in Inputs) settings() map[string]string {
	stamps := maps.Clone(in.Sources)
	maps.DeleteFunc(stamps, func(path, _ string) bool {
		name := filepath.Base(path)
		return name != lockFile && !slices.Contains(settingFiles, name) && !slices.Contains(npm.LockNames, name)
	})
	return stamps
}

// Current says whether everything is as it was.
func (in Inputs) Current() bool {
	same := func(stamps map[string]string, stamp func(string) string) bool {
		for path, was := range stamps {
			if stamp(path) != was && (filepath.Base(path) != lockFile || !in.Locked.StillIn(filepath.Dir(path))) {
				return false
			}
		}
		return true
	}
	return same(in.Sources, contentStamp) && same(in.Folders, folderStamp) && same(in.Installed, statStamp) && same(in.Packages, packageStamp)
}

// Readable returns the packages as a guard needs them.
func (in Inputs) Readable() guard.Packages {
	return guard.Packages{Folders: slices.Sorted(maps.Keys(in.Packages)), Store: in.Store, ShownStore: sealedStore, Own: in.Own}
}

// The stamp of something that is missing is empty.

func contentStamp(path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	return cache.Digest(content)
}

func packageStamp(dir string) string { return contentStamp(filepath.Join(dir, "package.json")) }

func statStamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return infoStamp(info)
}

func infoStamp(info fs.FileInfo) string { return fmt.Sprint(info.Size(), info.ModTime().UnixNano()) }

func folderStamp(path string) string {
	entries, _ := os.ReadDir(path) // what cannot be listed has no names
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		if entry.Type()&fs.ModeSymlink != 0 {
			target, _ := os.Readlink(filepath.Join(path, name))
			names = append(names, name, target)
		} else if IsSource(name) || filepath.Ext(name) == ".json" {
			names = append(names, name)
		}
	}
	return cache.Digest(names...)
}

// A recorder gathers inputs while esbuild runs, and knows which files a bundle may be made from.
type recorder struct {
	dir, workspace, store string
	// sealed is set for an upload, which has its own folder and the packages that were fetched for it, and no more.
	sealed bool

	mu     sync.Mutex
	inputs Inputs
	// roots are the installed packages that have been imported, wherever their links lead.
	roots []string
	// installed has the answers of findInstalled, by folder and name.
	installed map[[2]string]bool
}

func newRecorder(dir, store string) *recorder {
	r := &recorder{dir: dir, workspace: workspaceOf(dir), store: store, installed: map[[2]string]bool{}}
	r.inputs = newInputs()
	r.addFolder(dir)
	return r
}

var workspacesKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"workspaces"\s*:`) })

// workspaceOf returns the root of the monorepo that dir is in, or else dir.
func workspaceOf(dir string) string {
	for folder := range Ancestors(dir) {
		manifest, _ := os.ReadFile(filepath.Join(folder, "package.json")) // most folders have none
		if workspacesKey().Match(manifest) || statStamp(filepath.Join(folder, "pnpm-workspace.yaml")) != "" {
			return folder
		}
	}
	return dir
}

// Ancestors yields dir and each folder above it.
func Ancestors(dir string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		for yield(dir) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
	}
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

func (r *recorder) permits(path string) bool {
	if within(r.workspace, path) || !r.sealed && within(r.store, path) {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.roots, func(root string) bool { return within(root, path) })
}

// findInstalled says whether a node_modules folder at or above dir has the package.
func (r *recorder) findInstalled(dir, name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	found, known := r.installed[[2]string{dir, name}]
	if !known {
		found = r.lookForInstalled(dir, name)
		r.installed[[2]string{dir, name}] = found
	}
	return found
}

func (r *recorder) lookForInstalled(dir, name string) bool {
	for folder := range Ancestors(dir) {
		installed := filepath.Join(folder, "node_modules", name)
		manifest := filepath.Join(installed, "package.json")
		root, err := filepath.EvalSymlinks(installed)
		if err == nil || !inPackage(dir) {
			r.inputs.Installed[manifest] = statStamp(manifest)
		}
		if err == nil {
			if !slices.Contains(r.roots, root) {
				r.roots = append(r.roots, root)
			}
			return true
		}
	}
	return false
}

// isPackage says whether a file is of a fetched or an installed package. A workspace's is not.
func (r *recorder) isPackage(path string) bool {
	return within(r.store, path) || inPackage(path) && !inPackage(r.dir+"/")
}

// include adds the inputs of a script that the bundle needs.
func (r *recorder) include(other Inputs) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.Copy(r.inputs.Installed, other.Installed)
	maps.Copy(r.inputs.Packages, other.Packages)
}

// addPackage records the package that a file is in, unless the project is in it too.
func (r *recorder) addPackage(file string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	dir := packageOf(file)
	if _, seen := r.inputs.Packages[dir]; !seen && dir != "" && !within(dir, r.dir) {
		r.inputs.Packages[dir] = packageStamp(dir)
	}
}

func (r *recorder) addFile(path string, info fs.FileInfo, content []byte) {
	r.addPackage(path)
	// A fetched package never changes, and the lock file says which were fetched.
	if within(r.store, path) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isPackage(path) {
		r.inputs.Installed[path] = infoStamp(info)
		return
	}
	if _, seen := r.inputs.Sources[path]; !seen {
		r.inputs.Sources[path] = cache.Digest(content)
		r.addFolder(filepath.Dir(path))
	}
}

func (r *recorder) addFolder(dir string) {
	for folder := range Ancestors(dir) {
		if _, seen := r.inputs.Folders[folder]; seen {
			return
		}
		if folder == dir || within(r.workspace, folder) {
			r.inputs.Folders[folder] = folderStamp(folder)
		}
		for _, name := range settingFiles {
			r.addSetting(filepath.Join(folder, name))
		}
	}
}

var relativeExtends = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"extends"\s*:\s*(\[[^\]]*\]|"[^"]*")`) })

func (r *recorder) addSetting(path string) {
	if _, seen := r.inputs.Sources[path]; seen {
		return
	}
	r.inputs.Sources[path] = contentStamp(path)
	content, _ := os.ReadFile(path) // most folders have none
	if match := relativeExtends().FindSubmatch(content); match != nil {
		for base := range strings.SplitSeq(string(match[1]), `"`) {
			if strings.HasPrefix(base, ".") {
				r.addSetting(filepath.Join(filepath.Dir(path), strings.TrimSuffix(base, ".json")+".json"))
			}
		}
	}
}

// finish comes after the lock file has been written.
func (r *recorder) finish(locked npm.Locked) Inputs {
	r.inputs.Locked = locked
	lock := filepath.Join(r.dir, lockFile)
	r.inputs.Sources[lock] = contentStamp(lock)
	for folder := range Ancestors(r.dir) {
		if !within(r.workspace, folder) {
			break
		}
		for _, name := range npm.LockNames {
			r.inputs.Sources[filepath.Join(folder, name)] = contentStamp(filepath.Join(folder, name))
		}
	}
	return r.inputs
}
