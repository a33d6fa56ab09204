// Package deno finds the program that workers on V8 run in, and fetches it from the npm registry at first need.
package deno

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/toolrack/toolrack/internal/build/npm"
)

// Version is the one that toolrack is tested with. Workers use parts of Deno that are not public.
const Version = "2.9.6"

const platform = runtime.GOOS + "/" + runtime.GOARCH

// builds are Deno's own packages, by Go's name for their platform.
var builds = map[string]struct{ name, integrity string }{
	"linux/amd64":   {"@deno/linux-x64-glibc", "sha512-3md4TKLCuzsLDmfOoC5KN7NAZaxSVkMgm64vg6foD00JBADCpYS2/5QqXfzgnP5ZQz3iLP9vBQJtEgc116OAoQ=="},
	"linux/arm64":   {"@deno/linux-arm64-glibc", "sha512-poqhoH9B3nYloigEMPT5t8HY+wBeiuea1An5Q7fqgJzP0SYmWsoS/oUnWO/pEiA4ofzIBy1Elt/in58xKtxEoQ=="},
	"darwin/amd64":  {"@deno/darwin-x64", "sha512-tPi3CWPRdjW1MaWlvWjORE7Ass5SADdWdj1BF1Q1PEdzi+5u/mC5YhmZzniMiPr81PpaFeqjXaLAsfb8lFsZ0Q=="},
	"darwin/arm64":  {"@deno/darwin-arm64", "sha512-V8uO1Aolrl/yvdMb5lOtgtigs8YuZBjrOrgviVMiYkQ0swymFfzkae1wZak4Xi24t7vf7d/eiMb/7ryjjVm+tg=="},
	"windows/amd64": {"@deno/win32-x64", "sha512-qRGnmVz/Ea6UWPht/S3xFRK17UZ/ls38DSVfgGB17fpASLxPkksqzWUI/BzL9YYoOknYzfc94mySGyInZu/JXw=="},
	"windows/arm64": {"@deno/win32-arm64", "sha512-iHSHs89g2Uy6k0bGHmXkgzTIW8WXImYPpvqRRO/zNsK1/N79PcjvAth1TuQatuIALcLdocstPs/PAYtndbfr0A=="},
}

// A store is what this process knows of the copy in one package store.
type store struct {
	// turn is held while the copy is checked or fetched.
	turn chan struct{}
	// checked is the copy's stamp when it was last found whole.
	checked string
}

var stores sync.Map

// Find returns the path of the program that TOOLRACK_DENO names, or else of the copy in the package store.
// That copy is checked once in each process and whenever it changes, and fetched if it is missing or damaged.
func Find(ctx context.Context, packages npm.Options) (string, error) {
	if name := os.Getenv("TOOLRACK_DENO"); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("TOOLRACK_DENO: %w", err)
		}
		return filepath.Abs(path)
	}
	if !Published() {
		return "", errors.New("there is no build of Deno for this system. To use one of your own, name it in TOOLRACK_DENO")
	}
	known, _ := stores.LoadOrStore(packages.Cache, &store{turn: make(chan struct{}, 1)})
	s, path := known.(*store), storedPath(packages)
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if s.checked != "" && s.checked == Stamp(path) {
		return path, nil
	}
	build := builds[platform]
	if _, err := npm.Fetch(ctx, packages, build.name, Version, build.integrity); err != nil {
		return "", fmt.Errorf("%w. To use a Deno of your own, name it in TOOLRACK_DENO", err)
	}
	// The store keeps no modes. A cache that cannot be written was filled by someone who has set this one.
	_ = os.Chmod(path, 0o755)
	s.checked = Stamp(path)
	return path, nil
}

// Present says whether [Find] has a program without a download, unless the copy turns out to be damaged.
func Present(packages npm.Options) bool {
	return os.Getenv("TOOLRACK_DENO") != "" || Stamp(storedPath(packages)) != ""
}

// Published says whether there is a build to fetch for this system.
func Published() bool {
	_, listed := builds[platform]
	return listed && (runtime.GOOS != "linux" || hasGlibc())
}

// Stamp changes when the program at path does. It is empty if there is none.
func Stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(path, info.Size(), info.ModTime().UnixNano())
}

func storedPath(packages npm.Options) string {
	build, name := builds[platform], "deno"
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(npm.Stored(packages, build.name, Version, build.integrity), name)
}

func hasGlibc() bool {
	loaders, _ := filepath.Glob("/lib*/ld-linux-*") // the pattern is valid
	return len(loaders) > 0
}
