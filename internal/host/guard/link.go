package guard

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// checkLink decides whether a tool may have a link to target at path. Grants and imports follow links that are there
// when toolrack starts, so a link must neither lead out of the grants nor stand in for one.
func (g *Guard) checkLink(target, path string) error {
	f := g.files()
	onTheWay := func(grant string) bool { return strings.HasPrefix(Fold(grant)+"/", Fold(path)+"/") }
	if slices.ContainsFunc(slices.Concat(f.spelled, f.read), onTheWay) || g.mayHoldProtected(path) {
		return g.denyProtected("put a link at", path)
	}
	names := strings.Split(filepath.ToSlash(target), "/")
	if first := slices.IndexFunc(names, func(name string) bool { return name != ".." && name != "." }); first >= 0 && slices.Contains(names[first:], "..") {
		return &Denial{Action: "make a link to " + target, Hint: `Where it leads could change later. Put ".." only at its start`}
	}
	resolved, err := resolve(filepath.Dir(path), target, true)
	if err == nil {
		_, err = g.check(resolved, Read)
	}
	return err
}

// Symlink makes a link to target at path.
func (g *Guard) Symlink(target, path string) error {
	layout.Lock()
	defer layout.Unlock()
	resolved, grant, err := g.admit(path, Write, false)
	if err == nil {
		err = g.checkLink(target, resolved)
	}
	if err != nil {
		return err
	}
	return enter(grant, resolved, func(p Place) error { return p.Root.Symlink(target, p.Name) })
}

// Link gives a file a second name. The file must be writable, since it would be by that name.
func (g *Guard) Link(from, to string) error { return g.transfer(from, to, Write, (*os.Root).Link) }

// Rename moves a file or folder. Nothing in it may be protected, where it is or where it would be.
func (g *Guard) Rename(from, to string) error {
	return g.transfer(from, to, Remove, func(root *os.Root, from, to string) error {
		// Go refuses to replace a folder, where the system replaces an empty one.
		source, _ := root.Lstat(from) // it has just been walked
		if existing, err := root.Lstat(to); err == nil && existing.IsDir() && source != nil && !os.SameFile(source, existing) {
			if !source.IsDir() {
				return syscall.EISDIR
			}
			if Within(from, to) {
				return syscall.EINVAL
			}
			if err := root.Remove(to); err != nil {
				return err
			}
		}
		return root.Rename(from, to)
	})
}

func (g *Guard) transfer(from, to string, access Access, do func(root *os.Root, from, to string) error) error {
	layout.Lock()
	defer layout.Unlock()
	from, _, err := g.admit(from, access, false)
	if err != nil {
		return err
	}
	if to, _, err = g.admit(to, Write, false); err != nil {
		return err
	}
	err = walk(from, func(inner string, entry fs.DirEntry) error {
		arrival := to + inner[len(from):]
		if g.unwritable(arrival, entry.IsDir()) {
			return g.denyProtected("write", arrival)
		}
		if entry.Type()&fs.ModeSymlink == 0 {
			return nil
		}
		target, err := os.Readlink(inner)
		if err != nil {
			return err
		}
		return g.checkLink(target, arrival)
	})
	if err != nil {
		return err
	}
	common := filepath.Dir(from)
	for ; !Within(common, filepath.Dir(to)); common = filepath.Dir(common) {
		if common == filepath.Dir(common) {
			return syscall.EXDEV
		}
	}
	return enter(common, from, func(p Place) error { return do(p.Root, p.Name, filepath.Join(".", to[len(common):])) })
}
