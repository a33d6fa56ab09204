// Package cache keeps what can be made again, in the user's cache folder. Any number of processes may share it.
package cache

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/sandbox/launch"
)

// lifetime is how long an entry is kept. Each build of toolrack has entries of its own, so old ones would pile up.
const lifetime = 14 * 24 * time.Hour

// A Cache is a folder of entries and packages.
type Cache struct {
	dir string
	// build stands for the engine, the bundler and the library, on which every entry depends.
	build  string
	pruned sync.Once
}

// Open returns the cache in $TOOLRACK_CACHE, or else in the user's cache folder.
func Open() (*Cache, error) {
	dir := os.Getenv("TOOLRACK_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("there is no cache folder (%w): set TOOLRACK_CACHE to one", err)
		}
		dir = filepath.Join(base, "toolrack")
	}
	if err := os.MkdirAll(filepath.Join(dir, "compiled"), 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the cache folder (%w): set TOOLRACK_CACHE to another", err)
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	self, err := launch.Executable()
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(self)
	if err != nil {
		return nil, err
	}
	return &Cache{dir: dir, build: fmt.Sprint(info.Size(), info.ModTime().UnixNano())}, nil
}

// Dir is the cache's folder.
func (c *Cache) Dir() string { return c.dir }

// Packages is the folder for fetched packages.
func (c *Cache) Packages() string { return filepath.Join(c.dir, "packages") }

// Digest returns a short name for the parts together.
func Digest[T string | []byte](parts ...T) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(binary.AppendUvarint(nil, uint64(len(part))))
		hash.Write([]byte(part))
	}
	return hex.EncodeToString(hash.Sum(nil)[:20])
}

func (c *Cache) path(key string) string {
	return filepath.Join(c.dir, "compiled", Digest(c.build, key))
}

func checksum(data []byte) uint32 { return crc32.ChecksumIEEE(data) }

// Get returns an entry. One that is damaged counts as missing.
func (c *Cache) Get(key string) ([]byte, bool) {
	stored, err := os.ReadFile(c.path(key))
	end := len(stored) - crc32.Size
	if err != nil || end <= 0 || binary.LittleEndian.Uint32(stored[end:]) != checksum(stored[:end]) {
		return nil, false
	}
	return stored[:end:end], true
}

// Put stores an entry, whole or not at all. A cache that cannot be written costs only time, so callers need not stop for the error.
func (c *Cache) Put(key string, data []byte) error {
	return c.write(c.path(key), data, binary.LittleEndian.AppendUint32(nil, checksum(data)))
}

// PutFile stores content as a plain file, and returns its path. It has no checksum, and is pruned like any entry.
func (c *Cache) PutFile(name string, content []byte) (string, error) {
	path := c.path("file " + Digest(name, string(content)))
	return path, c.write(path, content, nil)
}

func (c *Cache) write(path string, data, sum []byte) error {
	c.pruned.Do(func() { prune(filepath.Dir(path)) })
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, dataErr := file.Write(data)
	_, sumErr := file.Write(sum)
	if err := errors.Join(dataErr, sumErr, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// GetJSON decodes an entry into target, and says whether there was one.
func (c *Cache) GetJSON(key string, target any) bool {
	data, ok := c.Get(key)
	return ok && json.Unmarshal(data, target) == nil
}

// PutJSON is [Cache.Put] for a value that is stored as JSON.
func (c *Cache) PutJSON(key string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.Put(key, data)
}

// prune removes old entries, at most once a day. It is housekeeping, and what it cannot remove stays.
func prune(dir string) {
	marker := filepath.Join(dir, "pruned")
	if info, err := os.Stat(marker); err == nil && time.Since(info.ModTime()) < 24*time.Hour {
		return
	}
	_ = os.WriteFile(marker, []byte{'\n'}, 0o600)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > lifetime {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
