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

	"golang.org/x/sync/singleflight"

	"github.com/toolrack/toolrack/internal/build/npm"
)

// Version is the one that toolrack is tested with. Workers use parts of Deno that are not public.
const Version = "2.9.6"

// builds are Deno's own packages, by Go's name for their platform.
var builds = map[string]struct{ name, integrity string }{
	"linux/amd64":   {"@deno/linux-x64-glibc", "sha512-3md4TKLCuzsLDmfOoC5KN7NAZaxSVkMgm64vg6foD00JBADCpYS2/5QqXfzgnP5ZQz3iLP9vBQJtEgc116OAoQ=="},
	"linux/arm64":   {"@deno/linux-arm64-glibc", "sha512-poqhoH9B3nYloigEMPT5t8HY+wBeiuea1An5Q7fqgJzP0SYmWsoS/oUnWO/pEiA4ofzIBy1Elt/in58xKtxEoQ=="},
	"darwin/amd64":  {"@deno/darwin-x64", "sha512-tPi3CWPRdjW1MaWlvWjORE7Ass5SADdWdj1BF1Q1PEdzi+5u/mC5YhmZzniMiPr81PpaFeqjXaLAsfb8lFsZ0Q=="},
	"darwin/arm64":  {"@deno/darwin-arm64", "sha512-V8uO1Aolrl/yvdMb5lOtgtigs8YuZBjrOrgviVMiYkQ0swymFfzkae1wZak4Xi24t7vf7d/eiMb/7ryjjVm+tg=="},
	"windows/amd64": {"@deno/win32-x64", "sha512-qRGnmVz/Ea6UWPht/S3xFRK17UZ/ls38DSVfgGB17fpASLxPkksqzWUI/BzL9YYoOknYzfc94mySGyInZu/JXw=="},
	"windows/arm64": {"@deno/win32-arm64", "sha512-iHSHs89g2Uy6k0bGHmXkgzTIW8WXImYPpvqRRO/zNsK1/N79PcjvAth1TuQatuIALcLdocstPs/PAYtndbfr0A=="},
}

var fetches singleflight.Group

// Find returns the path of the program that TOOLRACK_DENO names, or else of the copy in the package store.
// That copy is checked each time, and fetched if it is missing or damaged.
func Find(ctx context.Context, packages npm.Options) (string, error) {
	if name := os.Getenv("TOOLRACK_DENO"); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("TOOLRACK_DENO: %w", err)
		}
		return filepath.Abs(path)
	}
	path, err, _ := fetches.Do(packages.Cache, func() (any, error) { return fetch(ctx, packages) })
	return path.(string), err
}

func fetch(ctx context.Context, packages npm.Options) (string, error) {
	build, published := builds[runtime.GOOS+"/"+runtime.GOARCH]
	if !published || runtime.GOOS == "linux" && !hasGlibc() {
		return "", errors.New("there is no build of Deno for this system. To use one of your own, name it in TOOLRACK_DENO")
	}
	dir, err := npm.Fetch(ctx, packages, build.name, Version, build.integrity)
	if err != nil {
		return "", err
	}
	if runtime.GOOS == "windows" {
		return filepath.Join(dir, "deno.exe"), nil
	}
	// The store keeps no modes. A cache that cannot be written was filled by someone who has set this one.
	path := filepath.Join(dir, "deno")
	_ = os.Chmod(path, 0o755)
	return path, nil
}

func hasGlibc() bool {
	loaders, _ := filepath.Glob("/lib*/ld-linux-*") // the pattern is valid
	return len(loaders) > 0
}
