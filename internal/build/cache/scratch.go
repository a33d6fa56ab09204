package cache

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

const scratchPrefix = "toolrack-scratch-"

// Scratch makes a temporary folder, and a function that deletes it. Except on Windows, it also deletes those that killed processes left.
func Scratch() (dir string, remove func() error, err error) {
	entries, _ := os.ReadDir(os.TempDir()) // Making the folder says what is wrong.
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), scratchPrefix) {
			removeIfAbandoned(filepath.Join(os.TempDir(), entry.Name()))
		}
	}
	fresh, err := os.MkdirTemp("", "toolrack-")
	if err != nil {
		return "", nil, err
	}
	release, held := hold(fresh)
	// Only a folder that is held takes the name by which others look for abandoned ones.
	dir = filepath.Join(filepath.Dir(fresh), scratchPrefix+filepath.Base(fresh))
	if !held || os.Rename(fresh, dir) != nil {
		dir = fresh
	}
	return dir, func() error { return errors.Join(os.RemoveAll(dir), release()) }, nil
}

func removeIfAbandoned(dir string) {
	release, held := hold(dir)
	if held {
		_ = os.RemoveAll(dir) // The next process tries again.
	}
	_ = release()
}
