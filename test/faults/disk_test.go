//go:build linux

package faults_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/toolrack/toolrack/internal/testenv"
)

const diskSize = 24 << 20

// onSmallDisk gives the words that run a program with a tmpfs at dir, in a mount namespace of its own.
func onSmallDisk(t *testing.T, dir string) []string {
	words := []string{"unshare", "--map-root-user", "--mount", "sh", "-c", fmt.Sprintf(`mount -t tmpfs -o size=%d tmpfs "$0" && exec "$@"`, diskSize), dir}
	if output, err := exec.Command(words[0], append(words[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("this test needs a mount namespace of its own: %v: %s", err, output)
	}
	return words
}

func TestFullDisk(t *testing.T) {
	disk := t.TempDir()
	project := testenv.Project(t, map[string]string{"tools/local.ts": echoSource(t, 1)})
	rack := newRack(t, project, filepath.Join(disk, "cache"), "--db", filepath.Join(disk, "toolrack.db"))
	rack.words = append(onSmallDisk(t, disk), rack.words...)
	rack.env = append(rack.env, "TMPDIR="+disk)
	operator := rack.start().operator()
	operator.must(t, "POST /v1/toolsets/echo/versions", echoVersion(t, "echo", 1))
	acknowledged := []string{operator.must(t, "POST /v1/tools/echo", object{}).ID, operator.call("echo", "", "Prefer", "respond-async").ID}

	ballast := fmt.Sprintf("/proc/%d/root%s/ballast", rack.process.Pid, disk)
	if err := os.WriteFile(ballast, make([]byte, diskSize), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	text := strings.Repeat("x", 4000)
	namesCause := regexp.MustCompile(`disk is full|no space left`)
	uploads := 0
	for _, test := range []struct {
		name string
		try  func() answer
	}{
		{"a call", func() answer { return operator.call("echo", text) }},
		{"an async call", func() answer { return operator.call("echo", text, "Prefer", "respond-async") }},
		{"an upload", func() answer {
			uploads++ // A repeat would store nothing.
			return operator.do("POST /v1/toolsets/echo/versions", echoVersion(t, "echo", 100+uploads))
		}},
	} {
		// The database's files may have room inside them for a while.
		a := test.try()
		for n := 1; a.status/100 == 2 && n < diskSize/len(text); n++ {
			if a.ID != "" {
				acknowledged = append(acknowledged, a.ID)
			}
			a = test.try()
		}
		if a.status != 503 || !namesCause.MatchString(a.Detail) {
			t.Errorf("%s on a full disk: got %s, want 503 and the cause", test.name, a)
		}
		t.Logf("%s: %s", test.name, a.Detail)
	}
	operator.must(t, "GET /healthz", nil)

	must(t, os.Remove(ballast))
	operator.must(t, "POST /v1/toolsets/echo/versions", echoVersion(t, "echo", 3))
	for _, headers := range [][]string{nil, {"Idempotency-Key", "afterwards"}} {
		if a := operator.call("echo", "again", headers...); !a.echoes(3, "again") {
			t.Errorf("with room again, and the headers %q: %s", headers, a)
		}
	}
	await(t, "every acknowledged call to be in the audit log", func() bool {
		logged := operator.logged(t)
		for _, id := range acknowledged {
			if logged[id] == "" {
				return false
			}
		}
		return true
	})
}

func TestPruningFreesAFullDisk(t *testing.T) {
	disk := t.TempDir()
	rack := newRack(t, testenv.Project(t, map[string]string{"tools/local.ts": echoSource(t, 1)}), t.TempDir(), "--db", filepath.Join(disk, "toolrack.db"))
	rack.words = append(onSmallDisk(t, disk), rack.words...)
	operator := rack.start().operator()
	inside, text := fmt.Sprintf("/proc/%d/root%s/", rack.process.Pid, disk), strings.Repeat("x", 4000)
	for range 300 {
		operator.must(t, "POST /v1/tools/local", object{"text": text})
	}
	if err := os.WriteFile(inside+"ballast", make([]byte, diskSize), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	await(t, "readiness to fail", func() bool { return operator.do("GET /readyz", nil).status == 503 })
	if a := operator.call("local", text); a.status != 503 || !strings.Contains(a.Detail, "has not run") {
		t.Errorf("a call on a full disk: %s", a)
	}
	operator.must(t, "DELETE /v1/calls?before="+time.Now().UTC().Format(time.RFC3339Nano), nil)
	if info, err := os.Stat(inside + "toolrack.db"); err != nil || info.Size() > 1<<20 {
		t.Errorf("the database has not shrunk: %v, %v", info, err)
	}
	await(t, "readiness to return", func() bool { return operator.do("GET /readyz", nil).status == 200 })
	operator.must(t, "POST /v1/tools/local", object{"text": text})
}

func TestDamagedCache(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 0))
	cache := t.TempDir()
	rack := newRack(t, testenv.Project(t, map[string]string{"tools/local.ts": echoSource(t, 1)}), cache)
	operator := rack.start().operator()
	operator.must(t, "POST /v1/toolsets/echo/versions", echoVersion(t, "echo", 1))
	check := func(when string) {
		for _, name := range []string{"local", "echo"} {
			if a := operator.call(name, "well"); !a.echoes(1, "well") {
				t.Errorf("%s, %s: %s", name, when, a)
			}
		}
	}
	check("at first")

	eachFile := func(change func(content []byte) []byte) func() error {
		return func() error {
			changed := 0
			err := filepath.WalkDir(cache, func(path string, _ fs.DirEntry, _ error) error {
				if content, _ := os.ReadFile(path); len(content) > 0 {
					changed++
					return os.WriteFile(path, change(content), 0o600)
				}
				return nil
			})
			if changed == 0 {
				return errors.New("the cache has not been filled again")
			}
			return err
		}
	}
	for _, damage := range []struct {
		name string
		do   func() error
	}{
		{"a flipped bit", eachFile(func(b []byte) []byte { b[random.IntN(len(b))] ^= 1 << random.IntN(8); return b })},
		{"files cut short", eachFile(func(b []byte) []byte { return b[:random.IntN(len(b))] })},
		{"no folder", func() error { return os.RemoveAll(cache) }},
		{"files of zeros", eachFile(func(b []byte) []byte { return make([]byte, len(b)) })},
	} {
		must(t, damage.do())
		rack.killWorkers()
		check("in new workers after " + damage.name)
		rack.end(syscall.SIGKILL)
		rack.start()
		check("in a new server after " + damage.name)
	}
}

// greetingRegistry is an npm registry with one package. It drops every connection while down is set.
func greetingRegistry(t *testing.T, down *atomic.Bool) string {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	must(t, errors.Join(files.AddFS(fstest.MapFS{
		"package/package.json": {Data: []byte(`{"name":"greeting","version":"1.0.0","main":"one.js"}`)},
		"package/one.js":       {Data: []byte(`export default "hello";`)},
		"package/two.js":       {Data: []byte(`export default "other";`)},
	}), files.Close(), zipped.Close()))
	sum := sha512.Sum512(archive.Bytes())
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case down.Load():
			panic(http.ErrAbortHandler)
		case strings.HasSuffix(r.URL.Path, ".tgz"):
			_, _ = w.Write(archive.Bytes())
		default:
			fmt.Fprintf(w, `{"versions":{"1.0.0":{"dist":{"integrity":"sha512-%s"}}}}`, base64.StdEncoding.EncodeToString(sum[:]))
		}
	}))
	t.Cleanup(registry.Close)
	return registry.URL
}

func TestDamagedCachedPackage(t *testing.T) {
	// The second name has a built-in module, which must not stand in for the damaged package.
	for _, name := range []string{"greeting", "@openassistant/utils"} {
		t.Run(name, func(t *testing.T) { damagePackage(t, name) })
	}
}

// damagePackage has a tool import the registry's package under a name.
func damagePackage(t *testing.T, name string) {
	var down atomic.Bool
	cache := t.TempDir()
	project := testenv.Project(t, map[string]string{"package.json": `{"dependencies":{"` + name + `":"npm:greeting@1"}}`, "tools/greet.ts": ""})
	registry := greetingRegistry(t, &down)
	env := append(os.Environ(), "TOOLRACK_CACHE="+cache, "TOOLRACK_DB=", "npm_config_registry="+registry, "NPM_CONFIG_REGISTRY="+registry)
	expect := func(revision, want string) {
		t.Helper()
		must(t, os.WriteFile(filepath.Join(project, "tools/greet.ts"), []byte(source(t, "packaged.ts", "REVISION", revision, "greeting", name)), 0o600))
		call := exec.Command(testenv.Binary(t), "-C", project, "call", "greet")
		call.Env = env
		if output, _ := call.CombinedOutput(); !regexp.MustCompile(want).Match(output) {
			t.Errorf("%s: got %q, want %s", revision, output, want)
		}
	}
	// Each keeps the file's size, and all but the zeros leave a package that compiles.
	damage := func(file, from, to string) {
		t.Helper()
		paths, _ := filepath.Glob(filepath.Join(cache, "packages/*/node_modules/greeting", file))
		if len(paths) != 1 {
			t.Fatalf("the cache has %q", paths)
		}
		content, err := os.ReadFile(paths[0])
		must(t, errors.Join(err, os.WriteFile(paths[0], bytes.Replace(content, []byte(from), []byte(to), 1), 0o600)))
	}
	const whole = `^hello\n$`
	expect("at first", whole)
	damage("one.js", "hello", "iello")
	expect("after a flipped bit", whole)
	damage("one.js", "export", "\x00\x00\x00\x00\x00\x00")
	expect("after zeros", whole)
	damage("package.json", "one.js", "two.js")
	expect("after a change to the manifest", whole)

	down.Store(true)
	damage("one.js", "hello", "iello")
	expect("after a change to the manifest", whole) // nothing is built, so no package is read
	expect("without the registry", `greeting@1\.0\.0 again, since its copy in the cache is damaged: cannot reach the registry`)
	down.Store(false)
	expect("without the registry", whole) // the failure was not cached
}
