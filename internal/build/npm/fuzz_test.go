package npm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// FuzzUnpack builds the archive itself, since few random changes get past two checksums.
func FuzzUnpack(f *testing.F) {
	for _, name := range []string{"package/lib/a.js", "package/../a.js", `package\..\a.js`, "/a.js", "package/PACKAGE.json", "package/package.json/a"} {
		f.Add(name, byte(tar.TypeReg))
		f.Add(name, byte(tar.TypeSymlink))
	}
	f.Fuzz(func(t *testing.T, name string, kind byte) {
		var archive bytes.Buffer
		zipped := gzip.NewWriter(&archive)
		w := tar.NewWriter(zipped)
		if errors.Join(
			w.WriteHeader(&tar.Header{Name: name, Typeflag: kind, Linkname: ".."}),
			w.WriteHeader(&tar.Header{Name: "package/package.json"}), w.Close(), zipped.Close(),
		) != nil {
			return
		}
		outer := t.TempDir()
		sums, _ := unpack(t.Context(), &archive, filepath.Join(outer, "inner"))
		_ = fs.WalkDir(os.DirFS(outer), ".", func(path string, entry fs.DirEntry, _ error) error {
			if inside := path == "." || strings.HasPrefix(path+"/", "inner/"); !inside || entry.Type()&^fs.ModeDir != 0 {
				t.Errorf("%q made %s, of type %v", name, path, entry.Type())
			}
			return nil
		})
		for listed := range sums {
			if _, err := os.Stat(filepath.Join(outer, "inner", listed)); err != nil {
				t.Errorf("%q is listed: %v", listed, err)
			}
		}
	})
}
