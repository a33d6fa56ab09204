// Package sharing_test packs toolsets, publishes them to a registry on loopback, and adds them to other projects.
package sharing_test

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

type files = map[string]string

// run gives a command's output, which must hold each of wants, and checks its exit status.
func run(t *testing.T, command *exec.Cmd, status int, wants ...string) string {
	t.Helper()
	output, err := command.CombinedOutput()
	if command.ProcessState == nil || command.ProcessState.ExitCode() != status {
		t.Fatalf("%v: %v, want status %d\n%s", command.Args[1:], err, status, output)
	}
	for _, want := range wants {
		if !strings.Contains(string(output), want) {
			t.Errorf("%v: the output lacks %q:\n%s", command.Args[1:], want, output)
		}
	}
	return string(output)
}

func toolrack(t *testing.T, dir string, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), testenv.Binary(t), append([]string{"-C", dir}, args...)...)
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func write(t *testing.T, dir, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// unchanged checks that act leaves every file and folder of dir as it was.
func unchanged(t *testing.T, dir string, act func()) {
	t.Helper()
	snapshot := func() files {
		all := files{}
		if err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if all[name] = ""; err == nil && !entry.IsDir() {
				all[name] = read(t, dir, name)
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
		return all
	}
	before := snapshot()
	act()
	after := snapshot()
	for name, content := range before {
		if now, ok := after[name]; !ok || now != content {
			t.Errorf("%s was changed or removed", name)
		}
		delete(after, name)
	}
	for name := range maps.Keys(after) {
		t.Errorf("%s was left behind", name)
	}
}
