package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

func fastMCPCommand(ctx context.Context, t *trial, over transport) ([]string, error) {
	python, err := t.installFastMCP(ctx)
	return []string{python, filepath.Join(t.source, "peer", "fastmcp_server.py"), string(over)}, err
}

func (r *rig) requirements() string { return filepath.Join(r.source, "peer", "requirements.txt") }

// installFastMCP gives the Python of a virtual environment in the user's cache, of which each list of pins has its own.
func (r *rig) installFastMCP(ctx context.Context) (python string, err error) {
	pins, err := os.ReadFile(r.requirements())
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	venv := filepath.Join(cache, "toolrack-bench", fmt.Sprintf("fastmcp-%.6x", sha256.Sum256(pins)))
	python, stamp := filepath.Join(venv, "bin", "python"), filepath.Join(venv, "installed")
	if _, err := os.Stat(stamp); err == nil {
		return python, nil
	}
	fmt.Fprintln(r.progress, "installing FastMCP")
	if _, err := output(r.command(ctx, "", nil, "python3", "-m", "venv", venv)); err != nil {
		return "", fmt.Errorf("FastMCP needs Python 3.11 or later, with venv: %w", err)
	}
	if _, err := output(r.command(ctx, "", nil, python, "-m", "pip", "install", "--requirement", r.requirements())); err != nil {
		return "", err
	}
	return python, writeFile(stamp, nil)
}

// fastMCPVersion is the one that is pinned, or "" when it cannot be read.
func (r *rig) fastMCPVersion() (string, error) {
	pins, err := os.ReadFile(r.requirements())
	if match := regexp.MustCompile(`(?m)^fastmcp==(\S+)`).FindSubmatch(pins); match != nil {
		return string(match[1]), nil
	}
	return "", err
}
