package npm

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"net/http"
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
		"bit flipped":    func(dir string) error { return os.WriteFile(filepath.Join(dir, "lib/deep.js"), []byte("whold"), 0o600) },
		"file zeroed":    func(dir string) error { return os.WriteFile(filepath.Join(dir, "lib/deep.js"), make([]byte, 5), 0o600) },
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

func flipBit(t *testing.T, path string, at int) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	data[at] ^= 1
	must(t, os.WriteFile(path, data, 0o600))
}

func TestDamageToAnyFileIsNoticed(t *testing.T) {
	f := newFixture(t, nil)
	f.registry.publish("zod@4.0.0", "", files{"Twin.js": "upper", "twin.js": "lower", "long.js": strings.Repeat("x", 300<<10)})
	folder := filepath.Join(f.expect("zod", "zod@4.0.0").Dir, "../..")
	for _, name := range listFiles(t, folder) {
		path := filepath.Join(folder, name)
		want, err := os.ReadFile(path)
		must(t, err)
		for _, at := range []int{0, len(want) / 2, len(want) - 1} {
			flipBit(t, path, at)
			f.expect("zod", "zod@4.0.0")
			if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
				t.Fatalf("%s was not repaired at byte %d", name, at)
			}
		}
	}
}

func TestDamagedEntryWithoutRegistry(t *testing.T) {
	f := newFixture(t, nil)
	f.registry.publish("zod@4.0.0", "")
	flipBit(t, filepath.Join(f.expect("zod", "zod@4.0.0").Dir, "index.js"), 3)
	f.registry.onRequest(func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	_, err := f.try("zod")
	failsWith(t, err, "zod@4.0.0", "in the cache is damaged", "cannot reach the registry")
	f.registry.onRequest(nil)
	f.expect("zod", "zod@4.0.0")
}

func TestDamagedListOfVersionsIsFetchedAgain(t *testing.T) {
	f := newFixture(t, nil)
	f.registry.publish("zod@4.0.0", "")
	f.expect("zod", "zod@4.0.0")
	must(t, os.Remove(f.path(lockName)))
	lists := filepath.Join(f.Cache, metadataFolder)
	path := filepath.Join(lists, listFiles(t, lists)[0])
	data, err := os.ReadFile(path)
	must(t, err)
	flipBit(t, path, bytes.LastIndex(data, []byte(`0":{`))) // it now offers 4.0.1
	f.expect("zod", "zod@4.0.0")
}

func TestReadFileChecksThatFileAlone(t *testing.T) {
	f := newFixture(t, nil)
	integrity := f.registry.publish("data@1.0.0", "", files{"en/a.json": "1", "de/a.json": "2"})
	lock := fmt.Appendf(nil, `{"lockfileVersion":3,"packages":{"node_modules/data":{"version":"1.0.0","integrity":%q}}}`, integrity)
	expect := func(file, want string, downloads int) {
		t.Helper()
		r, err := OpenPinned(f.Options, lock)
		must(t, err)
		data, err := r.ReadFile(t.Context(), "data", file)
		if err != nil {
			data = []byte(err.Error())
		}
		must(t, r.Close())
		equal(t, string(data), want)
		equal(t, len(f.registry.seen()), downloads)
	}
	expect("en/a.json", "1", 1)
	dir := packageDir(filepath.Join(f.Cache, release{Name: "data", Version: "1.0.0", Integrity: integrity}.key()), "data")
	flipBit(t, filepath.Join(dir, "de/a.json"), 0)
	expect("en/a.json", "1", 0)
	expect("fr/a.json", "data 1.0.0 has no such data", 0)
	expect("de/a.json", "2", 1)
	must(t, os.Remove(filepath.Join(dir, "de/a.json")))
	expect("de/a.json", "2", 1)
}
