package npm

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/toolrack/toolrack/internal/jsonvalue"
)

const (
	stagingFolder = ".staging"
	mutexName     = ".mutex"
	// abandonedAfter is the age at which a staging folder must belong to a process that was killed.
	abandonedAfter = 24 * time.Hour
)

// store is the folder of unpacked packages. An entry appears by one rename, whole or not at all.
type store struct {
	dir      string
	registry *registry
	progress *progress
	work     *work
	fetched  memo[Package]
	entries  memo[*entry]
}

// entry is a package of the store, as an importer.
type entry struct {
	release
	dir      string
	manifest *manifest
}

// key names a release's folder. The hash keeps apart what two registries publish under one name,
// and the entries of programs that could not read each other's receipts.
func (r release) key() string {
	sum := sha256.Sum256([]byte(r.id() + " " + r.Integrity + " " + receiptFormat))
	return fmt.Sprintf("%.80s-%x", strings.ReplaceAll(r.id(), "/", "+"), sum[:16])
}

func packageDir(folder, name string) string {
	return filepath.Join(folder, "node_modules", filepath.FromSlash(name))
}

// owner returns the entry that the folder from lies in, or nil.
func (s *store) owner(ctx context.Context, from string) (*entry, error) {
	parts, ok := below(s.dir, from)
	if !ok || len(parts) < 3 || parts[1] != "node_modules" {
		return nil, nil
	}
	folder := filepath.Join(s.dir, parts[0])
	return s.entries.get(ctx, s.work, folder, func(context.Context) (*entry, error) {
		rc, err := readReceipt(folder)
		if err != nil {
			return nil, fmt.Errorf("the package cache changed while it was in use; try again: %w", err)
		}
		e := &entry{release: rc.release, dir: packageDir(folder, rc.Name)}
		e.manifest, err = readManifest(e.dir)
		return e, err
	})
}

// bundled finds a package that came inside the entry's own archive.
func (e *entry) bundled(from, name string) (Package, bool) {
	for ; len(from) >= len(e.dir); from = filepath.Dir(from) {
		if dir := packageDir(from, name); exists(dir) {
			if m, err := readManifest(dir); err == nil {
				return Package{Name: name, Version: m.Version, Dir: dir}, true
			}
		}
	}
	return Package{}, false
}

// fetch returns rel's folder, after downloading it if it is absent or damaged.
func (s *store) fetch(ctx context.Context, rel release) (Package, error) {
	folder := filepath.Join(s.dir, rel.key())
	return s.fetched.get(ctx, s.work, folder, func(ctx context.Context) (Package, error) {
		if !intact(folder) {
			damaged := exists(folder)
			if err := s.install(ctx, rel, folder); err != nil && damaged {
				return Package{}, fmt.Errorf("fetching %s again, since %w: %w", rel.id(), ErrDamaged, err)
			} else if err != nil {
				return Package{}, fmt.Errorf("fetching %s: %w", rel.id(), err)
			}
		}
		return Package{Name: rel.Name, Version: rel.Version, Dir: packageDir(folder, rel.Name)}, nil
	})
}

// read returns one file of rel. It checks that file alone, unless the package has to be fetched.
func (s *store) read(ctx context.Context, rel release, file string) ([]byte, error) {
	folder := filepath.Join(s.dir, rel.key())
	path := filepath.Join(packageDir(folder, rel.Name), file)
	rc, receiptErr := readReceipt(folder)
	sum, listed := rc.Sums[file]
	data, err := os.ReadFile(path)
	asUnpacked := listed && err == nil && crc32.ChecksumIEEE(data) == sum || !listed && errors.Is(err, fs.ErrNotExist)
	if receiptErr != nil || !asUnpacked {
		if _, err := s.fetch(ctx, rel); err != nil {
			return nil, err
		}
		data, err = os.ReadFile(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s %s has no such data", rel.Name, rel.Version)
	}
	return data, err
}

func (s *store) install(ctx context.Context, rel release, folder string) error {
	defer s.progress.begin(rel.id())()
	staging, err := s.stage()
	if err != nil {
		return fmt.Errorf("the package cache cannot be written to: %w", err)
	}
	defer func() { _ = os.RemoveAll(staging) }()

	archive, err := os.Create(filepath.Join(staging, "archive.tgz"))
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	if err := s.download(ctx, rel, archive); err != nil {
		return err
	}
	built := filepath.Join(staging, "entry")
	sums, err := unpack(ctx, archive, packageDir(built, rel.Name))
	if err != nil {
		return fmt.Errorf("its archive cannot be unpacked: %w", err)
	}
	if err := os.WriteFile(filepath.Join(built, receiptName), jsonvalue.Indented(receipt{rel, sums}), 0o644); err != nil {
		return err
	}

	if os.Rename(built, folder) == nil {
		return nil
	}
	// Either another process was first, or the entry is damaged.
	defer s.exclusive()()
	if intact(folder) {
		return nil
	}
	_ = os.Rename(folder, filepath.Join(staging, "damaged")) // a failure shows in the next rename
	if err := os.Rename(built, folder); err != nil && !intact(folder) {
		return err
	}
	return nil
}

// download fills file with rel's archive, checks its hash, and rewinds it.
func (s *store) download(ctx context.Context, rel release, file *os.File) error {
	rewind := func() error {
		_, err := file.Seek(0, io.SeekStart)
		return err
	}
	open := s.registry.archive
	if rel.file != "" {
		open = readLocal
	}
	err := open(ctx, rel, func(body io.Reader) error {
		if err := errors.Join(file.Truncate(0), rewind()); err != nil {
			return err
		}
		h := newHash(rel.Integrity)
		if _, err := io.Copy(io.MultiWriter(file, h, &meter{progress: s.progress, id: rel.id()}), body); err != nil {
			return err
		}
		algorithm, _, _ := strings.Cut(rel.Integrity, "-")
		if got := formatHash(algorithm, h.Sum(nil)); got != rel.Integrity {
			return fmt.Errorf("integrity check failed: the archive's hash is %s, not %s. "+
				"It is not the archive that was locked or published, so nothing was kept. Check the registry in .npmrc", got, rel.Integrity)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return rewind()
}

// stage makes a folder to work in, and clears away those that were abandoned.
func (s *store) stage() (string, error) {
	dir := filepath.Join(s.dir, stagingFolder)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	others, _ := os.ReadDir(dir)
	for _, other := range others {
		if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(filepath.Join(dir, other.Name()))
		}
	}
	return os.MkdirTemp(dir, "")
}

// exclusive holds off the other processes that use this store, until unlock.
// Where files cannot be locked, the writes that it guards are still atomic.
func (s *store) exclusive() (unlock func()) {
	unlock, err := lockedfile.MutexAt(filepath.Join(s.dir, mutexName)).Lock()
	if err != nil {
		return func() {}
	}
	return unlock
}
