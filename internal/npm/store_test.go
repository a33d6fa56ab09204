package npm

import (
	"archive/tar"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestRefusedArchives(t *testing.T) {
	with := func(name string) []byte { return makeArchive(t, files{"package/package.json": "{}", name: "x"}) }
	whole := with("package/index.js")
	for _, c := range []struct {
		name, want string
		archive    []byte
	}{
		{"parent", "outside the package", with("package/../../x")},
		{"absolute", "outside the package", with("/package/x")},
		{"backslash", "outside the package", with(`package\..\x`)},
		{"too large", "limit", makeArchive(t, nil, tar.Header{Name: "package/big", Size: maxUnpacked + 1})},
		{"no manifest", "no package.json", makeArchive(t, files{"package/index.js": ""})},
		{"not gzip", "cannot be unpacked", []byte("<html>Please sign in</html>")},
		{"cut short", "cannot be unpacked", whole[:len(whole)/2]},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, nil)
			f.registry.publishArchive("zod@4.0.0", c.archive, false)
			_, err := f.try("zod")
			failsWith(t, err, "zod@4.0.0", c.want)
			f.expectNothingKept()
		})
	}
}

func TestUnpacksOnlyImportableRegularFiles(t *testing.T) {
	f := newFixture(t, nil)
	outside := t.TempDir()
	f.registry.publishArchive("zod@4.0.0", makeArchive(t,
		files{"top/package.json": "{}", "top/link/a.js": "", "top/a.js.map": "", "top/array.map.js": "", "top/README.md": "", "top/LICENSE.md": ""},
		tar.Header{Name: "top/", Typeflag: tar.TypeDir},
		tar.Header{Name: "top/link", Typeflag: tar.TypeSymlink, Linkname: outside},
		tar.Header{Name: "top/hard", Typeflag: tar.TypeLink, Linkname: "top/package.json"},
	), false)
	pkg := f.expect("zod", "zod@4.0.0")
	equal(t, strings.Join(listFiles(t, pkg.Dir), " "), "LICENSE.md array.map.js link/a.js package.json")
	equal(t, len(listFiles(t, outside)), 0)
}

func TestWrongHash(t *testing.T) {
	f := newFixture(t, nil)
	f.registry.publish("zod@4.0.0", "")
	f.registry.archives[archivePath("zod", "4.0.0")] = makeArchive(t, files{"package/package.json": "{}"})
	_, err := f.try("zod")
	failsWith(t, err, "integrity check failed")
	f.expectNothingKept()
}

func TestDamagedEntryIsFetchedAgainByRacingResolvers(t *testing.T) {
	for name, damage := range map[string]func(dir string) error{
		"file deleted":   func(dir string) error { return os.Remove(filepath.Join(dir, "lib/deep.js")) },
		"file truncated": func(dir string) error { return os.Truncate(filepath.Join(dir, "lib/deep.js"), 1) },
		"receipt empty":  func(dir string) error { return os.Truncate(filepath.Join(dir, "../..", receiptName), 0) },
		"entry deleted":  func(dir string) error { return os.RemoveAll(filepath.Join(dir, "../..")) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, nil)
			f.registry.publish("zod@4.0.0", "", files{"lib/deep.js": "whole"})
			must(t, damage(f.expect("zod", "zod@4.0.0").Dir))
			var wg sync.WaitGroup
			for range 8 {
				r := f.open()
				wg.Go(func() {
					pkg, err := f.follow(r, "a.ts", "zod")
					text, readErr := os.ReadFile(filepath.Join(pkg.Dir, "lib/deep.js"))
					equal(t, errors.Join(err, readErr, r.Close()), nil)
					equal(t, string(text), "whole")
				})
			}
			wg.Wait()
			f.registry.seen()
			f.expect("zod", "zod@4.0.0")
			equal(t, len(f.registry.seen()), 0)
			equal(t, len(listFiles(t, filepath.Join(f.Cache, stagingFolder))), 0)
		})
	}
}
