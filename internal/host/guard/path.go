package guard

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	separator = string(filepath.Separator)
	maxLinks  = 40
	// maxPath is above every system's own limit. It bounds the work of resolving.
	maxPath = 32 << 10
)

// Within says whether path is folder or lies in it. Both are clean and absolute.
func Within(folder, path string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || os.IsPathSeparator(rest[0]) || strings.HasSuffix(folder, separator))
}

// Join returns the path that name has from dir. It keeps "..", whose meaning depends on the links before it.
func Join(dir, name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return dir + separator + name
}

// resolve returns where a path leads from dir, which has no link in it. What is missing is taken as it is spelled.
// Unless follow is set, a link at the end is itself the answer.
func resolve(dir, path string, follow bool) (string, error) {
	switch {
	case path == "":
		return "", syscall.ENOENT
	case len(path) > maxPath:
		return "", syscall.ENAMETOOLONG
	}
	start := func(path string) string {
		path = filepath.FromSlash(path)
		if volume := filepath.VolumeName(path); volume != "" {
			dir, path = volume+separator, path[len(volume):]
		} else if strings.HasPrefix(path, separator) {
			dir = filepath.VolumeName(dir) + separator
		}
		return path
	}
	links := 0
	for rest := start(path); rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, separator)
		next := filepath.Join(dir, name)
		if name != "" && name != "." && name != ".." && (follow || strings.Trim(rest, separator) != "") {
			if target, err := os.Readlink(next); err == nil {
				if links++; links > maxLinks {
					return "", syscall.ELOOP
				}
				rest = start(target) + separator + rest
				continue
			}
		}
		dir = next
	}
	return dir, nil
}

// Real returns where an absolute path leads, whether or not anything is there.
func Real(path string) string {
	if resolved, err := resolve(separator, path, true); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}
