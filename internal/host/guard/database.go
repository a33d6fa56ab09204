package guard

import (
	"os"
	"path/filepath"
	"strings"
)

// DataFiles are the absolute paths of toolrack's own SQLite database and of its key. Both are empty when it has no such files.
type DataFiles struct{ Database, Key string }

// protectData makes the files unreadable wherever they lie, and keeps a tool from changing what their paths lead to.
func (f *fileGrants) protectData(data DataFiles) {
	if data.Database == "" {
		return
	}
	// SQLite puts its other files beside the one that a link leads to.
	for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
		f.data = append(f.data, Real(data.Database)+suffix)
	}
	f.data = append(f.data, Real(data.Key))
	for _, path := range f.data {
		f.credentials = append(f.credentials, Fold(path))
	}
	f.spareKeys = Fold(placeOf(data.Key)) + "."
	// As a setting, it also keeps the folders above it from being changed.
	f.settings = append(f.settings, Fold(Real(data.Database)))
	f.protectLinks(data.Database, maxLinks)
	f.protectLinks(data.Key, maxLinks)
}

// placeOf follows the links of a path, but for one at its end.
func placeOf(path string) string { return filepath.Join(Real(filepath.Dir(path)), filepath.Base(path)) }

func (f *fileGrants) protectLinks(path string, depth int) {
	for ; depth > 0 && path != filepath.Dir(path); path = filepath.Dir(path) {
		link := placeOf(path)
		if target, err := os.Readlink(link); err == nil {
			f.settings = append(f.settings, Fold(link))
			f.protectLinks(filepath.Clean(Join(filepath.Dir(link), target)), depth-1)
		}
	}
}

// isSpareKey knows the files in which a new key waits, whose names are the key's with an ending.
func (f *fileGrants) isSpareKey(path string) bool {
	return f.spareKeys != "" && strings.HasPrefix(Fold(path), f.spareKeys)
}
