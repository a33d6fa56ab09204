package npm

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxUnpacked = 1 << 30
	maxEntries  = 100_000
)

// unpack writes the regular files of a package's archive into dir, and returns their checksums.
func unpack(ctx context.Context, archive io.Reader, dir string) (map[string]uint32, error) {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	out := &treeWriter{root: root, buf: make([]byte, 256<<10)}
	defer out.leave()

	sums := map[string]uint32{}
	spellings := map[string][]string{}
	reader := tar.NewReader(unzipped)
	for count, total := 1, int64(0); ; count++ {
		h, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if count > maxEntries || h.Size > maxUnpacked-total {
			return nil, fmt.Errorf("it is past the limit of %d files or %d MB", maxEntries, maxUnpacked>>20)
		}
		total += max(h.Size, 0)
		name, err := memberPath(h.Name)
		if err != nil {
			return nil, err
		}
		if h.Typeflag != tar.TypeReg || name == "." || neverImported(name) {
			continue
		}
		sum := crc32.NewIEEE()
		if err := out.write(name, io.TeeReader(reader, sum)); err != nil {
			return nil, err
		}
		if _, again := sums[name]; !again {
			folded := strings.ToLower(name)
			spellings[folded] = append(spellings[folded], name)
		}
		sums[name] = sum.Sum32()
	}
	if _, ok := sums["package.json"]; !ok {
		return nil, errors.New("it has no package.json")
	}
	// Where the file system ignores case, a file has replaced its namesakes.
	for _, names := range spellings {
		if len(names) == 1 {
			continue
		}
		for _, name := range names {
			if sums[name], err = fileSum(filepath.Join(dir, name), out.buf); err != nil {
				return nil, err
			}
		}
	}
	return sums, nil
}

// memberPath drops the archive's top folder, whose name varies, and refuses a way out.
func memberPath(name string) (string, error) {
	slashed := strings.ReplaceAll(name, `\`, "/")
	_, inner, _ := strings.Cut(strings.TrimPrefix(slashed, "./"), "/")
	inner = path.Join(".", inner)
	if path.IsAbs(slashed) || slices.Contains(strings.Split(slashed, "/"), "..") || !filepath.IsLocal(inner) {
		return "", fmt.Errorf("%q lies outside the package", name)
	}
	return inner, nil
}

// neverImported reports whether a file is a source map or prose.
func neverImported(name string) bool {
	if source, ok := strings.CutSuffix(name, ".map"); ok {
		return strings.HasSuffix(source, "js") || strings.HasSuffix(source, "ts")
	}
	return strings.HasSuffix(name, ".md") && !strings.HasPrefix(strings.ToUpper(name), "LICEN")
}

// treeWriter creates files under root. It keeps the last folder open, since os.Root walks every path from its top.
type treeWriter struct {
	root    *os.Root
	current *os.Root
	path    string
	buf     []byte
}

func (w *treeWriter) write(name string, content io.Reader) error {
	if dir := path.Dir(name); dir != w.path {
		w.leave()
		if err := w.root.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		current, err := w.root.OpenRoot(dir)
		if err != nil {
			return err
		}
		w.current, w.path = current, dir
	}
	f, err := w.current.OpenFile(path.Base(name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	// Hiding the file's ReadFrom makes the copy use buf.
	_, err = io.CopyBuffer(struct{ io.Writer }{f}, content, w.buf)
	return errors.Join(err, f.Close())
}

func (w *treeWriter) leave() {
	if w.current != nil {
		_ = w.current.Close()
		w.current, w.path = nil, ""
	}
}
