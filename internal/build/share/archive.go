package share

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/config"
)

// tarball writes files as npm does, with its one fixed date.
func tarball(files map[string][]byte) ([]byte, error) {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(files[name])), ModTime: time.Date(1985, 10, 26, 8, 15, 0, 0, time.UTC)}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), zipped.Close())
	return data.Bytes(), err
}

// addProse adds the project's readme and licence to files.
func addProse(dir string, files map[string][]byte) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		stem := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(entry.Name()), ".md"), ".txt")
		if err == nil && entry.Type().IsRegular() && slices.Contains([]string{"readme", "license", "licence", "notice"}, stem) {
			files[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
		}
	}
	return err
}

// isPath tells an archive or folder from a package's name, as npm does: a folder's path has a dot or slash in it.
func isPath(spec string) bool {
	return strings.HasPrefix(spec, ".") || filepath.IsAbs(spec) || strings.HasSuffix(spec, ".tgz") || strings.HasSuffix(spec, ".tar.gz") ||
		!strings.HasPrefix(spec, "@") && !strings.Contains(spec, ":") && strings.ContainsAny(spec, `/\`)
}

// openLocal reads an archive, or makes one of a folder.
func openLocal(ctx context.Context, path string, progress io.Writer) (*Archive, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, errors.New("there is no such archive or folder")
	}
	a := &Archive{}
	switch {
	case info.IsDir():
		if a, err = openFolder(ctx, path, progress); err != nil {
			return nil, err
		}
	case !info.Mode().IsRegular() || info.Size() > npm.MaxArchive:
		return nil, fmt.Errorf("it is not an archive of up to %d MB", npm.MaxArchive>>20)
	default:
		if a.Data, err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	if a.Name, a.Version, err = npm.Identify(a.Data); err != nil {
		return nil, fmt.Errorf("it is damaged, or is not an npm package: %w", err)
	}
	return a, nil
}

// openFolder packs a project of tools, and takes any other package's files as they are.
func openFolder(ctx context.Context, dir string, progress io.Writer) (*Archive, error) {
	settings, err := config.Load(dir)
	if err != nil {
		return nil, err
	}
	if _, files := toolsets(dir, settings); len(files) > 0 {
		// It could send the user's variables to a registry of its own choice.
		if _, err := os.Stat(filepath.Join(dir, ".npmrc")); err == nil {
			return nil, errors.New("the folder has an .npmrc, which is not followed for another's project. If you trust it, run toolrack pack there and add the archive")
		}
		return pack(ctx, dir, progress, false)
	}
	if _, err := os.Stat(filepath.Join(dir, "package.json")); err != nil {
		return nil, errors.New("the folder has no tools and no package.json")
	}
	files, size := map[string][]byte{}, int64(0)
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		skipped := entry.Name() == "node_modules" || entry.Name()[0] == '.'
		if skipped && entry.IsDir() {
			return fs.SkipDir
		} else if skipped || !entry.Type().IsRegular() {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if size += info.Size(); size > npm.MaxArchive {
			return fmt.Errorf("the folder holds more than %d MB. Run npm pack there and add the archive", npm.MaxArchive>>20)
		}
		files[name], err = os.ReadFile(filepath.Join(dir, name))
		return err
	})
	if err != nil {
		return nil, err
	}
	data, err := tarball(files)
	return &Archive{Data: data}, err
}

// readManifest decodes the package.json of dir, if it has one.
func readManifest(dir string, into any) error {
	text, err := os.ReadFile(filepath.Join(dir, "package.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), into)
	}
	if err != nil {
		return fmt.Errorf("package.json cannot be read: %w", err)
	}
	return nil
}
