package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	sdkPackage = "@modelcontextprotocol/server"
	minNode    = 22
)

// token is the bearer token of every server in this run.
var token = rand.Text()

// A rig is what all measures share: the programs, the folders and the pace.
type rig struct {
	pace
	progress io.Writer
	// source is the bench folder of the checkout, and work a temporary one.
	source, work        string
	toolrack, bun, node string
	// pinned holds the versions in package.json.
	pinned map[string]string
	env    []string
}

func (r *rig) setUp(ctx context.Context) error {
	module, err := output(r.command(ctx, "", nil, "go", "env", "GOMOD"))
	if err != nil {
		return err
	}
	r.source = filepath.Join(filepath.Dir(module), "bench")
	var manifest struct{ Dependencies map[string]string }
	data, err := os.ReadFile(filepath.Join(r.source, "package.json"))
	if err == nil {
		err = json.Unmarshal(data, &manifest)
	}
	if err != nil {
		return fmt.Errorf("%w. Run the benchmark in a clone of toolrack", err)
	}
	r.pinned = manifest.Dependencies
	if r.node, err = r.findNode(ctx); err != nil {
		return err
	}
	r.env = []string{
		"PATH=" + filepath.Dir(r.node) + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"NO_PROXY=" + loopback + "," + os.Getenv("NO_PROXY"),
		"NODE_ENV=production",
		"FASTMCP_CHECK_FOR_UPDATES=off",
		"FASTMCP_LOG_LEVEL=WARNING",
		"NODE_COMPILE_CACHE=" + filepath.Join(r.work, "node-cache"),
		"TOOLRACK_CACHE=" + r.cache(),
		"TOOLRACK_TOKEN=" + token,
	}
	if err := r.installPeers(ctx); err != nil {
		return err
	}
	return r.buildToolrack(ctx)
}

func (r *rig) cache() string { return filepath.Join(r.work, "toolrack-cache") }

// findNode looks on PATH, and then where .ci/run installs it.
func (r *rig) findNode(ctx context.Context) (string, error) {
	cache, _ := os.UserCacheDir()
	for _, name := range []string{"node", filepath.Join(cache, "toolrack-ci", "node", "bin", "node")} {
		check := r.command(ctx, "", nil, name, "--print", fmt.Sprint("parseInt(process.versions.node) >= ", minNode))
		if recent, _ := output(check); recent == "true" {
			return check.Path, nil
		}
	}
	return "", fmt.Errorf("the benchmark needs Node %d or later: put it on PATH, or run .ci/run to have it installed", minNode)
}

// installPeers runs npm when the lock differs from the one that was last installed.
func (r *rig) installPeers(ctx context.Context) error {
	lock, err := os.ReadFile(filepath.Join(r.source, "package-lock.json"))
	if err != nil {
		return err
	}
	modules := filepath.Join(r.source, "node_modules")
	stamp := filepath.Join(modules, ".installed-lock")
	if installed, _ := os.ReadFile(stamp); !bytes.Equal(installed, lock) {
		fmt.Fprintln(r.progress, "installing the peers")
		if _, err := output(r.npm(ctx, r.source, "ci")); err != nil {
			return err
		}
		if err := writeFile(stamp, lock); err != nil {
			return err
		}
	}
	// With no install script run, the program stays in the package for this platform.
	platform := map[string]string{"amd64": "bun-linux-x64", "arm64": "bun-linux-aarch64"}[runtime.GOARCH]
	if r.bun, err = exec.LookPath(filepath.Join(modules, "@oven", platform, "bin", "bun")); err != nil {
		return fmt.Errorf("npm installed no Bun for this machine: %w", err)
	}
	return nil
}

func (r *rig) buildToolrack(ctx context.Context) (err error) {
	if r.toolrack != "" {
		if r.toolrack, err = filepath.Abs(r.toolrack); err == nil {
			_, err = exec.LookPath(r.toolrack)
		}
		return err
	}
	fmt.Fprintln(r.progress, "building toolrack")
	r.toolrack = filepath.Join(r.work, "toolrack")
	return r.build(ctx, r.toolrack, "./cmd/toolrack")
}

// build compiles a program of this module as a release is compiled.
func (r *rig) build(ctx context.Context, binary, pkg string) error {
	_, err := output(r.command(ctx, filepath.Dir(r.source), []string{"CGO_ENABLED=0"}, "go", "build", "-o", binary, pkg))
	return err
}

func (r *rig) command(ctx context.Context, dir string, env []string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir, command.WaitDelay = dir, time.Second
	command.Env = slices.Concat(command.Environ(), r.env, env)
	return command
}

// npm runs the npm that came with the chosen Node.
func (r *rig) npm(ctx context.Context, dir string, args ...string) *exec.Cmd {
	program := []string{filepath.Join(filepath.Dir(r.node), "npm")}
	flags := []string{"--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"}
	return r.command(ctx, dir, nil, slices.Concat(program, args, flags)...)
}

// output runs a command to its end. An error holds what it wrote to standard error.
func output(command *exec.Cmd) (string, error) {
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s", command, err, bytes.TrimSpace(exit.Stderr))
	}
	return strings.TrimSpace(string(out)), err
}

// copySource copies files of the bench folder to the same places under dir.
func (r *rig) copySource(dir string, names ...string) error {
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(r.source, name))
		if err != nil {
			return err
		}
		if err := writeFile(filepath.Join(dir, name), data); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}
