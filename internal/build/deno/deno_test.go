package deno

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/toolrack/toolrack/internal/build/npm"
)

var program = strings.Repeat("a stand-in for Deno\n", 200_000)

// publish pins a small archive in place of Deno's, and has answer serve it from a registry.
func publish(t *testing.T, answer func(w http.ResponseWriter, archive []byte)) npm.Options {
	if !Published() {
		t.Skip("there is no build of Deno for this system")
	}
	var archive bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&archive, gzip.NoCompression)
	files := tar.NewWriter(zipped)
	err := files.AddFS(fstest.MapFS{
		"package/package.json":                                {Data: []byte("{}")},
		"package/" + filepath.Base(storedPath(npm.Options{})): {Data: []byte(program)},
	})
	if err := errors.Join(err, files.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	pinned, sum := builds[platform], sha512.Sum512(archive.Bytes())
	t.Cleanup(func() { builds[platform] = pinned })
	builds[platform] = struct{ name, integrity string }{pinned.name, "sha512-" + base64.StdEncoding.EncodeToString(sum[:])}
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(archive.Len()))
		answer(w, archive.Bytes())
	}))
	t.Cleanup(registry.Close)
	t.Setenv("npm_config_registry", registry.URL)
	t.Setenv("NPM_CONFIG_REGISTRY", registry.URL)
	t.Setenv("TOOLRACK_DENO", "")
	return npm.Options{Dir: t.TempDir(), Cache: t.TempDir()}
}

func findWhole(t *testing.T, options npm.Options) string {
	t.Helper()
	path, err := Find(t.Context(), options)
	if content, _ := os.ReadFile(path); err != nil || string(content) != program || !Present(options) {
		t.Fatalf("got %d bytes of %d, and the error %v", len(content), len(program), err)
	}
	return path
}

func TestADamagedCopyIsFetchedAgain(t *testing.T) {
	var downloads atomic.Int32
	options := publish(t, func(w http.ResponseWriter, archive []byte) {
		downloads.Add(1)
		_, _ = w.Write(archive)
	})
	var terminal bytes.Buffer
	options.Progress = &terminal
	findWhole(t, options)
	path := findWhole(t, options)
	if downloads.Load() != 1 || !strings.Contains(terminal.String(), "@deno/") || !strings.Contains(terminal.String(), "3 MB") {
		t.Errorf("%d downloads showed %q", downloads.Load(), &terminal)
	}
	if err := os.Truncate(path, 100); err != nil {
		t.Fatal(err)
	}
	findWhole(t, options)
}

func TestAFailedDownloadLeavesNothing(t *testing.T) {
	for name, spoil := range map[string]func(w http.ResponseWriter, archive []byte, cancel func()){
		"interrupted": func(w http.ResponseWriter, archive []byte, cancel func()) {
			_, _ = w.Write(archive[:len(archive)/2])
			cancel()
		},
		"altered": func(w http.ResponseWriter, archive []byte, _ func()) {
			_, _ = w.Write(bytes.ToUpper(archive)[:len(archive)])
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var mended atomic.Bool
			options := publish(t, func(w http.ResponseWriter, archive []byte) {
				if mended.Load() {
					_, _ = w.Write(archive)
				} else {
					spoil(w, archive, cancel)
				}
			})
			if _, err := Find(ctx, options); err == nil || Present(options) {
				t.Fatalf("got the error %v, and Present is %v", err, Present(options))
			}
			mended.Store(true)
			findWhole(t, options)
		})
	}
}
