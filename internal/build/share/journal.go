package share

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/toolrack/toolrack/internal/config"
)

// A journal remembers how a project's files were, so that a change to several can be undone.
type journal struct {
	dir string
	// was has nil for a file that did not exist.
	was map[string][]byte
}

// transact runs change, and puts the project's files back if it fails.
func transact(dir string, change func(*journal) error) error {
	j := &journal{dir: dir, was: map[string][]byte{}}
	if err := errors.Join(j.note("package.json"), j.note("toolrack.lock"), j.note(config.FileName)); err != nil {
		return err
	}
	defer func() { _ = os.Remove(filepath.Join(dir, folder)) }() // only if it is empty
	err := change(j)
	if err == nil {
		return nil
	}
	for file, content := range j.was {
		if undoErr := j.put(file, content); undoErr != nil {
			err = errors.Join(err, fmt.Errorf("%s could not be put back: %w", file, undoErr))
		}
	}
	return err
}

func (j *journal) note(file string) error {
	if _, noted := j.was[file]; noted {
		return nil
	}
	content, err := os.ReadFile(filepath.Join(j.dir, file))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	j.was[file] = content
	return nil
}

// write gives a file its content, or removes it for nil.
func (j *journal) write(file string, content []byte) error {
	if err := j.note(file); err != nil {
		return err
	}
	return j.put(file, content)
}

func (j *journal) put(file string, content []byte) error {
	path := filepath.Join(j.dir, file)
	now, err := os.ReadFile(path)
	switch {
	case content == nil && errors.Is(err, fs.ErrNotExist), content != nil && err == nil && bytes.Equal(now, content):
		return nil
	case content == nil:
		return os.Remove(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}
