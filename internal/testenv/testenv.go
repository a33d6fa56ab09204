// Package testenv gives tests what they need from the machine: programs, the toolrack binary and project folders.
//
// With -short, a test that asks for a program, a server or the binary is skipped.
package testenv

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"
)

const minNode = 22

// Tests change their folder, HOME and cache to isolate the product. The go command still needs the real ones.
var (
	startEnv              = os.Environ()
	startDir, errStartDir = os.Getwd()
	cacheDir, errCacheDir = os.UserCacheDir()
)

// Long skips a test under -short. Call it in one that is slow, or that needs the npm registry.
func Long(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("this test is slow or needs more than Go, and -short is set")
	}
}

// LongSuite is [Long] for all the tests of a package, as the body of its TestMain.
func LongSuite(m *testing.M) {
	if flag.Parse(); !testing.Short() {
		m.Run()
	}
}

// OnV8 says whether TOOLRACK_ENGINE has the tests' toolsets run on V8.
func OnV8() bool { return os.Getenv("TOOLRACK_ENGINE") == "v8" }

// Embedded keeps a test's toolsets on the embedded engine, whatever the others run on.
func Embedded(t testing.TB) { t.Setenv("TOOLRACK_ENGINE", "embedded") }

// Program gives the path of a program on PATH. Without it the test is skipped, or fails when CI is set.
func Program(t testing.TB, name string) string {
	t.Helper()
	Long(t)
	path, err := exec.LookPath(name)
	if err != nil {
		missing(t, name+" on PATH")
	}
	return path
}

// Node gives the path of Node 22 or later: the one on PATH, or else the one that .ci/run installed.
// Without either the test is skipped, or fails when CI is set.
func Node(t testing.TB) string {
	t.Helper()
	Long(t)
	for _, name := range []string{"node", filepath.Join(cacheDir, "toolrack-ci", "node", "bin", "node")} {
		command := exec.CommandContext(t.Context(), name, "--version")
		if version, err := command.Output(); err == nil {
			var major int
			if _, err := fmt.Sscanf(string(version), "v%d", &major); err == nil && major >= minNode {
				return command.Path
			}
		}
	}
	missing(t, fmt.Sprintf("Node %d or later on PATH", minNode))
	return ""
}

func missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("this test needs %s, and CI is set. Install it in .ci/run", what)
	}
	t.Skipf("this test needs %s", what)
}

// Binary gives the path of cmd/toolrack, built from this checkout.
func Binary(t testing.TB) string {
	t.Helper()
	Long(t)
	path, err := build()
	if err != nil {
		t.Fatalf("building toolrack: %v", err)
	}
	return path
}

// build writes to one path for each checkout, so that of all the test packages only the first pays for the link.
var build = sync.OnceValues(func() (string, error) {
	if errStartDir != nil {
		return "", errStartDir
	}
	if errCacheDir != nil {
		return "", errCacheDir
	}
	module, err := goCommand(startDir, "env", "GOMOD")
	if err != nil {
		return "", err
	}
	checkout := filepath.Dir(module)
	key := sha256.Sum256([]byte(checkout))
	dir := filepath.Join(cacheDir, "toolrack-test", fmt.Sprintf("%x", key[:8]))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(dir, "lock")).Lock()
	if err != nil {
		return "", err
	}
	defer unlock()

	path := filepath.Join(dir, "toolrack")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	// The stamp of the commit would force a new link after every commit.
	_, err = goCommand(checkout, "build", "-buildvcs=false", "-o", path, "./cmd/toolrack")
	return path, err
})

func goCommand(dir string, args ...string) (string, error) {
	var stderr strings.Builder
	command := exec.Command("go", args...)
	command.Dir, command.Env, command.Stderr = dir, startEnv, &stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, &stderr)
	}
	return strings.TrimSpace(string(output)), nil
}

// Project writes files, named by slash-separated paths, into a folder that lasts as long as the test.
// The folder's path has no symbolic link in it, so it compares equal to the paths that the product reports.
func Project(t testing.TB, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
