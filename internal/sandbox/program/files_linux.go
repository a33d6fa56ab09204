package program

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// here is AT_FDCWD as an argument.
const here = uint64(1<<32 + unix.AT_FDCWD)

type arguments = [6]uint64

// fileCalls are the system calls that the host is handed, by name. Those without "at" are not on every processor.
var fileCalls = sync.OnceValue(func() map[string]func(*request, arguments) error {
	look := func(r *request, a arguments) error { return r.look(r.path(here, a[0]), true) }
	lookAtLink := func(r *request, a arguments) error { return r.look(r.path(here, a[0]), false) }
	statAt := func(r *request, a arguments) error { return r.look(r.path(a[0], a[1]), follows(a[3])) }
	accessAt := func(r *request, a arguments) error { return r.access(r.path(a[0], a[1]), a[2]) }
	return map[string]func(*request, arguments) error{
		"stat": look, "chdir": look, "lstat": lookAtLink, "readlink": lookAtLink,
		"newfstatat": statAt, "fstatat": statAt, "faccessat": accessAt, "faccessat2": accessAt,

		"inotify_add_watch": func(r *request, a arguments) error { return r.look(r.path(here, a[1]), true) },
		"readlinkat":        func(r *request, a arguments) error { return r.look(r.path(a[0], a[1]), false) },

		"statx":  func(r *request, a arguments) error { return r.look(r.path(a[0], a[1]), follows(a[2])) },
		"access": func(r *request, a arguments) error { return r.access(r.path(here, a[0]), a[1]) },
		"open":   func(r *request, a arguments) error { return r.open(r.path(here, a[0]), int(a[1]), a[2]) },
		"openat": func(r *request, a arguments) error { return r.open(r.path(a[0], a[1]), int(a[2]), a[3]) },
		"creat": func(r *request, a arguments) error {
			return r.open(r.path(here, a[0]), unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, a[1])
		},
		"truncate":  func(r *request, a arguments) error { return r.truncate(r.path(here, a[0]), int64(a[1])) },
		"mkdir":     func(r *request, a arguments) error { return r.mkdir(r.path(here, a[0]), a[1]) },
		"mkdirat":   func(r *request, a arguments) error { return r.mkdir(r.path(a[0], a[1]), a[2]) },
		"unlink":    func(r *request, a arguments) error { return r.remove(r.path(here, a[0]), 0) },
		"rmdir":     func(r *request, a arguments) error { return r.remove(r.path(here, a[0]), unix.AT_REMOVEDIR) },
		"unlinkat":  func(r *request, a arguments) error { return r.remove(r.path(a[0], a[1]), int(a[2])) },
		"chmod":     func(r *request, a arguments) error { return r.chmod(r.path(here, a[0]), a[1]) },
		"fchmodat":  func(r *request, a arguments) error { return r.chmod(r.path(a[0], a[1]), a[2]) },
		"utimensat": func(r *request, a arguments) error { return r.setTimes(r.path(a[0], a[1]), a[2], a[3]) },
		"symlink": func(r *request, a arguments) error {
			return between(r.guard.Symlink, r.text(a[0]), r.path(here, a[1]), 0)
		},
		"symlinkat": func(r *request, a arguments) error {
			return between(r.guard.Symlink, r.text(a[0]), r.path(a[1], a[2]), 0)
		},
		"link": func(r *request, a arguments) error {
			return between(r.guard.Link, r.path(here, a[0]), r.path(here, a[1]), 0)
		},
		"linkat": func(r *request, a arguments) error {
			return between(r.guard.Link, r.path(a[0], a[1]), r.path(a[2], a[3]), 0)
		},
		"rename": func(r *request, a arguments) error {
			return between(r.guard.Rename, r.path(here, a[0]), r.path(here, a[1]), 0)
		},
		"renameat": func(r *request, a arguments) error {
			return between(r.guard.Rename, r.path(a[0], a[1]), r.path(a[2], a[3]), 0)
		},
		"renameat2": func(r *request, a arguments) error {
			return between(r.guard.Rename, r.path(a[0], a[1]), r.path(a[2], a[3]), a[4])
		},
	}
})

// look lets the kernel describe a file that the program may know of. Protected files are hidden too, since
// libraries such as dotenv fail on a file that is there and cannot be read.
func (r *request) look(path string, follow bool) error {
	if path == "" {
		return errKernel
	}
	resolved, err := r.guard.Resolve(path, guard.Peek, follow)
	if err == nil && r.guard.Unlisted(resolved) {
		_, err = r.guard.Resolve(path, guard.Read, follow)
	}
	if err == nil || resolved != "" && r.installed.liesIn(resolved) {
		return errKernel
	}
	return r.hide(path, err)
}

func follows(flags uint64) bool { return flags&unix.AT_SYMLINK_NOFOLLOW == 0 }

// hide turns the denial of a read into "no such file", which every program expects of the many places that it tries.
func (r *request) hide(path string, err error) error {
	denial, denied := errors.AsType[*guard.Denial](err)
	if !denied {
		return err
	}
	if r.isOwn(guard.Real(path)) {
		return errKernel
	}
	denial.Probe = true
	r.denied(Refusal{denial, r.spelled})
	return unix.ENOENT
}

// access answers for a file that may be written, which the kernel sees on a read-only mount.
func (r *request) access(path string, mode uint64) error {
	if path != "" && mode&unix.W_OK != 0 {
		if resolved, err := r.guard.CheckPath(path, guard.Write); err == nil {
			return unix.Access(resolved, uint32(mode))
		}
	}
	return r.look(path, true)
}

func (r *request) open(path string, flags int, mode uint64) error {
	switch {
	case path == "" || flags&unix.O_PATH != 0:
		return r.look(path, flags&unix.O_NOFOLLOW == 0)
	case flags&unix.O_TMPFILE == unix.O_TMPFILE:
		return unix.EOPNOTSUPP
	}
	const passed = unix.O_ACCMODE | unix.O_APPEND | unix.O_CREAT | unix.O_EXCL | unix.O_TRUNC | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_SYNC
	// Not to block is for a pipe, which would otherwise hold up the host before it is seen to be one.
	how := unix.OpenHow{Flags: uint64(flags&passed | unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY), Resolve: unix.RESOLVE_NO_SYMLINKS}
	if flags&unix.O_CREAT != 0 {
		how.Mode = uint64(permissions(mode))
	}
	follow := flags&unix.O_NOFOLLOW == 0 && flags&(unix.O_CREAT|unix.O_EXCL) != unix.O_CREAT|unix.O_EXCL
	if flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) != unix.O_RDONLY {
		return r.guard.At(path, guard.Write, follow, func(p guard.Place) error { return r.handFile(unix.AT_FDCWD, p.Path, how, flags) })
	}
	// A descriptor from the host's own mounts would let the program change the file's mode.
	how.Resolve |= unix.RESOLVE_IN_ROOT
	if resolved := guard.Real(path); slices.Contains(r.listable, resolved) {
		return r.handFile(r.root, resolved, how, flags)
	}
	return r.hide(path, r.guard.At(path, guard.Read, follow, func(p guard.Place) error { return r.handFile(r.root, p.Path, how, flags) }))
}

// handFile opens a file or a folder for the program. A pipe or a device would be a way to something else.
func (r *request) handFile(from int, path string, how unix.OpenHow, flags int) error {
	file, err := unix.Openat2(from, path, &how)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	var info unix.Stat_t
	if err := unix.Fstat(file, &info); err != nil {
		return err
	}
	if kind := info.Mode & unix.S_IFMT; kind != unix.S_IFREG && kind != unix.S_IFDIR {
		return unix.EACCES
	}
	return r.hand(file, flags)
}

func permissions(mode uint64) fs.FileMode { return fs.FileMode(mode) & fs.ModePerm }

func (r *request) change(path string, access guard.Access, follow bool, do func(guard.Place) error) error {
	if path == "" {
		return errKernel
	}
	return r.guard.At(path, access, follow, do)
}

func (r *request) truncate(path string, size int64) error {
	return r.change(path, guard.Write, true, func(p guard.Place) error {
		file, err := p.Root.OpenFile(p.Name, unix.O_WRONLY|unix.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		return file.Truncate(size)
	})
}

func (r *request) mkdir(path string, mode uint64) error {
	// Programs make sure of a folder by making it, and of each one above it.
	if resolved, err := r.guard.CheckPath(path, guard.Peek); err == nil && !r.guard.Unlisted(resolved) && unix.Access(resolved, unix.F_OK) == nil {
		return unix.EEXIST
	}
	return r.change(path, guard.MakeFolder, false, func(p guard.Place) error { return p.Root.Mkdir(p.Name, permissions(mode)) })
}

func (r *request) remove(path string, flags int) error {
	return r.change(path, guard.Remove, false, func(p guard.Place) error {
		switch info, err := p.Root.Lstat(p.Name); {
		case err != nil:
			return err
		case info.IsDir() && flags&unix.AT_REMOVEDIR == 0:
			return unix.EISDIR
		case !info.IsDir() && flags&unix.AT_REMOVEDIR != 0:
			return unix.ENOTDIR
		}
		return p.Root.Remove(p.Name)
	})
}

func (r *request) chmod(path string, mode uint64) error {
	return r.change(path, guard.Write, true, func(p guard.Place) error { return p.Root.Chmod(p.Name, permissions(mode)) })
}

func (r *request) setTimes(path string, address, flags uint64) error {
	given := [2]struct{ Seconds, Nanoseconds int64 }{{0, unix.UTIME_NOW}, {0, unix.UTIME_NOW}}
	if address != 0 {
		if _, err := binary.Decode(r.read(address, binary.Size(given)), binary.NativeEndian, &given); err != nil {
			return unix.EFAULT
		}
	}
	var times [2]time.Time
	for i, t := range given {
		if t.Nanoseconds == unix.UTIME_NOW {
			times[i] = time.Now()
		} else if t.Nanoseconds != unix.UTIME_OMIT {
			times[i] = time.Unix(t.Seconds, t.Nanoseconds)
		}
	}
	return r.change(path, guard.Write, follows(flags), func(p guard.Place) error {
		// The guard has not looked at where a link leads, and Chtimes would go there.
		if info, err := p.Root.Lstat(p.Name); err != nil || info.Mode()&fs.ModeSymlink != 0 {
			return err
		}
		return p.Root.Chtimes(p.Name, times[0], times[1])
	})
}

// between carries out a call with two paths. Programs copy where they cannot move, and do without the flags of renameat2.
func between(do func(from, to string) error, from, to string, flags uint64) error {
	switch {
	case to == "":
		return errKernel
	case from == "":
		return unix.EXDEV
	case flags != 0:
		return unix.EINVAL
	}
	return do(from, to)
}
