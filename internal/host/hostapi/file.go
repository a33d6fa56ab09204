package hostapi

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// fileArgs serve every operation on a path. Each reads the fields that Node's function of its name has.
type fileArgs struct {
	Path, Dest       string
	Flags            int
	Mode             fs.FileMode
	Recursive, Force bool
	// NoFollow means a link itself, and not what it leads to.
	NoFollow bool
	// Atime and Mtime are in seconds.
	Atime, Mtime float64
	UID, GID     int
}

// onPath words a failure as Node does for the system call of that name.
func onPath(name string, do func(s *Scope, args fileArgs) (any, error)) handler {
	return typed(func(s *Scope, args fileArgs, _ []byte) (reply, error) {
		value, err := do(s, args)
		call, paths := name, []string{args.Path}
		if args.NoFollow {
			call = "l" + name
		}
		if args.Dest != "" {
			paths = append(paths, args.Dest)
		}
		return reply{value: value}, fileError(err, call, paths...)
	})
}

func onTwoPaths(name string, do func(g *guard.Guard, path, dest string) error) handler {
	return onPath(name, func(s *Scope, args fileArgs) (any, error) { return nil, do(s.guard, args.Path, args.Dest) })
}

func onWritable(name string, do func(p guard.Place, args fileArgs) error) handler {
	return onPath(name, func(s *Scope, args fileArgs) (any, error) {
		return nil, s.guard.At(args.Path, guard.Write, !args.NoFollow, func(p guard.Place) error { return do(p, args) })
	})
}

func changeMode(p guard.Place, args fileArgs) error { return p.Root.Chmod(p.Name, args.Mode.Perm()) }

func changeOwner(p guard.Place, args fileArgs) error {
	return p.Root.Lchown(p.Name, args.UID, args.GID)
}

func changeTimes(p guard.Place, args fileArgs) error {
	at := func(seconds float64) time.Time { return time.UnixMicro(int64(seconds * 1e6)) }
	return p.Root.Chtimes(p.Name, at(args.Atime), at(args.Mtime))
}

func inspectPath(g *guard.Guard, path string, access guard.Access, follow bool) (info fs.FileInfo, err error) {
	err = g.At(path, access, follow, func(p guard.Place) error {
		info, err = p.Root.Lstat(p.Name)
		return err
	})
	return info, err
}

func statPath(s *Scope, args fileArgs) (any, error) {
	info, err := inspectPath(s.guard, args.Path, guard.Peek, !args.NoFollow)
	if err != nil {
		return nil, err
	}
	return statFields(info), nil
}

// The bits of access(2).
const (
	mayRead  = 4
	mayWrite = 2
)

func accessPath(s *Scope, args fileArgs) (any, error) {
	access := guard.Peek
	if args.Mode&mayWrite != 0 {
		access = guard.Write
	} else if args.Mode&mayRead != 0 || guard.Unreadable(filepath.Base(args.Path)) {
		// A tool that looks for .env before reading it then goes on without.
		access = guard.Read
	}
	// Asking whether a folder is writable is asking about what could be made in it.
	if info, err := inspectPath(s.guard, args.Path, guard.Peek, true); err == nil && info.IsDir() && access == guard.Write {
		access = guard.MakeFolder
	}
	return nil, s.guard.At(args.Path, access, true, func(p guard.Place) error { return systemAccess(p.Path, uint32(args.Mode&7)) })
}

func realPath(s *Scope, args fileArgs) (path any, err error) {
	err = s.guard.At(args.Path, guard.Peek, true, func(p guard.Place) error {
		path = s.guard.Shown(p.Path)
		_, err := p.Root.Lstat(p.Name)
		return err
	})
	return path, err
}

func readLink(s *Scope, args fileArgs) (target any, err error) {
	err = s.guard.At(args.Path, guard.Peek, false, func(p guard.Place) error {
		target, err = p.Root.Readlink(p.Name)
		return err
	})
	return target, err
}

// makeFolder returns the first folder that it made, if it was to make all that are missing.
func makeFolder(s *Scope, args fileArgs) (any, error) {
	if !args.Recursive {
		return nil, makeOneFolder(s.guard, args.Path, args.Mode)
	}
	if info, err := inspectPath(s.guard, args.Path, guard.Peek, true); err == nil && info.IsDir() {
		return nil, nil
	}
	path, err := s.guard.CheckPath(args.Path, guard.MakeFolder)
	if err != nil {
		return nil, err
	}
	return makeFolders(s.guard, path, args.Mode)
}

func makeOneFolder(g *guard.Guard, path string, mode fs.FileMode) error {
	return g.At(path, guard.MakeFolder, false, func(p guard.Place) error { return p.Root.Mkdir(p.Name, mode.Perm()) })
}

func makeFolders(g *guard.Guard, path string, mode fs.FileMode) (first any, err error) {
	err = makeOneFolder(g, path, mode)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		if first, err = makeFolders(g, parent, mode); err == nil {
			err = makeOneFolder(g, path, mode)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		// Another call may have made it meanwhile.
		if info, statErr := inspectPath(g, path, guard.Peek, true); statErr == nil && info.IsDir() {
			return first, nil
		}
	}
	if first == nil {
		first = path
	}
	return first, err
}

func makeTemporaryFolder(s *Scope, args fileArgs) (any, error) {
	path := args.Path + rand.Text()[:6]
	err := makeOneFolder(s.guard, path, 0o700)
	if denial, ok := errors.AsType[*guard.Denial](err); ok && denial.Grant != nil {
		// The name is another each time, so only the folder above can be granted.
		denial.Grant.Value = filepath.ToSlash(filepath.Dir(denial.Grant.Value))
	}
	return path, fileError(err, "mkdtemp", args.Path+"XXXXXX")
}

func removeFile(s *Scope, args fileArgs) (any, error) {
	return nil, removeEntry(s.guard, args.Path, false)
}

func removeFolder(s *Scope, args fileArgs) (any, error) {
	return nil, removeEntry(s.guard, args.Path, true)
}

func removeEntry(g *guard.Guard, path string, folder bool) error {
	return g.At(path, guard.Remove, false, func(p guard.Place) error {
		switch info, err := p.Root.Lstat(p.Name); {
		case err != nil:
			return err
		case folder && !info.IsDir():
			return syscall.ENOTDIR
		case !folder && info.IsDir():
			return syscall.EISDIR
		}
		return p.Root.Remove(p.Name)
	})
}

func removePath(s *Scope, args fileArgs) (any, error) {
	err := s.guard.At(args.Path, guard.Remove, false, func(p guard.Place) error {
		info, err := p.Root.Lstat(p.Name)
		if err != nil {
			return err
		}
		if info.IsDir() && !args.Recursive {
			return &Error{
				Name: "SystemError", Code: "ERR_FS_EISDIR", Errno: int(syscall.EISDIR), Syscall: "rm", Path: args.Path,
				Message: "Path is a directory: rm returned EISDIR (is a directory) " + args.Path,
			}
		}
		return fileError(p.Root.RemoveAll(p.Name), "rm", args.Path)
	})
	if args.Force && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
		return nil, nil
	}
	return nil, fileError(err, "lstat", args.Path)
}

func copyFile(s *Scope, args fileArgs) (any, error) {
	const exclusive = 1
	source, info, err := openGuarded(s.guard, args.Path, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if info.IsDir() {
		return nil, syscall.EISDIR
	}
	flags := os.O_WRONLY | os.O_CREATE
	if args.Flags&exclusive != 0 {
		flags |= os.O_EXCL
	}
	target, targetInfo, err := openGuarded(s.guard, args.Dest, flags, info.Mode())
	if err != nil {
		return nil, err
	}
	defer target.Close()
	if os.SameFile(info, targetInfo) || !targetInfo.Mode().IsRegular() {
		return nil, nil
	}
	if err := errors.Join(target.Truncate(0), target.Chmod(info.Mode().Perm())); err != nil {
		return nil, err
	}
	return nil, errors.Join(copyUntilCancelled(s.ctx, target, source), target.Close())
}
