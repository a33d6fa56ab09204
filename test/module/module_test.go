// Package module tests that another Go module can depend on this one, as git has it.
package module

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

const modulePath = "github.com/toolrack/toolrack"

// TestOutsideModule builds against the commit that is checked out, so it finds what a checkout hides:
// a file that was never added, or one that a module's archive leaves out.
func TestOutsideModule(t *testing.T) {
	git, goProgram := testenv.Program(t, "git"), testenv.Program(t, "go")
	var env []string
	run := func(dir, program string, args ...string) string {
		t.Helper()
		var stderr strings.Builder
		command := exec.CommandContext(t.Context(), program, args...)
		command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), env...), &stderr
		output, err := command.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s", command, err, &stderr)
		}
		return strings.TrimSpace(string(output))
	}
	if _, err := os.Stat("../../.git"); err != nil {
		t.Skip("this test needs a git checkout")
	}

	// One commit of HEAD's files, so that a shallow or detached checkout serves as well as any.
	origin := t.TempDir()
	run(origin, git, "init", "--quiet", "--bare", "--initial-branch=main")
	objects := run(".", git, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err := os.WriteFile(filepath.Join(origin, "objects", "info", "alternates"), []byte(objects+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	commit := run(origin, git, "-c", "user.name=test", "-c", "user.email=test@example.com",
		"commit-tree", "--no-gpg-sign", "-m", "Snapshot", run(".", git, "rev-parse", "HEAD^{tree}"))
	run(origin, git, "update-ref", "refs/heads/main", commit)

	// The toolchain that this module selects, so that none is downloaded again.
	goProgram = filepath.Join(run(".", goProgram, "env", "GOROOT"), "bin", "go")
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	// The module cache is the test's own, so that the snapshot does not stay in the user's. That one serves the dependencies.
	downloads := filepath.Join(run(".", goProgram, "env", "GOMODCACHE"), "cache", "download")
	env = []string{
		"GOMODCACHE=" + t.TempDir(), "GOPROXY=" + fileURL(downloads) + "," + run(".", goProgram, "env", "GOPROXY"),
		"GOPRIVATE=" + modulePath, "GONOPROXY=" + modulePath, "GOSUMDB=off", "GOWORK=off", "GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url." + fileURL(origin) + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + modulePath,
		"GIT_ALLOW_PROTOCOL=file", "TOOLRACK_CACHE=" + t.TempDir(),
	}
	run(dir, goProgram, "mod", "init", "example.com/outside")
	run(dir, goProgram, "get", modulePath+"@main")
	if got, want := run(dir, goProgram, "run", "."), "{\"n\":9007199254740993} <nil>\nHello, module <nil>"; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}
