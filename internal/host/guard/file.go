package guard

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Sources know the files through which a tool could change what toolrack runs. Paths are absolute and have no link before their end.
type Sources interface {
	// Covers says whether a file or folder there is, or would become, a tool's source or something that one imports.
	Covers(path string, folder bool) bool
	// Holds says whether such a file is, or could be, below the path.
	Holds(path string) bool
	// Files lists the ones that exist.
	Files() []string
	// Data names the database and its key, which a tool may not read either.
	Data() DataFiles
}

// An Access is what a tool wants to do at a path.
type Access int

const (
	// Peek learns what is there. Besides what is granted, it is allowed for the folders on the way to it.
	Peek Access = iota
	// Read reads a file or lists a folder.
	Read
	// Write creates or changes a file, or changes the mode or times of a folder.
	Write
	// MakeFolder creates a folder. It is also allowed on the way to a write grant.
	MakeFolder
	// Remove deletes something, with all that is in it.
	Remove
)

// A Place is a path that has passed the guard: Name, within Root.
type Place struct {
	Root *os.Root
	Name string
	// Path is absolute, and has no link before its end.
	Path string
}

// layout is held for writing while a tool puts a link somewhere, and for reading from the check of a path to its use.
// os.Root keeps a path inside its grant whatever happens, and this keeps it off the protected files there.
var layout sync.RWMutex

// fileGrants are a toolset's read and write grants, with their links followed.
type fileGrants struct {
	dir         string
	read, write []string
	// spelled are the same grants as the user wrote them, made absolute.
	spelled []string
	// credentials and settings are protected though their names do not show it. They are folded.
	credentials, settings []string
	// named are the protected files in the project's folder, to which there may be hard links.
	named []string
	// data are the real paths of the [DataFiles], and spareKeys is how the folded paths of other keys start.
	data      []string
	spareKeys string
}

func (g *Guard) findFileGrants() *fileGrants {
	f := &fileGrants{dir: Real(g.options.Dir)}
	home, _ := os.UserHomeDir() // without one, nothing is in it
	locate := func(grants []string) (found []string) {
		for _, grant := range grants {
			if rest, ok := strings.CutPrefix(grant+"/", "~/"); ok && home != "" {
				grant = filepath.Join(home, rest)
			}
			grant = Join(f.dir, grant)
			found, f.spelled = append(found, Real(grant)), append(f.spelled, filepath.Clean(grant))
		}
		return found
	}
	f.write = locate(g.options.Toolset.Allow.Write)
	f.read = append(locate(g.options.Toolset.Allow.Read), f.write...)

	entries, _ := os.ReadDir(f.dir) // what cannot be listed has no links
	f.named = []string{filepath.Join(home, ".npmrc")}
	for _, entry := range entries {
		if Unreadable(entry.Name()) || isSetting(entry.Name()) {
			f.named = append(f.named, filepath.Join(f.dir, entry.Name()))
		}
	}
	for _, path := range f.named {
		if Unreadable(filepath.Base(path)) {
			f.credentials = append(f.credentials, Fold(Real(path)))
		} else {
			f.settings = append(f.settings, Fold(Real(path)))
		}
	}
	for _, name := range []string{"NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "NPM_CONFIG_GLOBALCONFIG", "npm_config_globalconfig"} {
		if path := os.Getenv(name); path != "" {
			f.credentials = append(f.credentials, Fold(Real(Join(f.dir, path))))
		}
	}
	if g.options.Protected != nil {
		f.protectData(g.options.Protected.Data())
	}
	for _, path := range g.programFiles(f.dir) {
		f.settings = append(f.settings, Fold(path), Fold(Real(path)))
	}
	return f
}

// covering returns the widest of the grants that path is in.
func covering(grants []string, path string) (grant string) {
	for _, candidate := range grants {
		if Within(candidate, path) && (grant == "" || len(candidate) < len(grant)) {
			grant = candidate
		}
	}
	return grant
}

func leadsTo(paths []string, folder string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return Within(folder, path) })
}

func inFolded(folded []string, path string) bool {
	path = Fold(path) + "/"
	return slices.ContainsFunc(folded, func(entry string) bool { return strings.HasPrefix(path, entry+"/") })
}

// short returns a path as the user would write it. The names above the project, left out, do not protect what is in it.
func (f *fileGrants) short(path string) string {
	if path == f.dir {
		return "."
	} else if Within(f.dir, path) {
		return strings.TrimPrefix(path[len(f.dir):], separator)
	}
	return path
}

func (f *fileGrants) unreadable(path string) bool {
	return Unreadable(f.short(path)) || inFolded(f.credentials, path) || f.isSpareKey(path) || ofProcess(path) || isDisguised(f.short(path))
}

func (g *Guard) unwritable(path string, folder bool) bool {
	f, sources := g.files(), g.options.Protected
	return f.unreadable(path) || isSetting(f.short(path)) || inFolded(f.settings, path) || sources != nil && sources.Covers(path, folder)
}

// mayHoldProtected says whether a folder at path would decide what some protected path leads to.
func (g *Guard) mayHoldProtected(path string) bool {
	f, sources := g.files(), g.options.Protected
	below := func(entry string) bool { return strings.HasPrefix(entry, Fold(path)+"/") }
	return Within(path, f.dir) || holdsSettings(filepath.Base(path)) || slices.ContainsFunc(f.settings, below) || sources != nil && sources.Holds(path)
}

// Unlisted says whether a listing must not go into a folder, whose path has no link in it.
func (g *Guard) Unlisted(path string) bool { return g.files().unreadable(path) }

func (g *Guard) denyProtected(verb, path string) *Denial {
	f := g.files()
	denial := &Denial{Action: verb + " " + filepath.ToSlash(f.short(path))}
	if f.unreadable(path) {
		denial.Probe = verb == "read" && isAmbient(f.short(path))
		denial.Hint = "No grant covers it, since it may hold credentials. To give the tool a variable, list it under env in [allow], or under " + g.secretsTable()
	} else {
		denial.Hint = "No grant covers it, since a tool could use it to change its own code or grants"
	}
	return denial
}

const tracingProfile = ".langsmith/config.json"

// denyPath proposes the file's folder, unless that is as wide as the project, a home or a disk.
func (g *Guard) denyPath(kind, path string, access Access) *Denial {
	f, proposal := g.files(), filepath.Dir(path)
	home, _ := os.UserHomeDir() // without one, nothing is in it
	info, err := os.Stat(path)
	// Whether something outside the project is a folder is not the tool's to learn, so its name decides.
	isFolder := access == MakeFolder || filepath.Ext(path) == ""
	if err == nil && Within(f.dir, path) {
		isFolder = info.IsDir()
	}
	if isFolder || Within(proposal, f.dir) || Within(proposal, home) || holdsCredentials(proposal) {
		proposal = path
	}
	denial := g.deny(kind+" "+filepath.ToSlash(f.short(path)), kind, filepath.ToSlash(f.short(proposal)))
	if isCredentials(f.short(path)) {
		denial.Grant, denial.Hint = nil, "It may hold credentials. Give the tool only the key that it needs, under "+g.secretsTable()
	}
	denial.Probe = access <= Read && isAmbient(f.short(path))
	// LangChain asks whether its tracing profile exists, though nothing is traced. The name alone decides:
	// a report that came only when the file is there would tell a caller what lies outside the grants.
	denial.Routine = access == Peek && (path == filepath.Join(home, tracingProfile) || path == Real(filepath.Join(home, tracingProfile)))
	return denial
}

// check decides on a resolved path, and returns the grant that it lies in, if it lies in one.
func (g *Guard) check(path string, access Access) (grant string, err error) {
	f := g.files()
	if access >= Write {
		return g.checkChange(path, access)
	}
	grant = covering(f.read, path)
	switch {
	case access == Peek && (Within(path, f.dir) || leadsTo(f.read, path) || leadsTo(f.spelled, path)):
		return grant, nil
	// A listing shows that a protected file is there, and programs that walk a tree then ask for its size.
	case access == Peek && grant != "" && !f.unreadable(filepath.Dir(path)):
		return grant, nil
	case f.unreadable(path):
		return "", g.denyProtected("read", path)
	case grant == "":
		return "", g.denyPath("read", path, access)
	}
	return grant, g.checkOtherNames(path, access)
}

func (g *Guard) checkChange(path string, access Access) (grant string, err error) {
	f := g.files()
	grant = covering(f.write, path)
	info, err := os.Lstat(path)
	folder := err == nil && info.IsDir()
	switch {
	case g.unwritable(path, folder || access == MakeFolder):
		return "", g.denyProtected("write", path)
	case grant == "" && (access != MakeFolder || !leadsTo(f.write, path)):
		return "", g.denyPath("write", path, access)
	case access == Write && folder && g.mayHoldProtected(path):
		return "", g.denyProtected("change", path)
	case access == Write:
		return grant, g.checkOtherNames(path, access)
	case access == Remove && folder:
		return grant, walk(path, func(inner string, entry fs.DirEntry) error {
			if g.unwritable(inner, entry.IsDir()) {
				return g.denyProtected("move or remove "+f.short(path)+", which holds", inner)
			}
			return nil
		})
	}
	return grant, nil
}

func walk(path string, visit func(path string, entry fs.DirEntry) error) error {
	return filepath.WalkDir(path, func(inner string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return visit(inner, entry)
	})
}

// checkOtherNames refuses a hard link to a protected file.
func (g *Guard) checkOtherNames(path string, access Access) error {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || !mayHaveOtherNames(info) {
		return nil
	}
	verb, others := "read", slices.Clone(g.files().named)
	if access == Read {
		others = slices.DeleteFunc(others, func(other string) bool { return !Unreadable(filepath.Base(other)) })
	} else if verb = "write"; g.options.Protected != nil {
		others = append(others, g.options.Protected.Files()...)
	}
	for _, other := range append(others, g.files().data...) {
		if otherInfo, err := os.Stat(other); err == nil && os.SameFile(info, otherInfo) {
			return g.denyProtected(verb+" "+g.files().short(path)+", which is a link to", other)
		}
	}
	return nil
}

func (g *Guard) admit(path string, access Access, follow bool) (resolved, grant string, err error) {
	if err := g.CheckUnswapped([]byte(path), "in a file's name"); err != nil {
		return "", "", err
	}
	if resolved, folder := g.packageFile(path, follow); folder != "" && access <= Read {
		return resolved, folder, nil
	}
	if g.options.Upload != nil {
		denial := denyUpload("use the file "+path, "read", path)
		denial.Probe = access <= Read && isAmbient(path)
		denial.Routine = access == Peek && strings.HasSuffix(filepath.ToSlash(path), "/"+tracingProfile)
		return "", "", denial
	}
	if resolved, err = resolve(g.files().dir, path, follow); err == nil {
		grant, err = g.check(resolved, access)
	}
	// Nor is it the tool's to learn where a link leads that lies outside the project and the grants.
	if f := g.files(); err != nil && resolved != "" {
		if spelled := filepath.Clean(Join(f.dir, path)); !Within(f.dir, spelled) && covering(f.read, spelled)+covering(f.spelled, spelled) == "" {
			if _, plain := g.check(spelled, access); plain != nil {
				err = plain
			}
		}
	}
	return resolved, grant, err
}

// CheckPath returns where a path leads, or a [Denial]. A relative one starts at the project's folder.
func (g *Guard) CheckPath(path string, access Access) (string, error) {
	return g.Resolve(path, access, true)
}

// Resolve is [Guard.CheckPath], but unless follow is set, a link at the path's end is itself meant.
func (g *Guard) Resolve(path string, access Access, follow bool) (string, error) {
	resolved, _, err := g.admit(path, access, follow)
	return resolved, err
}

// At runs do at a path, if the access is allowed there. Unless follow is set, a link at the path's end is itself meant.
// do must not wait for anything but the disk, nor call the guard's other operations on files.
func (g *Guard) At(path string, access Access, follow bool, do func(Place) error) error {
	layout.RLock()
	defer layout.RUnlock()
	resolved, grant, err := g.admit(path, access, follow)
	if err != nil {
		return err
	}
	return enter(grant, resolved, do)
}

// enter opens the grant's folder. For the grant itself, which may be a file or missing, it opens the folder above.
func enter(grant, path string, do func(Place) error) error {
	if grant == "" || grant == path {
		grant = filepath.Dir(path)
	}
	root, err := os.OpenRoot(grant)
	if err != nil {
		return err
	}
	defer root.Close()
	return do(Place{root, filepath.Join(".", path[len(grant):]), path})
}
