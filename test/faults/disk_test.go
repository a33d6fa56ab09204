//go:build linux

package faults_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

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
	for _, test := range []struct {
		name string
		try  func() answer
	}{
		{"a call", func() answer { return operator.call("echo", text) }},
		{"an async call", func() answer { return operator.call("echo", text, "Prefer", "respond-async") }},
		{"an upload", func() answer { return operator.do("POST /v1/toolsets/echo/versions", echoVersion(t, "echo", 2)) }},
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
