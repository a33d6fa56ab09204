package npm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/jsonvalue"
)

func TestLockHoldsVersionsUntilTheRangeChanges(t *testing.T) {
	f := newFixture(t, depending(`"a":">=1 <2"`))
	a, b := f.registry.publish("a@1.0.0", `"dependencies":{"b":"^1"}`), f.registry.publish("b@1.0.0", "")
	f.expect("a b", "b@1.0.0")
	want := fmt.Sprintf(`{
  "lockVersion": 1,
  "project": {
    ".": {
      "a": {
        "range": ">=1 <2",
        "package": "a@1.0.0"
      }
    }
  },
  "packages": {
    "a@1.0.0": {
      "integrity": %q,
      "imports": {
        "b": "b@1.0.0"
      }
    },
    "b@1.0.0": {
      "integrity": %q
    }
  }
}
`, a, b)
	equal(t, f.read(lockName), want)

	f.registry.publish("a@1.1.0", "")
	f.registry.publish("b@1.1.0", "")
	must(t, os.RemoveAll(filepath.Join(f.Cache, metadataFolder)))
	want = byteOrderMark + strings.ReplaceAll(want, "\n", "\r\n")
	f.write(files{lockName: want})
	f.registry.seen()
	f.expect("a", "a@1.0.0")
	f.expect("a b", "b@1.0.0")
	equal(t, len(f.registry.seen()), 0)
	f.Cache = t.TempDir()
	f.expect("a b", "b@1.0.0")
	equal(t, strings.Join(f.registry.seen(), " "), "/a/-/a-1.0.0.tgz /b/-/b-1.0.0.tgz")
	equal(t, f.read(lockName), want)

	f.write(depending(`"a":"^1"`))
	f.expect("a", "a@1.1.0")
	equal(t, strings.Contains(f.read(lockName), "@1.0.0"), false)
}

func TestDocumentedLockIsValid(t *testing.T) {
	page, err := os.ReadFile("../../../docs/guides/packages.md")
	must(t, err)
	_, example, _ := strings.Cut(string(page), "```json\n")
	example, _, _ = strings.Cut(example, "```")
	lock, err := readLock(newFixture(t, files{lockName: example}).Dir)
	must(t, err)
	equal(t, string(jsonvalue.Indented(lock.merged(newProject(t.TempDir()), nil))), example)
}

func TestLockedFrameworkNeedsNoNetwork(t *testing.T) {
	for _, zod := range []string{"zod@3.0.0", "zod@4.0.0"} {
		f := newFixture(t, depending(`"a":"1"`))
		f.registry.publish("a@1.0.0", `"peerDependencies":{"zod":">=3"}`)
		f.registry.publish(zod, "")
		f.expect("a zod", zod)
		f.ageMetadata()
		f.registry.seen()
		f.expect("a zod", zod)
		equal(t, len(f.registry.seen()), 0)
	}
}

func TestLockedHashOutranksTheRegistrys(t *testing.T) {
	f := newFixture(t, depending(`"a":"1"`))
	f.registry.publish("a@1.0.0", "")
	f.expect("a", "a@1.0.0")
	lock := f.read(lockName)
	f.registry.publish("a@1.0.0", "", files{"index.js": "changed"})
	f.Cache = t.TempDir()
	_, err := f.try("a")
	failsWith(t, err, "a@1.0.0", "integrity check failed")
	equal(t, f.read(lockName), lock)
}

func TestUnusableLock(t *testing.T) {
	for text, want := range map[string]string{
		"{\n<<<<<<< HEAD\n=======\n>>>>>>> x\n}": "toolrack.lock:2 has a merge conflict",
		`{"lockVersion":2,"packages":[]}`:        "newer toolrack",
		`{"lockVersion":1,"pack`:                 "damaged",
		``:                                       "damaged",
		`{}`:                                     "damaged",
		`{"lockVersion":1,"packages":{"a@1.0.0":{"integrity":"sha512-AA"}}}`: "damaged",
		`{"lockVersion":1,"project":{".":{"a":{"package":"a@1.0.0"}}}}`:      "damaged",
	} {
		f := newFixture(t, files{lockName: text})
		_, err := Open(f.Options)
		failsWith(t, err, want)
		equal(t, f.read(lockName), text)
	}
}

func TestCloseMergesWithAnotherWriter(t *testing.T) {
	f := newFixture(t, depending(`"@s/lib":"1"`))
	publishFamily(f.registry)
	first, second := f.open(), f.open()
	_, err1 := f.follow(first, "a.ts", "@s/lib dep")
	_, err2 := f.follow(second, "a.ts", "@s/lib peer")
	must(t, errors.Join(err1, err2, first.Close(), second.Close()))
	lock, err := readLock(f.Dir)
	must(t, err)
	equal(t, fmt.Sprint(lock.Packages["@s/lib@1.0.0"].Imports), "map[dep:dep@1.1.0 peer:peer@1.5.0]")
}

func TestReadOnlyProject(t *testing.T) {
	f := newFixture(t, nil)
	f.registry.publish("zod@4.0.0", "")
	must(t, os.Chmod(f.Dir, 0o500))
	if os.Mkdir(f.path("probe"), 0o700) == nil {
		t.Skip("this user can write to a read-only folder")
	}
	f.expect("zod", "zod@4.0.0")
}
